"""A trained model with all that it needs to answer about files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._arrays import pool_rows
from ..io import StrPath
from ..metrics import Thresholds
from ..nn import Classifier
from ..taxonomy import Taxonomy
from ..train import predict
from ..train.batches import subset
from .kinds import Inputs, Items, TableInputs


@dataclass(frozen=True, eq=False)
class Predictor:
    """What ``torch-onto train`` saves, and what ``load`` then returns.

    Args:
        model: A classifier with an ``OntologyHead``.
        inputs: How files become its input.
        thresholds: Where to cut the probabilities of a multi-label model. By default at 0.5.
    """

    model: Classifier
    inputs: Inputs | None = None
    thresholds: Thresholds | None = None

    def __post_init__(self) -> None:
        if self.thresholds is not None and self.thresholds.taxonomy.labels != self.taxonomy.labels:
            raise ValueError(
                "The thresholds are for other labels than the model's. Tune them anew."
            )

    @classmethod
    def of(cls, model: Any) -> "Predictor":
        """The predictor itself, or one for a fitted ``OntologyClassifier``."""
        if isinstance(model, cls):
            return model
        if not hasattr(model, "model_"):
            raise ValueError(
                f"A {type(model).__name__} does not say how to read files. Save it as "
                "Predictor(model, inputs)."
            )
        columns = list(getattr(model, "feature_names_in_", [])) or None
        return cls(model.model_, TableInputs(model.n_features_in_, columns))

    @property
    def head(self) -> Any:
        return self.model.head

    @property
    def taxonomy(self) -> Taxonomy:
        return self.head.taxonomy

    def read(self, paths: StrPath | Sequence[StrPath]) -> Items:
        """The inputs in these files or folders."""
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return self.checked_inputs().unlabelled([Path(path) for path in listed])

    def checked_inputs(self) -> Inputs:
        if self.inputs is None:
            raise ValueError("The model has no settings for reading files. Give it inputs.")
        return self.inputs

    def window_scores(self, items: Items, rows: Any = None) -> np.ndarray:
        """The probabilities ``[inputs, labels]``, with a row for each window of a recording."""
        return predict(self.model, subset(items.inputs, None, rows)).numpy()

    def scores(self, items: Items, samples: Any = None) -> np.ndarray:
        """The probabilities ``[samples, labels]`` of all samples, or of these, in rising order.

        A tag holds if any window has it. A single label is the mean over the windows.
        """
        rows = np.arange(len(items.owners)) if samples is None else items.rows_of(samples)
        windows = self.window_scores(items, rows)
        kept, owners = np.unique(items.owners[rows], return_inverse=True)
        if len(kept) == len(rows):
            return windows
        reduce = "amax" if self.head.multi_label else "mean"
        return pool_rows(torch.from_numpy(windows), owners, reduce).clamp(max=1).numpy()

    def decode(self, scores: np.ndarray) -> list[list[str]]:
        """Each row's most specific labels: those that reach their thresholds, or the best one."""
        if self.head.multi_label:
            return (self.thresholds or self.taxonomy).decode(scores)
        labels = self.taxonomy.labels
        return [[labels[best]] for best in self.head.likeliest(torch.from_numpy(scores)).tolist()]

    def predict(self, paths: StrPath | Sequence[StrPath]) -> list[tuple[str, list[str]]]:
        """Each input in these files or folders, with its labels."""
        items = self.read(paths)
        return list(zip(items.ids, self.decode(self.scores(items)), strict=True))
