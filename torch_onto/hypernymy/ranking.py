"""A ranking of parents that a taxonomy teaches, by placing its own leaves."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax

from ..taxonomy import Taxonomy
from .cues import OUTSIDE_CUES, PRIOR_WEIGHTS, Cues

FIT_PRIOR_WEIGHTS = (-0.66, 4.58, 0.7)
"""Of "the term fits somewhere": a constant, its top similarity, and its top log-probability."""

_CELLS = 1_500_000
"""How many pairs of a term and a label are held at once."""
# What a text or a network is worth varies much from one to the next, so those weights move freely.
_PENALTY = np.array([1.0 if cue in OUTSIDE_CUES else 50.0 for cue in PRIOR_WEIGHTS])
_FIT_PENALTY = 10.0
_WITHOUT_SIBLINGS, _OUTSIDERS = 0.15, 0.2
_EXPECTED_OUTSIDERS = 0.05
"""The share of new terms that are assumed to belong nowhere."""
_BARRED = np.float32(-1e9)


class Ranker:
    """A softmax over the labels of a weighted sum of cues, and the chance that any label fits.

    Args:
        defined: The share of the terms to be placed that have a definition.
    """

    def __init__(self, taxonomy: Taxonomy, cues: Cues, defined: float) -> None:
        self.taxonomy, self.cues = taxonomy, cues
        self.batch = max(_CELLS // len(taxonomy), 16)
        self.weights = np.array(list(PRIOR_WEIGHTS.values()))
        self.fit_weights = np.array(FIT_PRIOR_WEIGHTS)
        leaves, visible, is_outsider = self.examples()
        if len(leaves):
            x = cues(leaves, visible, np.random.default_rng(0).random(len(leaves)) < defined)
            inside = slice(np.count_nonzero(~is_outsider))
            truth = cues.mean_of_parents[leaves[inside]].toarray()
            self.weights = fitted(x[:, inside], truth, visible[inside], self.weights, _PENALTY)
        if is_outsider.any():
            signs = self.judged(x, visible)[1]
            x, truth = np.stack([signs, 0 * signs], axis=-1), np.c_[~is_outsider, is_outsider]
            self.fit_weights = fitted(x, truth, np.ones_like(truth), self.fit_weights, _FIT_PENALTY)

    def probabilities(self, queries: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """For each query, each label's probability if one is its parent, and the chance of that."""
        for start in range(0, len(queries), self.batch):
            part = queries[start : start + self.batch]
            visible = np.ones((len(part), len(self.taxonomy)), dtype=bool)
            is_label = part < len(self.taxonomy)
            visible[is_label] = ~self._below(part[is_label])
            x = self.cues(part, visible, np.ones(len(part), dtype=bool))
            logs, signs = self.judged(x, visible)
            odds = self.fit_weights @ signs + logit(_OUTSIDERS) - logit(_EXPECTED_OUTSIDERS)
            yield from zip(np.exp(logs) * visible, expit(odds).tolist(), strict=True)

    def examples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Leaves, the labels that each one sees, and whether it is an outsider.

        Some lose their siblings, which teaches that a label without children can be a parent.
        Outsiders lose their whole top-level branch, which teaches when nothing fits.
        """
        taxonomy, rng = self.taxonomy, np.random.default_rng(0)
        placed = rng.permutation(np.setdiff1d(taxonomy.leaves, taxonomy.roots))
        leaves = placed[: int(self.batch * (1 - _OUTSIDERS))].astype(int)
        hidden = self._below(leaves)
        lonely = np.flatnonzero(rng.random(len(leaves)) < _WITHOUT_SIBLINGS)
        parents = self.cues.parents[leaves[lonely]]
        hidden[lonely] = (parents @ self.cues.lineage.T).toarray() > 0
        hidden[lonely] &= parents.toarray() == 0

        top = taxonomy.depths == (np.bincount(taxonomy.depths) > 1).argmax()
        outsiders = leaves[~top[leaves]][: int(len(leaves) * _OUTSIDERS / (1 - _OUTSIDERS))]
        branches = self.cues.lineage[:, top]
        gone = (branches[outsiders] @ branches.T).toarray() > 0
        kept = gone.any(1) & ~gone.all(1)
        is_outsider = np.arange(len(leaves) + kept.sum()) >= len(leaves)
        return np.r_[leaves, outsiders[kept]], ~np.vstack([hidden, gone[kept]]), is_outsider

    def judged(self, x: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each label's log-probability, and the signs that the query fits somewhere."""
        scores = np.where(visible, np.tensordot(self.weights.astype(x.dtype), x, 1), _BARRED)
        logs, cue = log_softmax(scores, axis=1), dict(zip(PRIOR_WEIGHTS, x, strict=True))
        similarity = cue["similarity"] + cue["similarity, with definitions"].clip(0)
        nearest = similarity.max(1, where=visible, initial=0)
        return logs, np.stack([np.ones(len(logs)), nearest, logs.max(1)])

    def _below(self, labels: np.ndarray) -> np.ndarray:
        """``[labels, all labels]``: each label and its descendants, none of which can hold it."""
        return self.cues.lineage[:, labels].T.toarray() > 0


def fitted(
    x: np.ndarray,
    truth: np.ndarray,
    visible: np.ndarray,
    prior: np.ndarray,
    penalty: np.ndarray | float,
) -> np.ndarray:
    """The weights of a softmax over ``x[cues, examples, choices]``, shrunk towards ``prior``."""
    flat = x.reshape(len(prior), -1)
    start = np.where(visible, (prior.astype(x.dtype) @ flat).reshape(truth.shape), _BARRED)
    # A cue's unit is its spread among the likely choices, so the number of labels does not matter.
    likely = (softmax(start, axis=1) + truth).ravel().astype(x.dtype) / 2
    means = np.einsum("cek,ek->ce", x, likely.reshape(truth.shape))
    variance = np.einsum("cn,cn,n->c", flat, flat, likely) - np.square(means).sum(1)
    spread = np.sqrt((variance / len(truth)).clip(1e-3))

    def loss_and_gradient(change: np.ndarray) -> tuple[float, np.ndarray]:
        scores = start + ((change / spread).astype(x.dtype) @ flat).reshape(truth.shape)
        logs = log_softmax(scores, axis=1)
        errors = (np.exp(logs) - truth).ravel().astype(x.dtype)
        loss = penalty * change @ change / 2 - (truth * logs).sum(dtype=float)
        return loss, flat @ errors / spread + penalty * change

    options = {"jac": True, "method": "L-BFGS-B", "options": {"ftol": 1e-5}}
    return prior + minimize(loss_and_gradient, np.zeros(len(prior)), **options).x / spread
