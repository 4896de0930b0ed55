"""Holding out part of the data."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .._arrays import to_csr

_DRAWS, _MOST_PROTECTED = 16, 0.01


def holdout(
    y: Any, groups: Any = None, *, share: float = 0.1, seed: int = 0, stratify: bool = True
) -> tuple[list[int], list[int]]:
    """Split samples into those to train on and those to hold out.

    Every group has the same chance of being held out, so the held-out samples resemble the
    others. There are two exceptions. A group of over twice the size asked for is held out only if
    smaller ones do not suffice. Labels with fewer than ``1 / share`` samples stay in training, as
    long as all their samples together are at most 1% of the data.

    Args:
        y: Targets ``[samples, labels]``.
        groups: ``[samples]``. A group, such as the clips of one recording, stays on one side.
            :func:`group_rows` finds copies. A single group is split by row.
        share: The share of the samples to hold out, as nearly as the groups allow.
        seed: It decides the split.
        stratify: Whether to give each label its share, as nearly as possible.

    Returns:
        The indices of the kept samples and of the held-out ones. Neither list is empty.

    Example:
        >>> y = np.repeat([[1, 0], [0, 1]], [30, 10], axis=0)
        >>> kept, held = holdout(y, share=0.2)
        >>> y[held].sum(axis=0).tolist()
        [6, 2]
    """
    if not 0 < share < 1:
        raise ValueError(f"The share to hold out must be above 0 and below 1, but is {share}.")
    present = (to_csr(y) == 1).astype(float) * stratify
    count = present.shape[0]
    if count < 2:
        raise ValueError(f"A split needs at least 2 samples, but there is {count} sample.")
    owner = group_numbers(groups, count)
    owner = owner if owner.any() else np.arange(count)
    totals = membership(owner).T @ present
    sizes, counts, rng = np.bincount(owner), present.sum(axis=0), np.random.default_rng(seed)
    candidates = _candidates(sizes, totals @ (counts * share < 1) > 0, share * count)
    wanted = round(share * count / sizes[candidates].mean())
    wanted = np.clip(wanted, 1, min(len(candidates), len(sizes) - 1))
    strata = rarest_labels(totals)[candidates]

    def draw() -> np.ndarray:
        """Systematic sampling: evenly spaced groups, in an order that keeps strata together."""
        order = candidates[np.argsort(strata + rng.random(len(strata)))]
        return order[((np.arange(wanted) + rng.random()) * len(order) / wanted).astype(int)]

    def error(chosen: np.ndarray) -> float:
        skew = np.linalg.norm(totals[chosen].sum(axis=0) - share * counts)
        return abs(sizes[chosen].sum() / count - share) + skew / max(np.linalg.norm(counts), 1)

    held = np.isin(owner, min((draw() for _ in range(_DRAWS)), key=error))
    return np.flatnonzero(~held).tolist(), np.flatnonzero(held).tolist()


def split_rows(
    y: Any, rows: Any, groups: Any, *, seed: int, share: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """:func:`holdout` within ``rows``. By default a fifth is held out, up to 5,000 rows."""
    rows, own = np.asarray(rows), None if groups is None else np.asarray(groups)[rows]
    kept, held = holdout(y[rows], own, share=share or min(0.2, 5000 / len(rows)), seed=seed)
    return rows[kept], rows[held]


def group_numbers(groups: Any, count: int) -> np.ndarray:
    """Number the groups from 0. A sample whose group is missing is alone in a new one."""
    if groups is None:
        return np.arange(count)
    if len(groups) != count:
        raise ValueError(f"There are {count} samples but {len(groups)} entries in groups.")
    numbers = pd.factorize(pd.Series(groups))[0]
    return np.where(numbers < 0, numbers.max() + np.cumsum(numbers < 0), numbers)


def membership(numbers: np.ndarray) -> sp.csr_array:
    """``[samples, groups]``, with a 1 for each sample's group."""
    return sp.csr_array((np.ones(len(numbers)), numbers, np.arange(len(numbers) + 1)))


def rarest_labels(totals: Any) -> np.ndarray:
    """For each row, the rank of its rarest label among all, from 1 for the commonest, or 0."""
    ranks = np.argsort(np.argsort(-totals.sum(axis=0), kind="stable")) + 1
    return sp.csr_array((totals > 0) * ranks).max(axis=1).toarray()


def _candidates(sizes: np.ndarray, has_rare_label: np.ndarray, wanted: float) -> np.ndarray:
    groups = np.arange(len(sizes))
    if sizes[has_rare_label].sum() <= _MOST_PROTECTED * sizes.sum():
        groups = groups[~has_rare_label]
    rising = np.sort(sizes[groups])
    needed = rising[np.searchsorted(rising.cumsum(), wanted / 2)]
    return groups[sizes[groups] <= max(2 * wanted, needed)]
