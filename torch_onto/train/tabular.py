"""The recipe for feature matrices: try a few networks, then average several of the best.

It is plain because none of these wins on validation splits: children conditioned on their parents,
weights shared along edges, mixup, periodic or quantile encodings, and flags for missing values.
"""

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
from ..nn.backbones.tabular import Standardize
from ..taxonomy import Taxonomy
from .batches import ComputedRows, Rows
from .inference import embed, own_logits
from .leaks import copy_numbers
from .loop import fit
from .members import MlpShape, StackedHeads, StackedMlps
from .processes import processes
from .recipe import Recipe
from .split import split_rows
from .tuning import POOLINGS, best_pooling, squared_errors

SHAPES = {
    "clean": MlpShape(
        2,
        384,
        input_dropout=0.2,
        dropout=0.1,
        weight_decay=1.0,
        batch_norm=True,
        lr=1.5e-3,
        length=1.5,
    ),
    "exact": MlpShape(2, 256, input_dropout=0.0, dropout=0.1, weight_decay=0.1),
    "noisy": MlpShape(3, 256, input_dropout=0.3, dropout=0.5, weight_decay=0.2),
    "sparse": MlpShape(2, 256, input_dropout=0.75, dropout=0.5, weight_decay=1.0, tanh=True),
    "words": MlpShape(1, 256, input_dropout=0.75, dropout=0.5, weight_decay=2.0),
}
_LEAST_EPOCHS, _ENOUGH_EPOCHS, _USUAL_EPOCHS = 2, 16, 50
_MOST_STEPS, _MOST_PRODUCTS, _USUAL_EFFORT = 3000, 1.8e11, 1 / 3
"""A run takes the usual share of these, or more if it would not have enough epochs."""
_TRIAL_SHARE, _LEAST_TRIAL_STEPS, _TRIAL_LABELS = 0.35, 200, 500
_HANDICAPS = {"exact": 1.05}
"""A short trial flatters the network with the least dropout."""
_FEW_STEPS = {"trial": 400, "ensemble": 200}
"""A run of fewer steps takes larger ones."""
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
        epochs: For each network. By default 50 or 75, or fewer on large data.
        seed: It decides the split, the initial weights and the batches.
        checkpoints: A folder in which each run is saved, and resumed from. It must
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
        trial, poolings = replace(self, rows=kept), POOLINGS if pooling is None else (pooling,)
        if len(self.taxonomy) > _TRIAL_LABELS:  # No rare label is left, so the default stands.
            trial, poolings = trial._on_commonest_labels(), poolings[:1]
        held_out, errors = trial.targets[held], {}
        weights = None if self.weights is None else self.weights[held]
        unsuited = "sparse" if trial._standardize.word_weight.any() else "words"
        for name in [name for name in SHAPES if name != unsuited] if shape is None else [shape]:
            whole = self._epochs(name, is_trial=True)
            epochs = math.ceil(
                min(whole, max(_TRIAL_SHARE * whole, _LEAST_TRIAL_STEPS / trial._batches))
            )
            model = trial._ensemble(name, 1, epochs, "trial")
            logits = own_logits(model, Rows(self.features, rows=held), device=self.device)
            strength, probabilities = best_pooling(
                logits, held_out, trial.taxonomy, poolings, y=trial.targets[kept], **trial.options
            )
            error = np.average(squared_errors(probabilities, held_out), weights=weights)
            errors[name, strength] = error * _HANDICAPS.get(name, 1)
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
        epochs = self._epochs(shape, is_trial=False)
        return self._ensemble(shape, members, epochs, "ensemble", pooling)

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

    def _epochs(self, name: str, *, is_trial: bool) -> int:
        if name not in SHAPES:
            raise ValueError(f"shape must be one of {quoted(SHAPES)}, but is {name!r}.")
        shape = SHAPES[name]
        widths = self.features.shape[1] + (shape.depth - 1) * shape.width + self._distinct_labels
        products = len(self.rows) * widths * shape.width
        most = min(_MOST_STEPS / self._batches, _MOST_PRODUCTS / products)
        usual = min(_USUAL_EFFORT * most, _USUAL_EPOCHS) * (1 if is_trial else shape.length)
        return self.epochs or round(max(usual, min(most, _ENOUGH_EPOCHS), _LEAST_EPOCHS))

    @cached_property
    def _distinct_labels(self) -> int:
        return int(copy_numbers(self.targets[self.rows].T).max()) + 1

    def _on_commonest_labels(self) -> "TabularTrainer":
        counts = (self.targets[self.rows] == 1).sum(axis=0)
        commonest = np.lexsort((self.taxonomy.depths, -counts))[:_TRIAL_LABELS]
        taxonomy = self.taxonomy.prune(np.array(self.taxonomy.labels)[commonest].tolist())
        targets = self.targets[:, self.taxonomy.indices(taxonomy.labels)]
        return replace(self, targets=targets, taxonomy=taxonomy, options={})

    def _ensemble(
        self, name: str, members: int, epochs: int, purpose: str, pooling: float | None = None
    ) -> Classifier:
        shape = SHAPES[name]
        seed = np.random.SeedSequence([self.seed, purpose == "trial"]).generate_state(1)[0]
        torch.manual_seed(seed)
        y, (features, first) = self.targets[self.rows], self._inputs
        head = OntologyHead(
            members * shape.width, self.taxonomy, y=y, pooling=pooling, **self.options
        )
        bodies = StackedMlps(shape, features.shape[1], members)
        heads = StackedHeads(head, y, members)
        recipe = Recipe(
            epochs=epochs,
            batch_size=math.ceil(
                len(self.rows) / self._batches / processes(self.device).num_processes
            ),
            lr=shape.lr * float(np.clip(_FEW_STEPS[purpose] / (epochs * self._batches), 1, 2)),
            weight_decay=shape.weight_decay,
            schedule="trapezoid",
            precision="float32",
            seed=int(seed),
        )
        path = self.checkpoints and self.checkpoints / f"{name}-{purpose}.safetensors"
        targets = self.targets[:, heads.scored]
        fit(
            Classifier(nn.Sequential(first, bodies), heads),
            ComputedRows(features, targets, self.rows, sample_weight=self.weights),
            recipe=recipe,
            checkpoint=path,
            checkpoint_seconds=_CHECKPOINT_SECONDS,
            resume=bool(path),
            progress=self.progress and f"{name}, {purpose}",
            device=self.device,
        )
        head.scorer.load_state_dict(heads.averaged())
        return Classifier(nn.Sequential(self._standardize, bodies.unstacked()), head).cpu().eval()
