"""The dynamic weighting network of Luu, Tay, Hui and Ng (2016)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..._arrays import to_numpy
from ..._extras import require_gensim
from ...io import StrPath, atomic_path
from ...io.stored import StoredFormat, pack_strings, unpack_strings
from .fused_descent import fused_epochs
from .row_adagrad import RowAdagrad
from .triple_loader import TripleLoader

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

    from ...text import Triples

FORMAT = StoredFormat("term embedding", version=1)


class DynamicWeightingEmbedding(nn.Module):
    """Term vectors that are learned by predicting a hypernym from a hyponym and the words between.

    Args:
        num_terms: The size of the vocabulary: ``len(triples.vocabulary)``.
        embedding_dim: The size of each vector.
        sparse: Give sparse gradients, as ``nn.Embedding`` does. :meth:`fit` always uses them.

    Example:
        >>> from torch_onto.text import Triples
        >>> triples = Triples.from_words([("animal", "dog", ["such", "as"]), ("tree", "oak", [])])
        >>> embedding = DynamicWeightingEmbedding(len(triples.vocabulary), 100)
        >>> losses = embedding.fit(triples, progress=False)
        >>> embedding().shape
        torch.Size([6, 100])
    """

    is_hypernym: Tensor
    is_input: Tensor

    def __init__(self, num_terms: int, embedding_dim: int = 100, *, sparse: bool = False) -> None:
        super().__init__()
        if num_terms < 1 or embedding_dim < 1:
            raise ValueError(
                f"num_terms and embedding_dim must be at least 1, but are {num_terms} and "
                f"{embedding_dim}. If there are no triples, add text or pairs."
            )
        self.num_terms, self.embedding_dim, self.sparse = num_terms, embedding_dim, sparse
        #: What each id stands for. :meth:`loader` takes it from the triples.
        self.vocabulary: list[str] | None = None
        self.weight = nn.Parameter(torch.empty(num_terms, embedding_dim))
        self.output_weight = nn.Parameter(torch.empty(num_terms, embedding_dim))
        self.register_buffer("is_hypernym", torch.zeros(num_terms, dtype=torch.bool))
        self.register_buffer("is_input", torch.zeros(num_terms, dtype=torch.bool))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=1 / self.embedding_dim)
        nn.init.zeros_(self.output_weight)

    def forward(self, batch: Tensor | None = None) -> Tensor:
        """The vectors of the terms in ``batch``, or of all: the rows of the input matrix."""
        return self.weight if batch is None else F.embedding(batch, self.weight, sparse=self.sparse)

    def hidden(self, hyponym: Tensor, context: Tensor, ptr: Tensor) -> Tensor:
        """Equation 1: ``(k * v_hyponym + v_c1 + ... + v_ck) / 2k``, or ``v_hyponym`` if k is 0.

        Shapes:
            ``hyponym`` is ``[triples]``, and triple ``i`` has the context words
            ``context[ptr[i] : ptr[i + 1]]``. The result is ``[triples, embedding_dim]``.
        """
        size = len(hyponym)
        if len(ptr) != size + 1:
            raise ValueError(f"{size} hyponyms need a ptr of {size + 1} entries, not {len(ptr)}.")
        vectors, position = self._rows(self.weight, torch.cat([hyponym, context.to(hyponym.dtype)]))
        own = vectors.index_select(0, position[:size])
        around = F.embedding_bag(position[size:], vectors, ptr, include_last_offset=True)
        return own.lerp(around, (ptr.diff() > 0).unsqueeze(1).to(own.dtype) / 2)

    def loss(
        self,
        hypernym: Tensor,
        hyponym: Tensor,
        context: Tensor,
        ptr: Tensor,
        rivals: Tensor | None = None,
        log_chances: Tensor | None = None,
    ) -> Tensor:
        """Minus equation 4: the mean cross entropy of the hypernyms.

        The softmax of equation 3 runs over the whole vocabulary or, given ``rivals`` of shape
        ``[triples, negatives]``, over each triple's hypernym and rivals alone. Dividing a rival by
        its chance of being drawn keeps the sum unbiased.
        """
        h = self.hidden(hyponym, context, ptr)
        if rivals is None or log_chances is None:
            return F.cross_entropy(h @ self.output_weight.T, hypernym)
        terms = torch.cat([hypernym.unsqueeze(1), rivals], dim=1)
        outputs, position = self._rows(self.output_weight, terms)
        scores = (F.embedding(position, outputs) * h.unsqueeze(1)).sum(2) - F.pad(
            log_chances, (1, 0)
        )
        return F.cross_entropy(scores, torch.zeros_like(hypernym))

    def loader(
        self,
        triples: Triples,
        *,
        batch_size: int | None = None,
        negatives: int | None = 16,
        shuffle: bool = True,
    ) -> TripleLoader:
        """Batches for ``embedding.loss(*batch)``, on the embedding's device.

        Args:
            batch_size: By default a hundredth of the triples, from 16 to 8,192.
            negatives: How many rivals each triple draws from the terms that are ever a hypernym.
                None gives the paper's softmax over the whole vocabulary.
        """
        if len(triples.vocabulary) != self.num_terms or (
            self.vocabulary is not None and self.vocabulary != triples.vocabulary
        ):
            raise ValueError(
                f"These triples have another vocabulary ({len(triples.vocabulary)} terms) than the "
                f"embedding ({self.num_terms}). Build one for len(triples.vocabulary) terms."
            )
        triples.check_ids()
        self.vocabulary = triples.vocabulary
        self.is_hypernym |= self._marked(triples.hypernym)
        self.is_input |= self._marked(triples.hyponym) | self._marked(triples.context)
        if batch_size is None:
            batch_size = min(max(len(triples) // 100, 16), 8192)
            if negatives is None:  # Each triple then has a score for every term.
                batch_size = min(batch_size, max(2**25 // self.num_terms, 16))
        device = self.weight.device
        return TripleLoader(
            triples, batch_size, negatives=negatives, shuffle=shuffle, device=device
        )

    def fit(
        self,
        triples: Triples,
        *,
        epochs: int = 3,
        lr: float = 2.0,
        batch_size: int | None = None,
        negatives: int | None = 16,
        progress: bool = True,
    ) -> list[float]:
        """Train with Adagrad, and return each epoch's mean loss. Options are as for ``loader``.

        On a CPU in float32, the sampled softmax takes a step for every triple, on every core.
        """
        if not len(triples):
            raise ValueError("There are no triples to train on. Add text or pairs.")
        loader = self.loader(triples, batch_size=batch_size, negatives=negatives)
        if negatives and self.weight.is_cpu and self.weight.dtype == torch.float32:
            tables = [table.detach().numpy() for table in (self.weight, self.output_weight)]
            steps: Iterator[tuple[int, Any]] = fused_epochs(tables, loader, lr, epochs)
        else:
            steps = self._batched_epochs(loader, lr, epochs)
        totals = [0.0] * epochs
        for epoch, loss in tqdm(steps, "Training", epochs * len(loader), disable=not progress):
            totals[epoch] += loss
        return [float(total) / len(triples) for total in totals]

    def log_probabilities(self, h: Tensor) -> Tensor:
        """Equation 3 for hidden vectors, over the terms in ``is_hypernym``, in their order."""
        return (h @ self.output_weight[self.is_hypernym].T).log_softmax(-1)

    def trained_vectors(self) -> tuple[list[str], np.ndarray]:
        """The terms, with their words joined by underscores, and their ``[terms, channels]``.

        A term that was only ever a hypernym is left out, because training never moves its vector.
        """
        words, trained = self.checked_vocabulary(), self.is_input.nonzero()[:, 0].tolist()
        keys = [words[term].replace(" ", "_") for term in trained]
        return keys, to_numpy(self.weight[self.is_input])

    def to_keyed_vectors(self) -> KeyedVectors:
        """:meth:`trained_vectors` as gensim's ``KeyedVectors``, which needs Python 3.13."""
        gensim = require_gensim("to_keyed_vectors()", "call trained_vectors()")
        vectors = gensim.KeyedVectors(self.embedding_dim)
        vectors.add_vectors(*self.trained_vectors())
        return vectors

    def checked_vocabulary(self) -> list[str]:
        if self.vocabulary is None:
            raise ValueError("This embedding has seen no triples. Call fit(triples) first.")
        return self.vocabulary

    def save(self, path: StrPath) -> None:
        """Write the weights and the vocabulary to one safetensors file."""
        vocabulary = torch.from_numpy(pack_strings(self.checked_vocabulary()))
        with atomic_path(path) as scratch:
            save_file(self.state_dict() | {"vocabulary": vocabulary}, scratch, FORMAT.metadata())

    @classmethod
    def load(cls, path: StrPath) -> DynamicWeightingEmbedding:
        with FORMAT.open(path, "pt") as (file, _):
            embedding = cls(*file.get_slice("weight").get_shape())
            embedding.load_state_dict({key: file.get_tensor(key) for key in embedding.state_dict()})
            embedding.vocabulary = unpack_strings(file.get_tensor("vocabulary").numpy())
        return embedding

    def _rows(self, table: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Rows, and where each id is among them. A sparse gradient then has no row twice."""
        if not self.sparse:
            return table, ids
        distinct, position = ids.unique(return_inverse=True)
        return F.embedding(distinct, table, sparse=True), position

    def _batched_epochs(
        self, loader: TripleLoader, lr: float, epochs: int
    ) -> Iterator[tuple[int, Tensor]]:
        optimizer = RowAdagrad(self.parameters(), lr=lr)
        sparse, self.sparse = self.sparse, True
        try:
            for epoch in range(epochs):
                for batch in loader:
                    loss = self.loss(*batch)
                    loss.backward()
                    optimizer.step()
                    optimizer.zero_grad()
                    yield epoch, loss.detach() * len(batch[0])
        finally:
            self.sparse = sparse

    def _marked(self, ids: np.ndarray) -> Tensor:
        marks = np.zeros(self.num_terms, dtype=bool)
        marks[ids] = True
        return torch.from_numpy(marks).to(self.weight.device)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.num_terms}, {self.embedding_dim})"
