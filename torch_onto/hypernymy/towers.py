"""An is-a score for any two terms, learned from known pairs."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..nn.embedding.row_adagrad import RowAdagrad

_HIDDEN, _WIDTH = 512, 128
_ROWS = 256
_POSITIVE_WEIGHT = 5.0
_SCALE, _PRIOR_LOGIT = 1 / 8, -4.0


class TwoTowers(nn.Module):
    """The logit of "x is a hypernym of y" is a dot product of one vector for each.

    Each vector comes from the term's input features, which any term has, plus a correction that
    only the ``num_terms`` terms of the training pairs have. Training scores every pair with and
    without the corrections, so that both scores are usable.
    """

    def __init__(self, in_channels: int, num_terms: int) -> None:
        super().__init__()
        self.above, self.below = (
            nn.Sequential(nn.Linear(in_channels, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, _WIDTH))
            for _ in range(2)
        )
        self.num_terms = num_terms
        self.corrections = nn.Parameter(torch.zeros(2 * num_terms, _WIDTH))

    @torch.no_grad()
    def logits(self, x: Tensor, ids: Tensor, above: Tensor, below: Tensor) -> Tensor:
        """``[pairs, 2]``: with and without corrections, for the pairs of rows of ``x``.

        ``ids`` has each row's term, or -1 for one that training never saw.
        """
        plain = torch.stack([self.above(x), self.below(x)])
        own = self.corrections.view(2, self.num_terms, -1)[:, ids] * (ids >= 0).unsqueeze(1)
        products = [(sides[0, above] * sides[1, below]).sum(1) for sides in (plain + own, plain)]
        return torch.stack(products, dim=1) * _SCALE + _PRIOR_LOGIT

    def fit(
        self, x: Tensor, targets: sp.csr_array, weights: np.ndarray, steps: int, progress: bool
    ) -> None:
        """``targets[hyponym, hypernym]`` is 1, 0 or unknown. ``weights`` says how often to draw."""
        towers = [*self.above.parameters(), *self.below.parameters()]
        adam = torch.optim.AdamW(towers, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 3e-3, steps, pct_start=0.1)
        optimizers = [adam, RowAdagrad([self.corrections], lr=4.0)]
        batches = islice(_batches(targets == 1, weights), steps)
        for rows, columns in tqdm(batches, "Learning pairs", steps, disable=not progress):
            y = torch.from_numpy(targets[rows][:, columns].toarray())
            self.zero_grad()
            self._loss(
                x, torch.from_numpy(rows).long(), torch.from_numpy(columns).long(), y
            ).backward()
            for optimizer in optimizers:
                optimizer.step()
            schedule.step()
        self.zero_grad()

    def _loss(self, x: Tensor, rows: Tensor, columns: Tensor, y: Tensor) -> Tensor:
        above, below = self.above(x[columns]), self.below(x[rows])
        own = F.embedding(
            torch.cat([columns, rows + self.num_terms]), self.corrections, sparse=True
        )
        own_above, own_below = own.split([len(columns), len(rows)])
        truth, weight = (y > 0).float(), (y == 0) + (y > 0) * _POSITIVE_WEIGHT
        plain, corrected = (
            F.binary_cross_entropy_with_logits(b * _SCALE @ a.T + _PRIOR_LOGIT, truth, weight)
            for a, b in ((above, below), (above + own_above, below + own_below))
        )
        return plain + corrected


def _batches(is_a: sp.csr_array, weights: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Hyponyms, and the terms to score as their hypernyms: every row against every column.

    Each drawn term brings a relative, and each of those a specific hypernym. Common hypernyms and
    some of the terms themselves join the columns, so the negatives are near misses, siblings,
    reversed pairs and unrelated pairs.
    """
    rng = np.random.default_rng(int(torch.randint(2**31, ())))
    up = _Drawer(is_a @ sp.diags_array(np.maximum(is_a.sum(0), 1) ** -0.5), rng)
    down = _Drawer(is_a.T @ sp.diags_array(weights), rng)
    anywhere = _Drawer(np.stack([weights * (is_a.sum(1) > 0), (is_a.T @ weights) ** 0.75]), rng)
    while True:
        terms, common = anywhere(np.repeat([[0], [1]], _ROWS, axis=1))
        rows = np.concatenate([terms, down(up(terms))])
        yield np.unique(rows), np.unique(np.concatenate([up(rows), common, terms[: _ROWS // 2]]))


class _Drawer:
    """Draws a column for each of some rows, in proportion to a matrix's entries."""

    def __init__(self, weights: sp.sparray | np.ndarray, rng: np.random.Generator) -> None:
        self.matrix, self.rng = sp.csr_array(weights), rng
        self.totals = np.concatenate([[0], self.matrix.data.cumsum()])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        starts, stops = self.matrix.indptr[rows], self.matrix.indptr[rows + 1]
        points = self.rng.uniform(self.totals[starts], self.totals[stops])
        return self.matrix.indices[np.searchsorted(self.totals, points).clip(starts + 1, stops) - 1]
