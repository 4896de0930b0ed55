"""The pair features that work best."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np
import scipy.sparse as sp
import wordfreq
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from tqdm.auto import tqdm

from .._arrays import to_numpy
from ..nn import DynamicWeightingEmbedding
from ..taxonomy.dag import adjacency
from ..text.encoders import DEFAULT_ENCODER, load_encoder, unit_vectors
from ..text.pairs import Pair, numbered_pairs, without_pairs
from ..text.terms import term_ids
from .features import COSINE_SCALE, NetworkFeatures

_TERMS_ENCODED = 8000
_OVERLAP_SCALE = 4


class RecommendedFeatures(NetworkFeatures):
    """What the network, a sentence encoder and the known pairs say about a pair.

    The rows of :class:`NetworkFeatures` are followed by the relatives that the two terms share
    among the known pairs, and by cosines of the encoder's vectors. A ridge regression maps those
    into the network's space, so a term that the network has never met still gets an answer.

    Args:
        embedding: A trained network.
        pairs: Known (hypernym, hyponym) pairs, direct and indirect: those that it was trained from.
        encoder: A sentence encoder: its hub name, its folder, or any object with ``encode(texts)``.
        held_out: Pairs to leave out of ``pairs``.
        progress: Show a progress bar while the encoder runs.
    """

    stored = ("terms", "edges", "projection", "centre", "encoder_name")

    def __init__(
        self,
        embedding: DynamicWeightingEmbedding,
        pairs: Iterable[Pair],
        *,
        encoder: Any = DEFAULT_ENCODER,
        held_out: Iterable[Pair] = (),
        progress: bool = True,
    ) -> None:
        super().__init__(embedding)
        ids, self.edges = numbered_pairs(without_pairs(pairs, held_out))
        self.terms, self.encoder = list(ids), load_encoder(encoder)
        self.encoder_name = str(encoder) if isinstance(encoder, str | os.PathLike) else None
        common = sorted(self.terms, key=_commonness, reverse=True)[:_TERMS_ENCODED]
        parts = tqdm(list(batched(common, 2000, strict=False)), "Encoding", disable=not progress)
        encoded = np.vstack([unit_vectors(self.encoder, list(part)) for part in parts])
        self.centre = encoded.mean(0)
        ridge = Ridge().fit(encoded, to_numpy(embedding.embed(common)))
        self.projection = np.vstack([ridge.coef_.T, ridge.intercept_])

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        positions, ends = numbered_pairs(pairs)
        terms, (x, y) = list(positions), ends.T
        encoded = unit_vectors(self.encoder, terms)
        inputs = normalize(encoded @ self.projection[:-1] + self.projection[-1])
        outputs, encoded = normalize(self.output_vectors(terms)), normalize(encoded - self.centre)
        sides = (outputs[x], inputs[y]), (outputs[y], inputs[x]), (encoded[x], encoded[y])
        cosines = [COSINE_SCALE * np.vecdot(*side) for side in sides]
        overlaps = self._overlaps(*term_ids(terms, self._ids)[ends.T])
        return np.column_stack([super().__call__(pairs), *overlaps, *cosines])

    def _overlaps(self, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        """What the known pairs say about the hypernyms ``x`` and the hyponyms ``y``."""
        above, below = self._relatives
        sizes, cues = np.diff(below.indptr), []
        for relatives in (above, below):
            common, counts = (relatives[x] * relatives[y]).sum(1), np.diff(relatives.indptr) + 1
            cues += [_OVERLAP_SCALE * common / counts[side] for side in (x, y)]
        between = [2 * np.log1p((below[a] * above[b]).sum(1)) for a, b in ((x, y), (y, x))]
        # If nearly all hyponyms of one of y's hypernyms are also x's, then y probably is too.
        distinct, position = np.unique(x, return_inverse=True)
        shared = (below[distinct].astype(np.float32) @ above)[position] * above[y]
        contained = _OVERLAP_SCALE * (shared / (sizes + 2)).max(1).toarray()
        return [*cues, *between, contained, np.log1p(sizes[x]) / 2, np.log1p(sizes[y]) / 2]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {term: index for index, term in enumerate(self.terms)}

    @cached_property
    def _relatives(self) -> list[sp.csr_array]:
        """Each term's hypernyms, and its hyponyms. An empty last row serves unknown terms."""
        return [adjacency(ends, len(self.terms) + 1) for ends in (self.edges.T[::-1], self.edges.T)]


def _commonness(term: str) -> float:
    # wordfreq rates a phrase by its words, which says little about the phrase.
    return wordfreq.get_frequency_dict("en").get(term, 0)
