"""The backbone and the recipe that suit some samples, and the training itself."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import nn

from .._devices import Device
from ..nn import Classifier, LightCnn, OntologyHead, TextEncoder
from ..nn.backbones.text import TokenRows
from ..taxonomy import Taxonomy
from ..train import Recipe, embed, fit
from ..train.batches import subset
from ..train.encoding import WORDS_ALONE, encode_columns, visiting
from ..train.few_labels.names import with_terms
from ..train.linear import linear_trainer
from ..train.split import split_rows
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


class Encoded(NamedTuple):
    samples: Samples
    """Their inputs are a matrix with a row for each window."""
    encoder: Any
    """What gave the features of texts or of mixed columns."""
    frozen: nn.Module | None
    """What a saved model must run first."""
    linear: Any
    """The trainer, unless the ensemble suits. It has the unlabelled rows too, at the end."""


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
    def encoded(self) -> "Encoded":
        """The samples as fixed features. A frozen encoder runs only here."""
        samples = self.samples
        parts = [own for own in (samples, samples.unlabelled) if own is not None]
        kind, frozen = samples.kind, samples.encoder
        encoder: Any = None
        if kind.holds == "columns":
            frame, source = pd.concat([own.values for own in parts]), frozen or WORDS_ALONE
            encoder, features = encode_columns(
                frame, kind.roles, source, self.taxonomy, self.device
            )
            kind, frozen = replace(kind, encoder=encoder), None
        elif kind.holds == "texts":
            text = TextEncoder(frozen, kind.tokenizer, kind.tokens, kind.prompt).eval()
            windows = TokenRows([row for own in parts for row in own.inputs.rows])
            encoder = frozen = with_terms(text, self.taxonomy, windows)
            with visiting(encoder, self.device):
                features = encoder.embed(windows)
        elif frozen is not None:
            model = Classifier(frozen, nn.Identity())
            features = samples.map(partial(embed, model, batch_size=16, device=self.device))
        else:
            features = samples.inputs
        count, rest = len(samples.owners), samples.unlabelled
        targets = sp.vstack([own.targets[own.owners] for own in parts], format="csr")
        data = features, targets, self.taxonomy, encoder, self.options
        related = samples.related[samples.owners] if count else None
        linear = linear_trainer(*data, device=self.device, ignored=samples.unused, groups=related)
        if rest is not None:
            features, rest = features[:count], replace(rest, inputs=features[count:])
        samples = replace(samples, kind=kind, inputs=features, unlabelled=rest)
        return Encoded(samples, encoder, frozen, linear)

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

    def learn(self, kept: Any, tuning: Any, checkpoints: Path, progress: bool) -> Learned:
        """The ``tuning`` samples choose a backbone's epoch and shrinkage."""
        rows, every = self.samples.windows_of(kept), self.samples.windows_of()
        if self.trains_backbone:
            return self._end_to_end(rows, self.samples.windows_of(tuning), checkpoints, progress)
        samples, _, frozen, linear = self.encoded
        if linear is None:
            trainer = self._ensemble(rows, checkpoints, progress)
            shape, pooling = trainer.choose(samples.related[samples.owners])
            first = trainer.train(shape, self.settings.members, pooling)
            trainer = replace(trainer, rows=every, checkpoints=checkpoints / "final")
            final = trainer.train(shape, self.settings.members, pooling)
        else:
            final = self._linear(every)
            first = final if len(rows) == len(every) else self._linear(rows)
        backbone = final.backbone if frozen is None else nn.Sequential(frozen, final.backbone)
        return Learned(first, samples, Classifier(backbone, final.head).eval(), final)

    def fitted_on(self, kept: Any) -> tuple[Classifier, Samples]:
        """A model that learned from these samples alone, and all samples as it takes them."""
        samples, seed = self.samples, self.settings.seed
        if self.trains_backbone:
            parts = split_rows(samples.targets, kept, samples.related, seed=seed)
            return self._first(*map(samples.windows_of, parts), progress=False), samples
        rows, encoded = samples.windows_of(kept), self.encoded.samples
        if self.encoded.linear is not None:
            return self._linear(rows), encoded
        trainer = self._ensemble(rows)
        shape, pooling = trainer.choose(samples.related[samples.owners])
        return trainer.train(shape, self.settings.members, pooling), encoded

    def _linear(self, rows: np.ndarray) -> Classifier:
        trainer = self.encoded.linear
        rest = np.arange(len(self.samples.owners), trainer.features.shape[0])
        return Classifier(nn.Identity(), trainer.train(rows, rest)).eval()

    def _ensemble(
        self, rows: np.ndarray, checkpoints: Path | None = None, progress: bool = False
    ) -> TabularTrainer:
        samples, settings = self.encoded.samples, self.settings
        return TabularTrainer(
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

    def _first(self, rows: Any, tuning: Any, **running: Any) -> Classifier:
        samples = self.samples
        torch.manual_seed(self.settings.seed)
        data = samples.inputs, samples.targets[samples.owners], (rows, tuning), self.taxonomy
        recipe = self.recipe(len(rows))
        return fit_backbone(
            self.backbone(), *data, self.options, recipe, device=self.device, **running
        )

    def _end_to_end(self, rows: Any, tuning: Any, checkpoints: Path, progress: bool) -> Learned:
        samples, running = self.samples, dict[str, Any](resume=True, progress=progress)
        first = self._first(rows, tuning, checkpoint=checkpoints / "first.safetensors", **running)
        final, recipe = self._for_all_samples(first, self.recipe(len(rows)), len(rows))
        data = subset(samples.inputs, samples.targets[samples.owners])
        path = checkpoints / "final.safetensors"
        fit(final, data, recipe=recipe, checkpoint=path, device=self.device, **running)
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
