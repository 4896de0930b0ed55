"""What a taxonomy says of its labels before there is any example: features, words and a graph."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize
from torch import Tensor

from ..._devices import device_of
from ..._messages import option
from ...graph import LabelGraph
from ...nn import EncoderWithTerms, TermCounter, TextEncoder
from ...nn.backbones.text import TokenRows
from ...taxonomy import Taxonomy
from ...text import label_features
from ...text.words import label_phrases
from ..sharing import ancestors_of

# Logits for each unit of agreement, before examples adjust them. docs/few-labels.md has the method.
_NAME_SHARES = (4.5, 10.0)
MATCH_SHARES = (3.3, 1.3, 6.0)
_NEIGHBOURS_SHARE = 0.3
_CHILDREN_WEIGHT = 2
_LEAST_COOCCURRENCE, _LEAST_TOGETHER = 0.5, 3


def has_usable_names(taxonomy: Taxonomy) -> bool:
    """Whether most leaves have words for a name, or else a description, rather than a code."""
    phrases, descriptions = label_phrases(taxonomy.names), taxonomy.descriptions
    named = [leaf for leaf in taxonomy.leaves if phrases[leaf] or descriptions[leaf]]
    return 2 * len(named) > len(taxonomy.leaves)


def check_usable_names(taxonomy: Taxonomy) -> None:
    if not has_usable_names(taxonomy):
        raise ValueError(
            "No sample has a label, and the labels have only codes for names, such as "
            f'"{taxonomy.names[taxonomy.leaves[0]]}". Label some samples, or read the taxonomy '
            f"with {option('names')}."
        )


def with_terms(
    encoder: TextEncoder, taxonomy: Taxonomy, texts: TokenRows | None = None
) -> EncoderWithTerms:
    """The encoder, beside counters of the words in the taxonomy's names and in ``texts``."""
    counter = TermCounter.of_names(label_phrases(taxonomy.names), encoder.tokenizer)
    words = None if texts is None else counter.for_texts(texts)
    return EncoderWithTerms(encoder, counter, words).to(device_of(encoder))


def name_features(taxonomy: Taxonomy, encoder: Any, graph: LabelGraph) -> tuple[Tensor, Tensor]:
    """The label features in three parts ``[3, labels, channels]``, and the names' mean vector.

    The parts are the leaves' names, the same after their parents' names, and the inner labels.
    An inner label's features are mostly those of its children, which say more about what it holds
    than a name such as "supplies" does.
    """
    encoder = encoder.encoder if isinstance(encoder, EncoderWithTerms) else encoder
    children = normalize(taxonomy.parent_matrix.T.tocsr().astype(np.float32), "l1")
    plain, with_parents = (
        normalize(label_features(taxonomy, encoder, parents=parents).numpy())
        for parents in (False, True)
    )
    views = [normalize(x - x.mean(0)) for x in (plain, with_parents)]
    for height in range(1, taxonomy.heights.max() + 1):
        rows = np.flatnonzero(taxonomy.heights == height)
        for x in views:
            x[rows] = normalize(x[rows] + _CHILDREN_WEIGHT * (children[rows] @ x))
    # A label's own features count equally, however many neighbours it has.
    scale = np.divide.outer(_NAME_SHARES, graph.to_scipy().diagonal())[..., None]
    scaled, is_leaf = np.stack(views) * scale, (taxonomy.heights == 0)[:, None]
    scaled *= has_usable_names(taxonomy)  # A code's vector says nothing.
    parts = np.stack([*(scaled * is_leaf), scaled.sum(0) * ~is_leaf])
    return torch.from_numpy(parts).float(), torch.from_numpy(plain.mean(0))


def label_graph(taxonomy: Taxonomy, lowest: sp.csr_array) -> LabelGraph:
    """Each label receives from all its ancestors, and from the labels that mostly occur with it.

    ``lowest`` marks the most specific labels of each example.
    """
    common = lowest.multiply(lowest.sum(axis=0) >= _LEAST_TOGETHER).tocsr()
    together = LabelGraph.from_cooccurrence(common, tau=_LEAST_COOCCURRENCE).to_scipy() > 0
    adjacency = ancestors_of(taxonomy) + together
    return LabelGraph.from_adjacency(adjacency, p=_NEIGHBOURS_SHARE, labels=taxonomy)


def term_matches(
    taxonomy: Taxonomy, backbone: EncoderWithTerms, frequencies: np.ndarray
) -> sp.csr_array:
    """``[3 * labels, terms]``: a name's words, its ancestors' words, and its pairs of words.

    Each row sums to 1, so its product with a text's counts is the share of the name that the text
    has. Words count by their rarity, given the share of texts that have each: ``frequencies``.
    """
    counter = backbone.counter
    marks = counter.in_names(label_phrases(taxonomy.names), backbone.encoder.tokenizer)
    rarity = -np.log(frequencies) * ~counter.is_pair
    words, pairs = (normalize(marks.multiply(w).tocsr(), "l1") for w in (rarity, counter.is_pair))
    above = normalize(ancestors_of(taxonomy).astype(float), "l1") @ words
    matches = sp.vstack([words, above, pairs], format="csr")
    matches.eliminate_zeros()
    return sp.csr_array(matches)
