"""The network's verdict on pairs of terms."""

from collections.abc import Sequence

import numpy as np
import torch

from .._arrays import to_numpy
from ..nn import DynamicWeightingEmbedding
from ..text.pairs import Pair, term_ids


class ModelScores:
    """The network's own ``log p(hypernym | hyponym)``, with no words between them.

    A term that the network never predicted, or never read, gets ``FLOOR``.
    """

    FLOOR = -16.0

    def __init__(self, embedding: DynamicWeightingEmbedding) -> None:
        self.embedding, words = embedding, embedding.checked_vocabulary()
        inputs, outputs = (
            m.nonzero()[:, 0].tolist() for m in (embedding.is_input, embedding.is_hypernym)
        )
        self.inputs = {words[term]: term for term in inputs}
        self.outputs = {words[term]: column for column, term in enumerate(outputs)}

    @torch.no_grad()
    def table(self, hypernyms: Sequence[str], hyponyms: Sequence[str]) -> np.ndarray:
        """``[hyponyms, hypernyms]``."""
        rows, columns = term_ids(hyponyms, self.inputs), term_ids(hypernyms, self.outputs)
        h = self.embedding(torch.tensor(rows.clip(0), device=self.embedding.weight.device))
        scores = to_numpy(self.embedding.log_probabilities(h))[:, columns]
        return np.where((rows[:, None] < 0) | (columns < 0), self.FLOOR, scores.clip(self.FLOOR))

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        scores, rows_of = np.empty(len(pairs), dtype=np.float32), dict[str, list[int]]()
        for row, (_, hyponym) in enumerate(pairs):
            rows_of.setdefault(hyponym, []).append(row)
        hyponyms = list(rows_of)
        for start in range(0, len(hyponyms), 256):
            part = hyponyms[start : start + 256]
            rows = [row for hyponym in part for row in rows_of[hyponym]]
            hypernyms, columns = np.unique([pairs[row][0] for row in rows], return_inverse=True)
            owners = np.repeat(range(len(part)), [len(rows_of[hyponym]) for hyponym in part])
            scores[rows] = self.table(hypernyms.tolist(), part)[owners, columns]
        return scores
