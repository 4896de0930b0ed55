"""The backbone and the recipe that suit some samples, and the training itself."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn

from .._devices import Device
from ..nn import Classifier, EncoderWithTerms, LightCnn, OntologyHead, TextEncoder
from ..taxonomy import Taxonomy
from ..train import Recipe, embed, fit
from ..train.batches import subset
from ..train.few_labels.names import has_usable_names, with_terms
from ..train.few_labels.trainer import NameTrainer
from ..train.tabular import TabularTrainer
from ..train.tuning import fit_backbone, head_options
from .samples import Samples
from .settings import Settings

_AUDIO_STEPS = 2500
_CHEAP_STEPS = 100


class Learned(NamedTuple):
    first: Classifier
    """It learned from some of the samples, so that the others can judge it."""
    samples: Samples
    """As ``first`` takes them, which is after any frozen encoder."""
    final: Classifier
    """It learned from all of them."""
    over_samples: Classifier
    """The part of ``final`` that takes ``samples``."""


@dataclass(frozen=True)
class Learner:
    """Trains a backbone end to end, or else the estimator's model over fixed features."""

    samples: Samples
    taxonomy: Taxonomy
    settings: Settings
    device: Device = None

    @property
    def options(self) -> dict[str, Any]:
        """Those of the head."""
        return head_options(self.taxonomy, self.samples.targets, self.settings.multi_label)

    @property
    def trains_backbone(self) -> bool:
        is_new = self.samples.encoder is None and self.samples.kind.holds == "recordings"
        return self.settings.fine_tune or is_new

    @cached_property
    def name_encoder(self) -> EncoderWithTerms | None:
        """The backbone of the model that starts from the labels' names, if that model suits."""
        kind = self.samples.kind
        if kind.holds != "texts" or self.trains_backbone or not has_usable_names(self.taxonomy):
            return None
        encoder = TextEncoder(self.samples.encoder, kind.tokenizer, kind.tokens, kind.prompt)
        return with_terms(encoder.eval(), self.taxonomy)

    def backbone(self) -> nn.Module:
        """A new one, to be trained."""
        if (encoder := self.samples.encoder) is not None:
            # Many encoders give vectors of length 1, from which a head learns too slowly.
            rescaled = nn.LayerNorm(encoder.out_channels, elementwise_affine=False)
            return nn.Sequential(copy.deepcopy(encoder), rescaled)
        from ..audio import SpectrogramAugment

        return nn.Sequential(SpectrogramAugment(), LightCnn())

    def recipe(self, windows: int) -> Recipe:
        """For a backbone that is trained on this many windows."""
        epochs, seed = self.settings.epochs, self.settings.seed
        if self.settings.fine_tune:
            return Recipe(epochs=epochs or 4, batch_size=16, backbone_lr=5e-5, seed=seed)
        batch_size = int(np.clip(windows // 8, 4, 32))
        epochs = epochs or int(np.clip(_AUDIO_STEPS * batch_size // windows, 3, 60))
        return Recipe(epochs=epochs, batch_size=batch_size, validate_after=0.8, seed=seed)

    def features(self, samples: Samples | None = None) -> Any:
        """A matrix with a row for each window: its numbers, or a frozen encoder's output."""
        samples = self.samples if samples is None else samples
        if self.samples.encoder is None:
            return samples.inputs
        model = Classifier(self.samples.encoder, nn.Identity())
        vectors = samples.map(partial(embed, model, batch_size=16, device=self.device))
        named = self.name_encoder
        return vectors if named is None else named.with_counts(vectors, samples.inputs)

    def learn(self, kept: Any, tuning: Any, checkpoints: Path, progress: bool) -> Learned:
        """The ``tuning`` samples choose a backbone's epoch and shrinkage."""
        rows = self.samples.windows_of(kept)
        if self.trains_backbone:
            return self._end_to_end(rows, self.samples.windows_of(tuning), checkpoints, progress)
        if self.name_encoder is not None:
            return self._from_names(rows, self.name_encoder)
        return self._over_features(rows, checkpoints, progress)

    def _from_names(self, rows: Any, encoder: EncoderWithTerms) -> Learned:
        parts = [own for own in (self.samples, self.samples.unlabelled) if own]
        features = sp.vstack(list(map(self.features, parts)), format="csr")
        targets = sp.vstack([own.targets[own.owners] for own in parts], format="csr")
        labelled, rest = np.split(np.arange(features.shape[0]), [len(self.samples.owners)])
        trainer = NameTrainer(
            features, targets, self.taxonomy, encoder, self.options, device=self.device
        )
        final = trainer.train(labelled, rest)
        first = final if len(rows) == len(labelled) else trainer.train(rows, rest)
        unlabelled = self.samples.unlabelled
        unlabelled = unlabelled and replace(unlabelled, inputs=features[rest])
        samples = replace(self.samples, inputs=features[labelled], unlabelled=unlabelled)
        whole, bare = Classifier(encoder, final).eval(), Classifier(nn.Identity(), final)
        return Learned(Classifier(nn.Identity(), first), samples, whole, bare)

    def _end_to_end(self, rows: Any, tuning: Any, checkpoints: Path, progress: bool) -> Learned:
        samples, recipe = self.samples, self.recipe(len(rows))
        inputs, y = samples.inputs, samples.targets[samples.owners]
        running: Any = {"resume": True, "progress": progress, "device": self.device}
        torch.manual_seed(self.settings.seed)
        first = fit_backbone(
            self.backbone(),
            inputs,
            y,
            (rows, tuning),
            self.taxonomy,
            self.options,
            recipe,
            checkpoint=checkpoints / "first.safetensors",
            **running,
        )
        final, further = self._for_all_samples(first, recipe, len(rows))
        path = checkpoints / "final.safetensors"
        fit(final, subset(inputs, y), recipe=further, checkpoint=path, **running)
        return Learned(first, samples, final, final)

    def _for_all_samples(self, first: Any, recipe: Recipe, windows: int) -> tuple[Any, Recipe]:
        """A new model if training is cheap. Otherwise the first goes on, briefly and gently."""
        y = self.samples.targets[self.samples.owners]
        if recipe.epochs * windows <= _CHEAP_STEPS * recipe.batch_size:
            torch.manual_seed(recipe.seed)
            pooling = first.head.pooling.strength
            head = OntologyHead(-1, self.taxonomy, y=y, pooling=pooling, **self.options)
            return Classifier(self.backbone(), head), recipe
        final = copy.deepcopy(first)
        final.head.set_counts(y)
        epochs, backbone_lr = math.ceil(recipe.epochs / 4), recipe.backbone_lr or recipe.lr
        return final, replace(recipe, epochs=epochs, lr=recipe.lr / 3, backbone_lr=backbone_lr / 3)

    def _over_features(self, rows: Any, checkpoints: Path, progress: bool) -> Learned:
        samples, settings = replace(self.samples, inputs=self.features()), self.settings
        trainer = TabularTrainer(
            samples.inputs,
            samples.targets[samples.owners],
            rows,
            self.taxonomy,
            self.options,
            settings.epochs,
            settings.seed,
            checkpoints,
            progress,
            device=self.device,
            ignored=samples.unused,
        )
        shape, pooling = trainer.choose(samples.related[samples.owners])
        first = trainer.train(shape, settings.members, pooling)
        trainer = replace(trainer, rows=samples.windows_of(), checkpoints=checkpoints / "final")
        final = trainer.train(shape, settings.members, pooling)
        encoders = [] if samples.encoder is None else [samples.encoder]
        backbone = nn.Sequential(*encoders, final.backbone)
        return Learned(first, samples, Classifier(backbone, final.head).eval(), final)
