"""The two embeddings that the paper compares itself with."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from joblib import cpu_count
from torch import Tensor

from .._extras import require_gensim
from ..nn.embedding.row_adagrad import RowAdagrad
from ..text import Corpus, as_term
from ..text.extraction import Texts
from ..text.pairs import Pair, numbered_pairs
from .features import PairFeatures, scale_gamma


def skip_gram(
    texts: Texts, embedding_dim: int = 100, *, epochs: int = 1, min_count: int = 5, seed: int = 0
) -> Any:
    """Skip-gram ``KeyedVectors`` (Mikolov et al., 2013), for :class:`VectorFeatures`.

    Args:
        texts: A :class:`~torch_onto.text.Corpus`, or the files or folders of one.
        embedding_dim: The size of each vector.
        epochs: The number of passes.
        min_count: Rarer words get no vector.
        seed: For gensim, which needs Python 3.13.

    Returns:
        gensim's ``KeyedVectors``.
    """
    gensim = require_gensim("The skip-gram baseline", "leave this baseline out")
    with tempfile.TemporaryDirectory() as folder:
        # gensim reads a file of words without Python's lock, and the text is tokenized only once.
        words = Path(folder) / "words.txt"
        with words.open("w", encoding="utf-8") as file:
            file.writelines(" ".join(sentence) + "\n" for sentence in Corpus(texts))
        model = gensim.Word2Vec(
            corpus_file=str(words),
            vector_size=embedding_dim,
            sg=1,
            epochs=epochs,
            min_count=min_count,
            seed=seed,
            workers=cpu_count(),
        )
    return model.wv


class DistanceMarginFeatures(PairFeatures):
    """The embeddings of Yu et al. (2015), trained on ``pairs``, and their ``2d + 1`` features.

    Each term has a hyponym vector O and a hypernym vector E, both of length 1. Training makes the
    1-norm of ``O(hyponym) - E(hypernym)`` smaller, by a margin, than with either term replaced at
    random. The features are O, E and that distance; an unknown term has zeros.

    Yu et al. set each margin from how often Probase saw the pair. A taxonomy has no such counts,
    so every pair has the same margin.

    Args:
        pairs: Known (hypernym, hyponym) pairs.
        embedding_dim: The size of each vector.
        epochs: The number of passes.
        margin: By how much a known pair's distance should be the smaller.
    """

    stored = ("ids", "hypernyms", "hyponyms", "gamma")

    def __init__(
        self,
        pairs: Iterable[Pair],
        embedding_dim: int = 100,
        *,
        epochs: int = 5,
        margin: float = 4.0,
    ) -> None:
        self.ids, edges = numbered_pairs(pairs)
        size = len(self.ids)
        # The rows of E, then those of O.
        table = F.normalize(torch.randn(2 * size, embedding_dim)).requires_grad_()
        optimizer = RowAdagrad([table], lr=0.5)
        rows = torch.from_numpy(edges) + torch.tensor([0, size])
        for _ in range(epochs):
            for batch in rows[torch.randperm(len(rows))].split(min(len(rows) // 100 + 16, 8192)):
                optimizer.zero_grad()
                _margin_loss(table, batch, margin).backward()
                optimizer.step()
        trained = torch.zeros(2 * size, 1).index_fill_(0, rows.flatten(), 1)
        unit = (F.normalize(table.detach()) * trained).view(2, size, -1)
        self.hypernyms, self.hyponyms = F.pad(unit, (0, 0, 0, 1)).numpy()
        self.gamma = scale_gamma(self.hyponyms, blocks=2)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        ids = np.array([self.ids.get(as_term(term), -1) for pair in pairs for term in pair], int)
        e, o = self.hypernyms[ids[0::2]], self.hyponyms[ids[1::2]]
        return np.hstack([o, e, np.abs(o - e).sum(1, keepdims=True)])

    def knows(self, term: str) -> bool:
        return as_term(term) in self.ids


def _margin_loss(table: Tensor, batch: Tensor, margin: float) -> Tensor:
    size = len(table) // 2
    random = torch.randint_like(batch, size) + torch.tensor([0, size])
    replaced = torch.where(F.one_hot(torch.randint(2, [len(batch)]), 2).bool(), random, batch)
    ids, position = torch.stack([batch, replaced]).unique(return_inverse=True)
    vectors = F.normalize(F.embedding(ids, table, sparse=True))
    e, o = vectors.index_select(0, position.flatten()).view(2, len(batch), 2, -1).unbind(2)
    true, false = (o - e).abs().sum(-1)
    return (true - false + margin).relu().mean()
