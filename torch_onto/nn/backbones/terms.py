"""The words of the labels' names, counted in a text's tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .text import TextEncoder, TokenRows, parsed_tokenizer, token_windows

# So that "puppies" matches "puppy". Tokenizers mark a word's start with one of these signs.
_ENDING, _WORD_START = re.compile(r"(?<=..)(ies|es|s|e|y)$"), "\u0120\u2581"
_SHORTEST_INFLECTED = 4
_MOST_TERMS, _TOKENS_AT_ONCE = 200_000, 16_384


class TermCounter(nn.Module):
    """Counts terms, which are the stems of tokens and pairs of neighbouring stems.

    It works on token ids, so it suits any language that the tokenizer does, and it is exported
    with the model.

    Args:
        stems: ``[vocabulary]``: each token's stem, or 0 for punctuation and special tokens.
        terms: The keys of the terms to count, sorted. That of a pair is
            ``first * vocabulary + second``, and a single stem is its own key.

    Shapes:
        Token ids ``[batch, tokens]``, padded with -1, to ``[batch, terms]``.
    """

    def __init__(self, stems: Tensor, terms: Tensor) -> None:
        super().__init__()
        self.stems, self.terms = nn.Buffer(stems), nn.Buffer(terms)

    @classmethod
    def of_names(cls, names: Sequence[str], tokenizer: str) -> Self:
        """Count the terms that occur in ``names``, for a tokenizer that is given as JSON."""
        parsed, numbers = parsed_tokenizer(tokenizer), {"": 0}
        vocabulary = parsed.get_vocab()
        special = {token.content for token in parsed.get_added_tokens_decoder().values()}
        stems = np.zeros(max(vocabulary.values()) + 2, dtype=np.int64)  # The last is padding's.
        for token, index in sorted(vocabulary.items()):
            stem = "" if token in special else _stem(token)
            stems[index] = numbers.setdefault(stem, len(numbers))
        counter = cls(torch.from_numpy(stems), torch.zeros(0, dtype=torch.long))
        keys = counter._keys(_tokens_of_names(names, tokenizer).padded(range(len(names))))
        # The last key is no stem's, and spares the layers that follow a width of 0.
        terms = keys[keys > 0].unique() if keys.any() else torch.tensor([len(stems) - 1])
        return cls(counter.stems, terms)

    def for_texts(self, rows: TokenRows) -> Self:
        """A counter of the commonest terms of these texts. A pair must occur twice."""
        found = [self._keys(tokens).flatten() for tokens in self._batches(rows)]
        keys, counts = torch.cat([*found, torch.zeros_like(self.terms[:1])]).unique(
            return_counts=True
        )
        counts = counts * ((keys > 0) & ((counts > 1) | (keys < len(self.stems))))
        commonest = counts.argsort(descending=True, stable=True)[:_MOST_TERMS]
        terms = keys[commonest[counts[commonest] > 0]].sort().values
        return type(self)(self.stems, terms if len(terms) else self.terms)

    @property
    def is_pair(self) -> np.ndarray:
        """``[terms]``: whether each term is a pair of stems."""
        return self.terms.cpu().numpy() >= len(self.stems)

    def forward(self, token_ids: Tensor) -> Tensor:
        """Map token ids ``[batch, tokens]`` to ``[batch, terms]``."""
        columns = self._columns(token_ids)
        counts = torch.zeros(token_ids.size(0), len(self.terms) + 1, device=columns.device)
        counts = counts.scatter_add(1, columns, torch.ones_like(columns, dtype=counts.dtype))
        return counts[:, 1:]

    def in_names(self, names: Sequence[str], tokenizer: str) -> sp.csr_array:
        """Mark the terms of each name, in a boolean matrix ``[names, terms]``."""
        return self.count(_tokens_of_names(names, tokenizer)) > 0

    def count(self, rows: TokenRows) -> sp.csr_array:
        """The output for many texts, as a sparse matrix."""
        parts = []
        for tokens in self._batches(rows):
            own, places = np.nonzero(found := self._columns(tokens).cpu().numpy())
            entries = np.ones(len(own), np.float32), (own, found[own, places] - 1)
            parts.append(sp.csr_array(entries, shape=(len(tokens), len(self.terms))))
        order = np.concatenate(rows.batches(_TOKENS_AT_ONCE))
        return sp.vstack(parts, format="csr")[np.argsort(order)]

    def _batches(self, rows: TokenRows) -> Iterator[Tensor]:
        return (rows.padded(own).to(self.terms.device) for own in rows.batches(_TOKENS_AT_ONCE))

    def _keys(self, token_ids: Tensor) -> Tensor:
        stems = self.stems[torch.where(token_ids < 0, len(self.stems) - 1, token_ids)]
        first, second = stems[:, :-1], stems[:, 1:]
        pairs = torch.where((first > 0) & (second > 0), first * len(self.stems) + second, 0)
        return torch.cat([stems, pairs], 1)

    def _columns(self, token_ids: Tensor) -> Tensor:
        """Each key's place among the terms, from 1, or else 0. ONNX has no ``searchsorted``."""
        keys, terms = self._keys(token_ids), F.pad(self.terms, (1, 0))
        places = torch.zeros_like(keys)
        for power in reversed(range(len(terms).bit_length())):
            further = (places + 2**power).clamp(max=len(terms) - 1)
            places = torch.where(terms[further] <= keys, further, places)
        return torch.where(terms[places] == keys, places, 0)


