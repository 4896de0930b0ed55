"""Taking a head that was built from names to a new version of its taxonomy."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.sparse.linalg import splu

from ...nn import EncoderWithTerms, NameScorer, OntologyHead, WordScorer
from ...nn.new_labels import kept_labels, likelihood_for
from ...taxonomy import Taxonomy
from ..columns import ColumnEncoder
from ..sharing import head_over
from ..words.updating import updated_words
from .names import MATCH_SHARES, label_graph, name_features, term_matches, with_terms

_USUAL_FREQUENCY = 0.01


@torch.no_grad()
def updated(head: OntologyHead, encoder: Any, taxonomy: Taxonomy) -> tuple[OntologyHead, Any]:
    """A new head and encoder. Labels that stay keep their weights; new ones get their names'."""
    if isinstance(head.scorer, WordScorer):
        return _head_like(head, updated_words(head.scorer, head, taxonomy), taxonomy), encoder
    if isinstance(encoder, ColumnEncoder):
        head, named = updated(head, encoder.encoder, taxonomy)
        return head, replace(encoder, encoder=named)
    old, (stays, sources) = head.scorer, kept_labels(head.taxonomy, taxonomy)
    graph = label_graph(taxonomy, sp.csr_array((0, len(taxonomy)), dtype=bool))
    x = name_features(taxonomy, encoder, graph)[0].sum(0)
    # Examples have lengthened the other labels' features, which a new one has to compete with.
    named, learned = x[stays].flatten(), old.gcn.x[sources].flatten()
    x *= (named @ learned / (named @ named).clamp(min=1e-6)).clamp(min=1)
    x[stays] = old.gcn.x[sources]
    adjacency = graph.to_scipy().astype(float)
    weights = adjacency @ x.numpy()
    weights[stays] = old.gcn.label_weights()[sources].numpy()
    x = torch.from_numpy(splu(adjacency.tocsc()).solve(weights)).float()

    matches = None
    if isinstance(encoder, EncoderWithTerms):
        old_terms, counter = (
            encoder.counter.terms.numpy(),
            with_terms(encoder.encoder, taxonomy).counter,
        )
        encoder = EncoderWithTerms(encoder.encoder, counter, encoder.words)
        matches = _matches(old.matches.to_scipy(), old_terms, encoder, taxonomy, stays, sources)
    scorer = NameScorer(graph, x, matches, old.words and updated_words(old.words, head, taxonomy))
    for name in ("center", "match_shares", "competition"):
        getattr(scorer, name).copy_(getattr(old, name))
    scorer.gcn.bias.fill_(old.gcn.bias[head.taxonomy.leaves].median())
    scorer.gcn.bias[stays] = old.gcn.bias[sources]
    scorer.word_shares.fill_(0 if head.multi_label else old.word_shares[0])
    scorer.word_shares[stays] = old.word_shares[sources]
    return _head_like(head, scorer, taxonomy), encoder


def _head_like(head: OntologyHead, scorer: Any, taxonomy: Taxonomy) -> OntologyHead:
    ends = getattr(likelihood_for(head, taxonomy), "ends", [])
    return head_over(scorer, taxonomy, {"multi_label": head.multi_label, "ends": ends}).eval()


def _matches(
    old: sp.csr_array,
    old_terms: np.ndarray,
    encoder: EncoderWithTerms,
    taxonomy: Taxonomy,
    stays: np.ndarray,
    sources: np.ndarray,
) -> sp.csr_array:
    """The old rows in the new columns, and new rows in which every word is equally rare."""
    terms, kinds = encoder.counter.terms.numpy(), len(MATCH_SHARES)
    new = term_matches(taxonomy, encoder, np.full(len(terms), _USUAL_FREQUENCY))
    _, before, after = np.intersect1d(old_terms, terms, return_indices=True)
    columns = sp.csr_array((np.ones(len(before)), (before, after)), (len(old_terms), len(terms)))
    shape = (len(taxonomy), old.shape[0] // kinds)
    rows = sp.csr_array((np.ones(len(sources)), (np.flatnonzero(stays), sources)), shape)
    kept = sp.block_diag([rows] * kinds, format="csr") @ old @ columns
    return sp.csr_array(kept + sp.diags_array(np.tile(~stays, kinds), dtype=float) @ new)
