"""From counts and targets to a fitted ``WordScorer``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize

from ...nn import OntologyHead, WordScorer
from ...nn.word_scorer import TfIdf
from ...taxonomy import Taxonomy
from ..sharing import ancestors_of, head_over
from .svm import fit_svms

# The length of each kind of block, and in how many training rows a column of it must occur.
_BLOCKS = {
    "words": (1.0, 1),
    "a column's words": (0.35, 1),
    "pairs": (0.3, 2),
    "n-grams": (0.8, 2),
    "categories": (0.4, 1),
    "numbers": (0.25, 1),
    "features": (1.0, 1),
}
_ANCESTORS_SHARE = 0.6
_SCALE, _MULTI_LABEL_SHIFT = 5.0, 0.15
"""Logits for a unit of margin. The hinge loss leaves a rare label's margin too low."""


@dataclass(frozen=True)
class WordTrainer:
    """Fits a machine for every label, inner ones too, on the sparse ``features``.

    ``blocks`` gives the kind and the width of each part of them. Without it they are one block, of
    any scale. ``names`` has the counts of the labels' own names, which serve as examples.
    """

    features: sp.csr_array
    targets: sp.csr_array
    taxonomy: Taxonomy
    options: dict[str, Any]
    blocks: Sequence[tuple[str, int]] = ()
    weights: np.ndarray | None = None
    names: sp.csr_array | None = None
    ignored: Sequence[int] = ()
    sharing: Taxonomy | None = None

    def train(self, labelled: np.ndarray, unlabelled: Any = None) -> OntologyHead:
        """Learn from the ``labelled`` rows. The others have nothing to add."""
        return head_over(self.scorer(labelled), self.taxonomy, self.options).eval()

    def scorer(self, rows: np.ndarray) -> WordScorer:
        x, y, weights = self._examples(rows)
        tfidf, is_multi_label = self._tfidf(x), self.options["multi_label"]
        # The weights are dense while they train. So the unused columns all share one place, and the
        # common ones lie together, where a cache keeps them.
        idf = tfidf.idf.numpy()
        ranks = np.argsort(np.argsort(idf, stable=True)) - (idf == 0).sum() + 1
        places = (ranks * (idf > 0)).astype(x.indices.dtype)
        x = sp.csr_array(
            (tfidf(x).data, places[x.indices], x.indptr), (len(weights), places.max() + 1)
        )
        weight, bias = fit_svms(x, y, self.taxonomy.parent_matrix, weights)
        mixture = mixture_of(self.sharing or self.taxonomy, multi_label=is_multi_label)
        return WordScorer.of(tfidf, weight[places], bias + _MULTI_LABEL_SHIFT, mixture)

    def _examples(self, rows: np.ndarray) -> tuple[Any, Any, Any]:
        is_all = len(rows) == self.features.shape[0]
        x, y = (own if is_all else own[rows] for own in (self.features, self.targets))
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        if self.names is None:
            return x, y, weights
        named = np.flatnonzero(np.diff(self.names.indptr))
        labels = sp.eye_array(len(self.taxonomy), format="csr")[named]
        y = sp.vstack([y, self.taxonomy.complete(labels, partial=True)], format="csr")
        x = sp.vstack([x, self.names[named]], format="csr")
        return x, y, np.append(weights, np.ones(len(named)))

    def _tfidf(self, x: sp.csr_array) -> TfIdf:
        kinds, widths = zip(*self.blocks or [("features", x.shape[1])], strict=True)
        shares, least = zip(*map(_BLOCKS.__getitem__, kinds), strict=True)
        tfidf, sizes = TfIdf(list(widths), list(shares)), np.nan_to_num(np.abs(x.data), copy=False)
        having, totals = (
            sp.csr_array((values, x.indices, x.indptr), x.shape).sum(axis=0, dtype=np.float32)
            for values in (sizes > 0, sizes)
        )
        idf = (1 + np.log((1 + x.shape[0]) / (1 + having))) * (having >= np.repeat(least, widths))
        idf[list(self.ignored)] = 0
        tfidf.idf.copy_(torch.from_numpy(idf))
        if not self.blocks:
            tfidf.unit.copy_(torch.from_numpy(np.where(having, totals / having.clip(1) / 2, 1)))
        return tfidf


def mixture_of(taxonomy: Taxonomy, *, multi_label: bool) -> sp.csr_array:
    """``[labels, labels]``: how much of each label's margin goes into each logit."""
    own = sp.eye_array(len(taxonomy), format="csr")
    if multi_label:
        return _SCALE * own
    # A root stands in for its own ancestors, so that every row has the same sum.
    above = ancestors_of(taxonomy) + sp.diags_array(taxonomy.depths == 0, dtype=float)
    return _SCALE * sp.csr_array(own + _ANCESTORS_SHARE * normalize(above, "l1"))
