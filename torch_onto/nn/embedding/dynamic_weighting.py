"""The dynamic weighting network of Luu, Tay, Hui and Ng (2016)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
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
from ...text.pairs import Pair, numbered_pairs
from ...text.terms import as_term, term_forms
from ...text.triples import Triples
from .fused_descent import fused_epochs
from .row_adagrad import RowAdagrad
from .smoothing import smoothed
from .triple_loader import TripleLoader

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

FORMAT = StoredFormat("term embedding", version=2)

_TEXT_LENGTH = 3.0
"""Of the co-occurrence vectors that training starts from."""
_LAST_WORD_WEIGHT = 3.0
_ROWS_SCORED = 1024


class DynamicWeightingEmbedding(nn.Module):
    r"""Term vectors that are learned by predicting a hypernym from a hyponym and its context.

    This is the network of "Learning Term Embeddings for Taxonomic Relation Identification Using
    Dynamic Weighting Neural Network" (Luu, Tay, Hui and Ng, 2016). For a hyponym :math:`y` and the
    :math:`k` words :math:`c_i` between it and its hypernym :math:`x`,

    .. math::
        \mathbf{h} = \frac{1}{2k} \Big(k \, \mathbf{W}_y + \sum_{i=1}^k \mathbf{W}_{c_i}\Big),
        \qquad p(x \mid y, c) = \mathrm{softmax}(\mathbf{W}' \mathbf{h})_x.

    Args:
        num_terms: The size of the vocabulary: ``len(triples.vocabulary)``.
        embedding_dim: The size of each vector.
        sparse: Give sparse gradients, as ``nn.Embedding`` does. :meth:`fit` always uses them.
        dynamic: If False, the hyponym counts like any context word, so :math:`\mathbf{h}` is a
            plain mean of :math:`k + 1` vectors.

    Example:
        >>> from torch_onto.text import Triples
        >>> triples = Triples.from_words([("animal", "dog", ["such", "as"]), ("tree", "oak", [])])
        >>> embedding = DynamicWeightingEmbedding(len(triples.vocabulary), 100)
        >>> losses = embedding.fit(triples, progress=False)
        >>> embedding().shape
        torch.Size([6, 100])
        >>> list(embedding.hypernyms("dogs"))
        ['animal', 'tree']
    """

    is_hypernym: Tensor
    is_input: Tensor

    def __init__(
        self,
        num_terms: int,
        embedding_dim: int = 100,
        *,
        sparse: bool = False,
        dynamic: bool = True,
    ) -> None:
        super().__init__()
        if num_terms < 1 or embedding_dim < 1:
            raise ValueError(
                f"num_terms and embedding_dim must be at least 1, but are {num_terms} and "
                f"{embedding_dim}. If there are no triples, add text or pairs."
            )
        self.num_terms, self.embedding_dim, self.sparse = num_terms, embedding_dim, sparse
        self.dynamic = dynamic
        #: What each id stands for. :meth:`loader` takes it from the triples.
        self.vocabulary: list[str] | None = None
        self.weight = nn.Parameter(torch.empty(num_terms, embedding_dim))
        self.output_weight = nn.Parameter(torch.empty(num_terms, embedding_dim))
        self.register_buffer("is_hypernym", torch.zeros(num_terms, dtype=torch.bool))
        self.register_buffer("is_input", torch.zeros(num_terms, dtype=torch.bool))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Forget all training."""
        self.is_hypernym.zero_()
        self.is_input.zero_()
        nn.init.normal_(self.weight, std=1 / self.embedding_dim)
        nn.init.zeros_(self.output_weight)

    def forward(self, batch: Tensor | None = None) -> Tensor:
        """Rows of the input table.

        Args:
            batch: Term ids of any shape. By default, all terms.

        Returns:
            ``[*batch.shape, embedding_dim]``.
        """
        return self.weight if batch is None else F.embedding(batch, self.weight, sparse=self.sparse)

    def hidden(self, hyponym: Tensor, context: Tensor, ptr: Tensor) -> Tensor:
        """Equation 1: ``(k * v_hyponym + v_c1 + ... + v_ck) / 2k``, or ``v_hyponym`` if k is 0.

        Args:
            hyponym: ``[triples]`` term ids.
            context: The ids of all context words, one triple after another.
            ptr: ``[triples + 1]``. Triple ``i`` has the words ``context[ptr[i] : ptr[i + 1]]``.

        Returns:
            ``[triples, embedding_dim]``.
        """
        size = len(hyponym)
        if len(ptr) != size + 1:
            raise ValueError(f"{size} hyponyms need a ptr of {size + 1} entries, not {len(ptr)}.")
        vectors, position = self._rows(self.weight, torch.cat([hyponym, context.to(hyponym.dtype)]))
        own = vectors.index_select(0, position[:size])
        around = F.embedding_bag(position[size:], vectors, ptr, include_last_offset=True)
        k = (ptr.diff().clamp(max=1) if self.dynamic else ptr.diff()).unsqueeze(1).to(own.dtype)
        return own.lerp(around, k / (k + 1))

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

        Args:
            hypernym: ``[triples]`` term ids.
            hyponym: As for :meth:`hidden`.
            context: As for :meth:`hidden`.
            ptr: As for :meth:`hidden`.
            rivals: ``[triples, negatives]`` term ids: the negatives of a sampled softmax. Without
                them, the softmax runs over the whole vocabulary.
            log_chances: The log of how often each negative is expected in its row. Subtracting it
                keeps the softmax's denominator unbiased.

        Returns:
            A scalar.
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
            triples: They are served as they are. :meth:`fit` passes ``triples.balanced()``.
            batch_size: By default a hundredth of the triples, from 16 to 8,192.
            negatives: How many each triple draws from the terms that are ever a hypernym.
                None gives the paper's softmax over the whole vocabulary.
            shuffle: Draw a new order for each epoch.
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
        epochs: int = 6,
        lr: float = 2.0,
        batch_size: int | None = None,
        negatives: int | None = 16,
        paper: bool = False,
        progress: bool = True,
    ) -> list[float]:
        """Train with Adagrad, on the embedding's device.

        Training starts from the words' co-occurrence vectors and runs on ``triples.balanced()``.
        Afterwards each term's vector is smoothed with those of its hyponyms and with the one that
        its co-occurrence predicts, so terms that are in no pair get a useful vector too.

        Args:
            triples: From :func:`~torch_onto.text.extract_triples` or ``Triples.from_pairs``.
            epochs: The number of passes.
            lr: The learning rate.
            batch_size: As for :meth:`loader`. On a CPU in float32, the sampled softmax takes a step
                for every triple, on every core.
            negatives: As for :meth:`loader`.
            paper: Train as the paper does: from random vectors, on the text's triples as they are,
                and without smoothing.
            progress: Show a progress bar.

        Returns:
            Each epoch's mean loss.
        """
        triples.check_ids()
        triples, is_new = triples if paper else triples.balanced(), not self.is_hypernym.any()
        if not len(triples):
            raise ValueError("There are no triples to train on. Add text or pairs.")
        loader = self.loader(triples, batch_size=batch_size, negatives=negatives)
        if is_new and not paper and triples.words is not None:
            start = torch.from_numpy(triples.words.vectors[:, : self.embedding_dim]).to(self.weight)
            rows = torch.from_numpy(triples.words.ids).to(self.weight.device)
            self.weight.data[rows, : start.size(1)] += _TEXT_LENGTH * F.normalize(start)
        if negatives and self.weight.is_cpu and self.weight.dtype == torch.float32:
            tables = [table.detach().numpy() for table in (self.weight, self.output_weight)]
            steps: Iterator[tuple[int, Any]] = fused_epochs(
                tables, loader, lr, epochs, self.dynamic
            )
        else:
            steps = self._batched_epochs(loader, lr, epochs)
        totals = [0.0] * epochs
        for epoch, loss in tqdm(steps, "Training", epochs * len(loader), disable=not progress):
            totals[epoch] += loss
        if not paper:
            self._smooth(triples, is_new)
        return [float(total) / len(triples) for total in totals]

    def log_probabilities(self, h: Tensor) -> Tensor:
        """Equation 3, over the terms that training saw as a hypernym.

        Args:
            h: ``[..., embedding_dim]`` hidden vectors.

        Returns:
            ``[..., hypernyms]``, in the order of the true entries of ``is_hypernym``.
        """
        return (h @ self.output_weight[self.is_hypernym].T).log_softmax(-1)

    @torch.no_grad()
    def embed(self, terms: Sequence[str]) -> Tensor:
        """The input vectors of terms, in any letter case or number.

        A term without a vector gets the mean of its words', in which the last counts three times.

        Args:
            terms: Strings.

        Returns:
            ``[terms, embedding_dim]``, with zeros where not one word is known.
        """
        vectors = self.weight.new_zeros(len(terms), self.embedding_dim)
        is_input = to_numpy(self.is_input)
        for row, term in enumerate(terms):
            for parts in ([term], as_term(term).split()):
                if ids := [i for part in parts if (i := self._find(part, is_input)) >= 0]:
                    shares = vectors.new_tensor([1] * (len(ids) - 1) + [_LAST_WORD_WEIGHT])
                    vectors[row] = shares @ self.weight[ids] / shares.sum()
                    break
        return vectors

    def hypernym_columns(self, terms: Sequence[str]) -> Tensor:
        """For each of ``terms``, its column in :meth:`log_probabilities`, or -1 if it has none."""
        is_hypernym = to_numpy(self.is_hypernym)
        ids = np.array([self._find(term, is_hypernym) for term in terms], dtype=int)
        columns = np.where(ids < 0, -1, is_hypernym.cumsum()[ids] - 1)
        return torch.from_numpy(columns).to(self.weight.device)

    @torch.no_grad()
    def score(self, pairs: Iterable[Pair]) -> Tensor:
        """The log-probability of each hypernym given its hyponym, with no context.

        Args:
            pairs: (hypernym, hyponym) strings.

        Returns:
            ``[pairs]``. It is ``-inf`` if the hyponym has no vector, or if training never saw the
            other term as a hypernym.
        """
        ids, ends = numbered_pairs(pairs)
        above, below = torch.from_numpy(ends).to(self.weight.device).T
        columns, h = self.hypernym_columns(list(ids))[above], self.embed(list(ids))
        outputs = self.output_weight[self.is_hypernym]
        totals = torch.cat([(part @ outputs.T).logsumexp(1) for part in h.split(_ROWS_SCORED)])
        scores = (outputs[columns] * h[below]).sum(1) - totals[below]
        return scores.where((columns >= 0) & h.any(1)[below], -torch.inf)

    @torch.no_grad()
    def hypernyms(self, term: str, *, top: int = 10) -> dict[str, float]:
        """Rank the hypernyms of a term.

        Args:
            term: A term, or a phrase with at least one known word.
            top: How many to return.

        Returns:
            The likeliest, each with its probability. A term's true hypernyms share a total of 1.
        """
        if not (h := self.embed([term])[0]).any():
            raise ValueError(f'"{term}" is in neither the pairs nor the text, so it has no vector.')
        chances, order = self.log_probabilities(h).exp().sort(descending=True)
        words, own = self.checked_vocabulary(), term_forms(term)
        ids = self.is_hypernym.nonzero()[order, 0].tolist()
        ranked = zip(map(words.__getitem__, ids), chances.tolist(), strict=True)
        return dict([(word, chance) for word, chance in ranked if word not in own][:top])

    def trained_vectors(self) -> tuple[list[str], np.ndarray]:
        """Export the terms that training gave a vector.

        Returns:
            The terms, with their words joined by underscores, and their ``[terms, channels]``.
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
        """The vocabulary, or an error if the embedding has not been given one yet."""
        if self.vocabulary is None:
            raise ValueError("This embedding has seen no triples. Call fit(triples) first.")
        return self.vocabulary

    def save(self, path: StrPath) -> None:
        """Write the weights and the vocabulary to one safetensors file at ``path``."""
        with atomic_path(path) as scratch:
            save_file(self.stored_tensors(), scratch, FORMAT.metadata(dynamic=self.dynamic))

    @classmethod
    def load(cls, path: StrPath) -> DynamicWeightingEmbedding:
        """Read what :meth:`save` wrote at ``path``, onto the CPU."""
        with FORMAT.open(path, "pt") as (file, header):
            return cls.from_stored(file, dynamic=header.get("dynamic", True))

    def stored_tensors(self) -> dict[str, Tensor]:
        """The state and the vocabulary, for a safetensors file."""
        vocabulary = torch.from_numpy(pack_strings(self.checked_vocabulary()))
        return self.state_dict() | {"vocabulary": vocabulary}

    @classmethod
    def from_stored(cls, file: Any, *, dynamic: bool = True) -> DynamicWeightingEmbedding:
        """Rebuild from an open safetensors ``file`` that holds :meth:`stored_tensors`."""
        embedding = cls(*file.get_slice("weight").get_shape(), dynamic=dynamic)
        embedding.load_state_dict({key: file.get_tensor(key) for key in embedding.state_dict()})
        embedding.vocabulary = unpack_strings(file.get_tensor("vocabulary").numpy())
        return embedding

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.checked_vocabulary())}

    def _find(self, term: str, usable: np.ndarray) -> int:
        ids = (self._ids[form] for form in (term, *term_forms(term)) if form in self._ids)
        return next((index for index in ids if usable[index]), -1)

    @torch.no_grad()
    def _smooth(self, triples: Triples, is_new: bool) -> None:
        vectors, mask = smoothed(to_numpy(self.weight.float()), triples)
        has_vector = torch.from_numpy(mask).to(self.weight.device)
        self.weight[has_vector] = torch.from_numpy(vectors[mask]).to(self.weight)
        # What a word learned as context alone says nothing about its own hypernyms.
        self.is_input = has_vector if is_new else self.is_input | has_vector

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
