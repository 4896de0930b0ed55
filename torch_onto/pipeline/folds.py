"""Dividing samples into folds, so that each can be scored by a model that never saw it."""

from typing import Any

import numpy as np

from ..train.split import group_numbers, membership, rarest_labels
from .samples import Samples


def fold_rows(samples: Samples, rows: Any, folds: int, seed: int) -> list[np.ndarray]:
    """Groups are dealt out in turn, label by label. Fewer groups than folds give fewer folds."""
    rows = np.asarray(rows)
    groups = group_numbers(samples.related[rows], len(rows))
    strata = rarest_labels(membership(groups).T @ (samples.targets[rows] == 1))
    order = np.argsort(strata + np.random.default_rng(seed).random(len(strata)))
    numbers = (np.argsort(order) % folds)[groups]
    return [rows[numbers == fold] for fold in np.unique(numbers)]
