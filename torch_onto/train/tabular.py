"""The recipe for feature matrices: try a few networks, then average several of the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn

from .._devices import Device
from .._messages import quoted
from ..nn import Classifier, OntologyHead
from ..nn.backbones.tabular import MlpShape, SideBySide, Standardize, folded
from ..taxonomy import Taxonomy
from .batches import ComputedRows, Rows
from .inference import embed, own_logits
from .loop import fit
from .processes import processes
from .recipe import Recipe
from .split import split_rows
from .tuning import POOLINGS, best_pooling, squared_errors

SHAPES = {
    "clean": MlpShape(2, 384, input_dropout=0.2, dropout=0.25, weight_decay=0.1, batch_norm=True),
    "exact": MlpShape(2, 256, input_dropout=0.0, dropout=0.1, weight_decay=0.1),
    "noisy": MlpShape(3, 256, input_dropout=0.3, dropout=0.5, weight_decay=0.1),
    "sparse": MlpShape(2, 256, input_dropout=0.75, dropout=0.5, weight_decay=1.0, tanh=True),
    "words": MlpShape(1, 256, input_dropout=0.75, dropout=0.5, weight_decay=2.0),
}
_EPOCHS = (2, 100)
_MOST_STEPS, _MOST_PRODUCTS = 3000, 1.8e11
_PILOT_EFFORT, _PILOT_LABELS = 0.35, 500
_LR, _FEW_STEPS = 2e-3, 400
"""A run of fewer steps takes larger ones."""
_HEAD_START = 0.3
_MOST_CELLS_HELD = 2**25
_CHECKPOINT_SECONDS = 5
"""An epoch may take less time than writing its checkpoint."""


@dataclass(frozen=True)
class TabularTrainer:
    """Trains the estimator's ensemble on some rows of a feature matrix.

    Args:
        features: ``[samples, channels]``, dense or sparse.
        targets: ``[samples, labels]``, from :meth:`Taxonomy.complete`.
        rows: The indices of the rows to train on.
        taxonomy: The labels.
        options: Keyword arguments of the :class:`~torch_onto.nn.OntologyHead`.
        epochs: For each network. By default 100, or fewer on large data.
        seed: It decides the split, the initial weights and the batches.
        checkpoints: A folder in which each network's training is saved, and resumed from. It must
            come from the same features, which are not compared.
        progress: Whether to show progress.
        device: Where to train, as for :func:`choose_device`.
        weights: ``[samples]``: each sample's weight in the loss.
        ignored: The positions of columns that the networks must not see.
    """

    features: Any
    targets: sp.csr_array
    rows: np.ndarray
    taxonomy: Taxonomy
    options: dict[str, Any]
    epochs: int | None = None
    seed: int = 0
    checkpoints: Path | None = None
    progress: bool = False
    device: Device = None
    weights: np.ndarray | None = None
    ignored: Sequence[int] = ()

    def choose(
        self, groups: Any, shape: str | None = None, pooling: float | None = None
    ) -> tuple[str, float]:
        """Choose the settings by a short run of each shape on four fifths of the rows.

        Args:
            groups: ``[samples]``, as from :func:`group_rows`, or ``None``.
            shape: The network, if it is already chosen.
            pooling: The strength of the shrinkage, if it is already chosen.

        Returns:
            The shape and the strength.
        """
        if shape is not None and pooling is not None:
            return shape, pooling
        kept, held = split_rows(self.targets, self.rows, groups, seed=self.seed)
        if len(kept) < 2:
            raise ValueError(f"{len(self.rows)} samples are too few to train on. Label more.")
        pilot, poolings = replace(self, rows=kept), POOLINGS if pooling is None else (pooling,)
        if len(self.taxonomy) > _PILOT_LABELS:  # No rare label is left, so the default stands.
            pilot, poolings = pilot._on_commonest_labels(), poolings[:1]
        held_out, errors = pilot.targets[held], {}
        weights = None if self.weights is None else self.weights[held]
        unsuited = "sparse" if pilot._standardize.word_weight.any() else "words"
        for name in [name for name in SHAPES if name != unsuited] if shape is None else [shape]:
            # As long as the real run if it can be, since a network that overfits looks best early.
            epochs = min(self._epochs(name), pilot._epochs(name, _PILOT_EFFORT))
            model = pilot._member(name, 0, epochs)
            logits = own_logits(model, Rows(pilot._inputs[0], rows=held), device=self.device)
            strength, probabilities = best_pooling(
                logits, held_out, pilot.taxonomy, poolings, y=pilot.targets[kept], **pilot.options
            )
            errors[name, strength] = np.average(
                squared_errors(probabilities, held_out), weights=weights
            )
        return min(errors, key=errors.__getitem__)

    def train(self, shape: str, members: int, pooling: float | None = None) -> Classifier:
        """Train the ensemble. The mean of its logits is one head over the joined features.

        Args:
            shape: The network.
            members: How many networks to average.
            pooling: The strength of the shrinkage. By default, the head's.

        Returns:
            The model, on the CPU and in evaluation mode.
        """
        epochs = self._epochs(shape)
        trained: list[Any] = [self._member(shape, 1 + index, epochs) for index in range(members)]
        linears = [member.head.scorer for member in trained]
        head = self._head(members * SHAPES[shape].width, pooling)
        weight = torch.cat([part.own.weight for part in linears], 1) / members
        bias = torch.stack([part.bias for part in linears]).mean(0)
        head.scorer.load_state_dict({"own.weight": weight, "bias": bias})
        bodies = SideBySide([folded(member.backbone[1]) for member in trained])
        return Classifier(nn.Sequential(self._standardize, bodies), head).eval()

    @cached_property
    def _standardize(self) -> Standardize:
        return Standardize(self.features.shape[1]).fit(self.features, self.rows, self.ignored)

    @cached_property
    def _inputs(self) -> tuple[Any, nn.Module]:
        """The features, and what each batch still needs. Small ones are standardized only once."""
        if math.prod(self.features.shape) > _MOST_CELLS_HELD:
            return self.features, self._standardize
        scaler = Classifier(self._standardize, nn.Identity())
        return embed(scaler, Rows(self.features), device="cpu").numpy(), nn.Identity()

    @property
    def _batches(self) -> int:
        return max(1, round(len(self.rows) / np.clip(len(self.rows) // 8, 16, 128)))

    def _epochs(self, name: str, effort: float = 1) -> int:
        if name not in SHAPES:
            raise ValueError(f"shape must be one of {quoted(SHAPES)}, but is {name!r}.")
        shape = SHAPES[name]
        widths = self.features.shape[1] + (shape.depth - 1) * shape.width + len(self.taxonomy)
        products = len(self.rows) * widths * shape.width
        affordable = effort * min(_MOST_STEPS / self._batches, _MOST_PRODUCTS / products)
        return self.epochs or int(np.clip(round(affordable), *_EPOCHS))

    def _on_commonest_labels(self) -> "TabularTrainer":
        counts = (self.targets[self.rows] == 1).sum(axis=0)
        commonest = np.lexsort((self.taxonomy.depths, -counts))[:_PILOT_LABELS]
        taxonomy = self.taxonomy.prune(np.array(self.taxonomy.labels)[commonest].tolist())
        targets = self.targets[:, self.taxonomy.indices(taxonomy.labels)]
        return replace(self, targets=targets, taxonomy=taxonomy, options={})

    def _member(self, name: str, number: int, epochs: int) -> Classifier:
        shape, seed = SHAPES[name], np.random.SeedSequence([self.seed, number]).generate_state(1)[0]
        torch.manual_seed(seed)
        head = self._head(shape.width, None)
        head.scorer.own.weight.detach().mul_(_HEAD_START)
        features, first = self._inputs
        model = Classifier(nn.Sequential(first, shape.build(features.shape[1])), head)
        recipe = Recipe(
            epochs=epochs,
            batch_size=math.ceil(
                len(self.rows) / self._batches / processes(self.device).num_processes
            ),
            lr=_LR * float(np.clip(_FEW_STEPS / (epochs * self._batches), 1, 4)),
            weight_decay=shape.weight_decay,
            precision="float32",
            seed=int(seed),
        )
        path = self.checkpoints and self.checkpoints / f"{name}-{number}.safetensors"
        data = ComputedRows(features, self.targets, self.rows, sample_weight=self.weights)
        shown = self.progress and f"{name}, {f'member {number}' if number else 'trial'}"
        fit(
            model,
            data,
            recipe=recipe,
            checkpoint=path,
            checkpoint_seconds=_CHECKPOINT_SECONDS,
            resume=bool(path),
            progress=shown,
            device=self.device,
        )
        return model.cpu()

    def _head(self, width: int, pooling: float | None) -> OntologyHead:
        y = self.targets[self.rows]
        return OntologyHead(width, self.taxonomy, y=y, pooling=pooling, **self.options)