class EncoderWithTerms(nn.Module):
    """The backbone of a :class:`NameScorer`: a text's vector, followed by its counts of terms.

    Args:
        encoder: Gives the vectors.
        counter: Counts the terms of the labels' names.
        words: Counts those of the labelled texts, for a :class:`WordScorer`.

    Shapes:
        Token ids ``[batch, tokens]``, padded with -1, to ``[batch, channels + terms]``.
    """

    def __init__(
        self, encoder: TextEncoder, counter: TermCounter, words: TermCounter | None = None
    ) -> None:
        super().__init__()
        self.encoder, self.counter, self.words = encoder, counter, words

    @property
    def blocks(self) -> list[tuple[str, int]]:
        """The kind and the width of each block of the counts of ``words``."""
        if self.words is None:
            return []
        pairs = int(self.words.is_pair.sum())
        return [("words", len(self.words.terms) - pairs), ("pairs", pairs)]

    def forward(self, token_ids: Tensor) -> Tensor:
        """Map token ids ``[batch, tokens]`` to ``[batch, channels + terms]``."""
        parts = (self.encoder, self.counter, self.words)
        return torch.cat([part(token_ids) for part in parts if part is not None], -1)

    def encode(self, texts: Sequence[str]) -> sp.csr_array:
        """Compute the output for texts, each cut off at the encoder's length.

        Args:
            texts: The texts.

        Returns:
            A sparse matrix ``[texts, channels + terms]``.
        """
        return self.embed(self.encoder.tokenize(texts))

    def embed(self, rows: TokenRows) -> sp.csr_array:
        """As :meth:`encode`, for texts that are already tokenized."""
        vectors = self.encoder.embed(rows)
        counts = [own.count(rows) for own in (self.counter, self.words) if own is not None]
        return sp.hstack([sp.csr_array(vectors), *counts], format="csr", dtype=np.float32)


def _stem(token: str) -> str:
    word = token.lstrip(_WORD_START).casefold()
    if not any(map(str.isalnum, word)):
        return ""
    return _ENDING.sub("", word) if len(word) >= _SHORTEST_INFLECTED else word


def _tokens_of_names(names: Sequence[str], tokenizer: str) -> TokenRows:
    # As they would stand inside a sentence.
    windows = token_windows([f" {name.lower()}" for name in names], tokenizer, tokens=64)
    return TokenRows([first for first, *_ in windows])
