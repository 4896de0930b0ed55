"""The pair features that work best."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
import wordfreq
from sklearn.preprocessing import normalize

from .._arrays import signed_targets
from ..nn import DynamicWeightingEmbedding
from ..taxonomy.dag import adjacency
from ..text.encoders import DEFAULT_ENCODER, load_encoder, unit_vectors
from ..text.pairs import Pair, checked_pairs, numbered_pairs, term_ids, without_pairs
from .features import PairFeatures, VectorFeatures
from .model_scores import ModelScores
from .towers import TwoTowers

_LOGIT_RANGE = (-14, 8)
# A pair that training did not see is about as likely is-a as not at this logit.
_EVEN_LOGIT = -4.0
_OVERLAP_WEIGHT = 8


class RecommendedFeatures(PairFeatures):
    """What the network, a sentence encoder and the known pairs say about a pair, both ways.

    The cues are the network's own probabilities, the logits of :class:`TwoTowers` on the encoder's
    and the network's vectors, two cosines, how general and how common each term is, whether one
    ends the other, and how many known relatives they share. The encoder's vectors follow. A term
    that is absent from the corpus, or from the pairs, still has the encoder's share of these.

    Args:
        embedding: A trained network.
        pairs: Known (hypernym, hyponym) pairs, direct and indirect: those that it was trained from.
        encoder: A sentence encoder: its hub name, its folder, or any object with ``encode(texts)``.
        held_out: Pairs to learn nothing from, neither as is-a nor as unrelated.
        steps: How long to learn from the pairs. By default 200 to 6,000, by the number of terms.
    """

    gamma = 0.003

    def __init__(
        self,
        embedding: DynamicWeightingEmbedding,
        pairs: Iterable[Pair],
        *,
        encoder: Any = DEFAULT_ENCODER,
        held_out: Iterable[Pair] = (),
        steps: int | None = None,
        progress: bool = True,
    ) -> None:
        held_out = checked_pairs(held_out)
        self.ids, edges = numbered_pairs(without_pairs(pairs, held_out))
        self.encoder, self.vectors = load_encoder(encoder), VectorFeatures(embedding)
        self.model, terms = ModelScores(embedding), list(self.ids)
        self.encoded = unit_vectors(self.encoder, terms)
        self.centre = self.encoded.mean(0)

        is_a = adjacency(edges.T[::-1], len(terms))
        hidden = term_ids(chain(*held_out), self.ids).reshape(-1, 2)
        unknown = adjacency(hidden[hidden.min(1) >= 0].T, len(terms))
        x = self._inputs(terms, self._centred(self.encoded))
        self.towers = TwoTowers(x.size(1), len(terms))
        self.towers.fit(
            x,
            signed_targets(is_a, unknown + unknown.T),
            weights=1 + _commonness(terms) ** 2 / 3,
            steps=steps or min(max(len(terms) // 16, 200), 6000),
            progress=progress,
        )
        # Each term's hypernyms and its hyponyms. An empty last row serves unknown terms.
        self.relatives = [adjacency(ends, len(terms) + 1) for ends in (edges.T[::-1], edges.T)]
        self.generality = np.log1p(self.relatives[1].sum(1))

        # Each cue's spread is measured on known pairs, and on the same with partners swapped.
        known = edges[torch.randperm(len(edges))[:1500].numpy()]
        sample = [*known.tolist(), *zip(known[:, 0], np.roll(known[:, 1], 1), strict=True)]
        self.spread = self._cues([(terms[a], terms[b]) for a, b in sample])[0].std(0).clip(0.3)
        self.spread[0] /= 2

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        cues, *others = self._cues(pairs)
        return np.hstack([cues / self.spread, *others])

    def prior(self, features: np.ndarray) -> np.ndarray:
        """The towers' own verdict, for when the labelled pairs are few or of another kind."""
        return (features[:, 0] * self.spread[0] - _EVEN_LOGIT) / 4

    def knows(self, term: str) -> bool:
        return term_ids([term], self.ids)[0] >= 0 or self.vectors.knows(term)

    def _cues(self, pairs: Sequence[Pair]) -> tuple[np.ndarray, ...]:
        """The cues that need scaling, the shared relatives, and the encoder's two vectors."""
        positions, ends = numbered_pairs(pairs)
        terms, (x, y) = list(positions), ends.T
        ids = term_ids(terms, self.ids)
        encoded, new = self.encoded[ids], np.flatnonzero(ids < 0)
        if len(new):
            encoded[new] = unit_vectors(self.encoder, [terms[row] for row in new])
        encoded = self._centred(encoded)
        inputs, learned = self._inputs(terms, encoded), self.vectors.embed(terms)
        both_ways = [torch.from_numpy(np.concatenate(side)) for side in ((x, y), (y, x))]
        logits = self.towers.logits(inputs, torch.from_numpy(ids), *both_ways).clip(*_LOGIT_RANGE)
        generality, commonness = self.generality[ids], _commonness(terms)
        cues = [
            *np.split(logits.numpy(), 2),
            self.model(pairs),
            self.model([(hyponym, hypernym) for hypernym, hyponym in pairs]),
            *((vectors[x] * vectors[y]).sum(1) for vectors in (encoded, learned)),
            *(values[side] for values in (generality, commonness) for side in (x, y)),
            [terms[below].endswith(terms[above]) for above, below in ends.tolist()],
        ]
        overlaps = _OVERLAP_WEIGHT * self._overlaps(ids[x], ids[y])
        return np.column_stack(cues).astype(np.float32), overlaps, encoded[x], encoded[y]

    def _overlaps(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The share of each term's known hypernyms, and of its hyponyms, that the other has too."""
        shares = []
        for relatives in self.relatives:
            common, counts = (relatives[x] * relatives[y]).sum(1), np.diff(relatives.indptr) + 1
            shares += [common / counts[x], common / counts[y]]
        return np.column_stack(shares).astype(np.float32)

    def _centred(self, encoded: np.ndarray) -> np.ndarray:
        return normalize(encoded - self.centre)

    def _inputs(self, terms: list[str], encoded: np.ndarray) -> torch.Tensor:
        """The encoder's and the network's vectors, scaled so that their entries are about 1."""
        parts = (encoded, self.vectors.embed(terms))
        return torch.from_numpy(np.hstack([part * part.shape[1] ** 0.5 for part in parts]))


def _commonness(terms: Sequence[str]) -> np.ndarray:
    # wordfreq rates a phrase by its words, which says little about the phrase.
    return np.array([0 if " " in term else wordfreq.zipf_frequency(term, "en") for term in terms])
