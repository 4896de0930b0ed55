"""Holding out part of the training data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._arrays import to_csr

_LABEL_SLACK = 1.5


def holdout(
    y: Any,
    groups: Sequence[Any] | np.ndarray | None = None,
    *,
    share: float = 0.1,
    seed: int = 0,
    stratify: bool = False,
) -> tuple[list[int], list[int]]:
    """Return the rows (kept, held out), with at most ``share`` of them held out.

    A group, such as the clips of one recording, stays on one side. No label loses more than 1.5
    times ``share`` of its samples, so rare labels stay in training. Where no group is that small,
    the smallest is held out. A single group says nothing about sources, and is split by row.

    With ``stratify``, every label gets its own share before any takes more.
    """
    if not 0 < share <= 0.5:
        raise ValueError(f"share must be above 0 and at most 0.5, but is {share}.")
    present = (to_csr(y) == 1).astype(np.int64)
    count = present.shape[0]
    owner = _owners(count, groups)
    sizes = np.bincount(owner)
    totals = sp.csr_array((np.ones(count, dtype=int), (owner, np.arange(count)))) @ present

    room, shares, taken = share * count, share * present.sum(axis=0), np.zeros(present.shape[1])
    chosen: dict[int, None] = {}
    order = np.random.default_rng(seed).permutation(len(sizes)).tolist()
    for slack in [1] * stratify + [_LABEL_SLACK]:
        for group in [group for group in order if group not in chosen]:
            span = slice(totals.indptr[group], totals.indptr[group + 1])
            labels, counts = totals.indices[span], totals.data[span]
            if sizes[group] <= room and (taken[labels] + counts <= slack * shares[labels]).all():
                chosen[group] = None
                room -= sizes[group]
                taken[labels] += counts
    held = np.isin(owner, list(chosen) or [sizes.argmin()])
    return np.flatnonzero(~held).tolist(), np.flatnonzero(held).tolist()


def split_rows(
    rows: np.ndarray, groups: Sequence[Any] | None, *, seed: int, share: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Split ``rows`` into (kept, held out) whatever their labels, so that rare ones are tested too.

    ``groups`` is indexed by ``rows``. By default a fifth is held out, up to 5,000 rows.
    """
    owner = _owners(len(rows), None if groups is None else np.asarray(groups)[rows])
    wanted = min(len(rows) / 5, 5000) if share is None else share * len(rows)
    order = np.random.default_rng(seed).permutation(owner.max() + 1)
    taken = np.searchsorted(np.bincount(owner)[order].cumsum(), wanted, side="right")
    held = np.isin(owner, order[: np.clip(taken, 1, len(order) - 1)])
    return rows[~held], rows[held]


def _owners(count: int, groups: Any) -> np.ndarray:
    if count < 2 or (groups is not None and len(groups) != count):
        raise ValueError(
            f"A split needs at least 2 rows and a group for each, but there are {count} samples."
        )
    if groups is not None and len(names := np.unique(groups)) > 1:
        return np.searchsorted(names, groups)
    return np.arange(count)
