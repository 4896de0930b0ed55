"""Holding out part of the training data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._arrays import to_csr

_LABEL_SLACK = 1.5


def holdout(
    y: Any, groups: Sequence[Any] | None = None, *, share: float = 0.1, seed: int = 0
) -> tuple[list[int], list[int]]:
    """Return the rows (kept, held out), with at most ``share`` of them held out.

    A group, such as the clips of one recording, stays on one side. No label loses more than 1.5
    times ``share`` of its samples, so rare labels stay in training. Where no group is that small,
    the smallest is held out. A single group says nothing about sources, and is split by row.
    """
    if not 0 < share <= 0.5:
        raise ValueError(f"share must be above 0 and at most 0.5, but is {share}.")
    present = (to_csr(y) == 1).astype(np.int64)
    count = present.shape[0]
    if count < 2 or (groups is not None and len(groups) != count):
        raise ValueError(f"holdout needs at least 2 rows and a group for each, but y has {count}.")
    owner = np.arange(count)
    if groups is not None and len(names := np.unique(groups)) > 1:
        owner = np.searchsorted(names, groups)
    sizes = np.bincount(owner)
    totals = sp.csr_array((np.ones(count, dtype=int), (owner, np.arange(count)))) @ present

    room, label_room = share * count, _LABEL_SLACK * share * present.sum(axis=0)
    chosen = []
    for group in np.random.default_rng(seed).permutation(len(sizes)):
        span = slice(totals.indptr[group], totals.indptr[group + 1])
        labels, counts = totals.indices[span], totals.data[span]
        if sizes[group] <= room and (counts <= label_room[labels]).all():
            chosen.append(group)
            room -= sizes[group]
            label_room[labels] -= counts
    held = np.isin(owner, chosen or [sizes.argmin()])
    return np.flatnonzero(~held).tolist(), np.flatnonzero(held).tolist()
