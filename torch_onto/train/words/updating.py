"""Taking a ``WordScorer`` to a new version of its taxonomy."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ...nn import OntologyHead, WordScorer
from ...nn.new_labels import kept_labels
from ...taxonomy import Taxonomy
from .svm import fit_svms
from .trainer import mixture_of


def updated_words(old: WordScorer, head: OntologyHead, taxonomy: Taxonomy) -> WordScorer:
    """Labels that stay keep their machines. A new one's has no weights, as if it had no example."""
    stays, sources = kept_labels(head.taxonomy, taxonomy)
    places = sources, np.flatnonzero(stays)
    moved = sp.csr_array((np.ones(len(sources)), places), (old.out_channels, len(taxonomy)))
    bias = np.where(stays, old.offsets.numpy() @ moved, old.offsets.median().item())
    mixture = mixture_of(taxonomy, multi_label=head.multi_label)
    return WordScorer.of(old.tfidf, old.to_scipy() @ moved, bias, mixture)


def refined_words(old: WordScorer, x: Any, y: sp.csr_array, is_new: np.ndarray) -> WordScorer:
    """Fit the new labels' machines to a few examples. No other weight moves."""
    no_parents, x = sp.csr_array((is_new.sum(), is_new.sum())), old.tfidf(sp.csr_array(x))
    weight, _ = fit_svms(x, y[:, is_new], no_parents, np.ones(x.shape[0]))
    weight = old.to_scipy() * ~is_new + weight @ sp.eye_array(len(is_new), format="csr")[is_new]
    return WordScorer.of(old.tfidf, weight.tocsr(), old.offsets.numpy(), old.mixture.to_scipy())
