"""Batches of triples, each triple with a sample of negatives."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from ..._compiled import compiled

if TYPE_CHECKING:
    from ...text import Triples

_POOL = 2**16


class TripleLoader:
    """Yields the arguments of :meth:`DynamicWeightingEmbedding.loss`. See its ``loader``."""

    def __init__(
        self,
        triples: Triples,
        batch_size: int,
        *,
        negatives: int | None,
        shuffle: bool,
        device: torch.device,
    ) -> None:
        if batch_size < 1 or (negatives is not None and negatives < 2):
            raise ValueError(
                f"batch_size must be at least 1 and negatives at least 2, but they are "
                f"{batch_size} and {negatives}."
            )
        self.triples, self.batch_size, self.negatives = triples, batch_size, negatives
        self.shuffle, self.device = shuffle, device
        size = len(triples.vocabulary)
        ends = (triples.hyponym, triples.hypernym)
        self.own = sp.csr_array((np.ones(len(triples), dtype=bool), ends), shape=(size, size))
        # Each hypernym is in the pool at least once, and common ones more often.
        weights = np.bincount(triples.hypernym, minlength=size) ** 0.75
        copies = np.ceil(weights * _POOL / max(weights.sum(), 1)).astype(int)
        self.pool = np.repeat(np.arange(size, dtype=np.int32), copies)
        self.pool_chances = np.log(copies[self.pool] / len(self.pool), dtype=np.float32)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        for rows, seed in self.plan():
            batch = map(torch.from_numpy, self.arrays(rows, seed))
            yield tuple(
                t.to(self.device, None if t.is_floating_point() else torch.long) for t in batch
            )

    def plan(self) -> Iterator[tuple[np.ndarray, int]]:
        """One epoch's batches, as the arguments of :meth:`arrays`."""
        order = (torch.randperm if self.shuffle else torch.arange)(len(self.triples)).numpy()
        for start in range(0, len(order), self.batch_size):
            yield order[start : start + self.batch_size], int(torch.randint(2**31, ()))

    def arrays(self, rows: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
        part = self.triples[rows]
        batch = (part.hypernym, part.hyponym, part.context, part.ptr)
        if self.negatives is None:
            return batch
        draws = np.random.default_rng(seed).random((len(rows), self.negatives), dtype=np.float32)
        own = (self.own.indptr, self.own.indices)
        return *batch, *_negatives(*batch[:2], *own, self.pool, self.pool_chances, draws)

    def __len__(self) -> int:
        return -(-len(self.triples) // self.batch_size)


@compiled
def _negatives(
    hypernym: np.ndarray,
    hyponym: np.ndarray,
    own_ptr: np.ndarray,
    own_ids: np.ndarray,
    pool: np.ndarray,
    pool_chances: np.ndarray,
    draws: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each triple's negatives, and the log of how often each is expected among them.

    Nearly all of the softmax's mass is on the hyponym's other hypernyms, so up to half of the
    negatives are those. The rest stand for all other terms. A draw that would count a term twice is
    void: its chance is infinite.
    """
    negatives, chances = np.empty(draws.shape, np.int32), np.empty(draws.shape, np.float32)
    owner = np.full(pool[-1] + 1, -1, np.int32)
    for row in range(len(draws)):
        own = own_ids[own_ptr[hyponym[row]] : own_ptr[hyponym[row] + 1]]
        for term in own:
            owner[term] = row
        taken = min(len(own), draws.shape[1] // 2)
        own_chance, repeats = np.log(taken / len(own)), np.log(draws.shape[1] - taken)
        position = int(draws[row, 0] * np.float64(len(own)))
        for k in range(taken):
            position = position + 1 if position + 1 < len(own) else 0
            negatives[row, k] = own[position]
            chances[row, k] = np.inf if own[position] == hypernym[row] else own_chance
        for k in range(taken, draws.shape[1]):
            position = int(draws[row, k] * np.float64(len(pool)))
            negatives[row, k] = pool[position]
            is_own = owner[pool[position]] == row
            chances[row, k] = np.inf if is_own else pool_chances[position] + repeats
    return negatives, chances
