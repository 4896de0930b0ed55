"""Counts of words, of pairs of words and of their parts, for columns of texts."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..io.stored import pack_strings, unpack_strings

# Thai, Japanese and Chinese have no spaces, so each character is a word, and pairs do the rest.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # \w leaves out accents and Indic vowels.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_ASCII_GAPS = str.maketrans({chr(code): " " for code in range(128) if not chr(code).isalnum()})
_MOST_WORDS, _MOST_PAIRS, _MOST_PARTS = 200_000, 200_000, 100_000
_LONGEST_SHORT_TEXT, _LONGEST_WORD = 30, 40
_SHORTEST_NGRAM, _LONGEST_NGRAM, _HASH_BASE = 3, 5, 1_099_511_628_211


class Words(NamedTuple):
    """Columns of texts, split into words."""

    distinct: np.ndarray
    columns: list[sp.csr_array]
    """For each, ``[texts, distinct]`` with an entry for every word of a text, in order."""
    texts: Sequence[Sequence[str]]

    @classmethod
    def of(cls, columns: Sequence[Sequence[str]]) -> Self:
        split = [list(map(split_words, texts)) for texts in columns]
        codes, distinct = pd.factorize(np.fromiter(chain(*map(chain.from_iterable, split)), object))
        ends = [np.cumsum([0, *map(len, texts)]) for texts in split]
        parts = np.split(codes, np.cumsum([own[-1] for own in ends])[:-1])
        width = max(len(distinct), 1)
        matrices = [
            sp.csr_array((np.ones(len(own), np.float32), own, ptr), (len(ptr) - 1, width))
            for own, ptr in zip(parts, ends, strict=True)
        ]
        return cls(distinct, matrices, columns)


@dataclass(frozen=True, eq=False)
class WordCounter:
    """Counts in blocks: the words of all columns together, each column's own words and pairs of
    neighbouring words, and the character n-grams of the column that is most like a title.

    A text is split once. N-grams are found for each distinct word, not for each occurrence.

    Args:
        words: The vocabulary, packed.
        pairs: For each column, the sorted keys ``first * len(words) + second``.
        parts: The sorted hashes of the character n-grams.
        title: The position of the column whose n-grams are counted.
    """

    words: np.ndarray
    pairs: list[np.ndarray]
    parts: np.ndarray
    title: int

    @classmethod
    def of(cls, texts: Words) -> Self:
        """Choose the commonest words, and the pairs and n-grams that occur at least twice."""
        counts = [np.bincount(own.indices, minlength=len(texts.distinct)) for own in texts.columns]
        kept = _commonest(np.sum(counts, axis=0), _MOST_WORDS, least=1)
        places = np.full(len(texts.distinct), -1)
        places[kept] = np.arange(len(kept))
        pairs, parts = [], np.zeros(0, dtype=np.int64)
        for column in texts.columns:
            keys, sizes = np.unique(_pairs(column, places, len(kept))[1], return_counts=True)
            pairs.append(keys[_commonest(sizes, _MOST_PAIRS)])
        likeness = list(map(_likeness_to_titles, texts.columns, texts.texts))
        if likeness[title := int(np.argmax(likeness))]:
            owners, keys = _ngrams(texts.distinct[used := np.flatnonzero(counts[title])])
            keys, kinds = np.unique(keys, return_inverse=True)
            parts = keys[_commonest(np.bincount(kinds, counts[title][used][owners]), _MOST_PARTS)]
        return cls(pack_strings(texts.distinct[kept].tolist()), pairs, parts, title)

    @property
    def blocks(self) -> list[tuple[str, int]]:
        """The kind and the width of each block that :meth:`count` gives."""
        own = [("a column's words", len(self._words))] * len(self.pairs) if self.pairs[1:] else []
        pairs = [("pairs", len(keys)) for keys in self.pairs]
        return [("words", len(self._words)), *own, *pairs, ("n-grams", len(self.parts))]

    def count(self, texts: Words) -> list[sp.csr_array]:
        """The blocks, each ``[texts, width]``. An unknown word still counts for its n-grams."""
        places, size = self._words.get_indexer(texts.distinct), len(self._words)
        known = np.flatnonzero(places >= 0)
        of_words = _counted(known, places[known], (texts.columns[0].shape[1], size))
        own = [column @ of_words for column in texts.columns]
        of_pairs = [
            _among(pairs, *_pairs(column, places, size), column.shape[0])
            for column, pairs in zip(texts.columns, self.pairs, strict=True)
        ]
        return [sum(own[1:], own[0]), *(own if own[1:] else []), *of_pairs, self._parts_of(texts)]

    def _parts_of(self, texts: Words) -> sp.csr_array:
        titles = texts.columns[self.title]
        used = np.unique(titles.indices[: titles.nnz * bool(len(self.parts))])
        return titles[:, used] @ _among(self.parts, *_ngrams(texts.distinct[used]), len(used))

    @cached_property
    def _words(self) -> pd.Index:
        return pd.Index(unpack_strings(self.words), dtype=object)


def split_words(text: str) -> list[str]:
    if text.isascii():  # The same words, several times faster.
        return text.lower().translate(_ASCII_GAPS).split()
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _likeness_to_titles(column: sp.csr_array, texts: Sequence[str]) -> int:
    """Titles are short, differ from each other and have spaces. Long texts get 0."""
    is_short = 0 < column.nnz <= _LONGEST_SHORT_TEXT * np.count_nonzero(np.diff(column.indptr))
    return is_short * (1 + sum(" " in text for text in set(texts)))


def _ngrams(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The word and the hash of each character n-gram. A space marks a word's start and its end."""
    spaced = [f" {word[:_LONGEST_WORD]} " for word in words]
    characters = np.frombuffer("".join(spaced).encode("utf-32-le"), np.int32).astype(np.int64)
    owners = np.repeat(np.arange(len(spaced)), list(map(len, spaced)))
    hashes, found = characters, []
    for last in range(1, _LONGEST_NGRAM):
        hashes = hashes[:-1] * _HASH_BASE + characters[last:]
        is_inside = (owners[: len(hashes)] == owners[last:]) & (last + 1 >= _SHORTEST_NGRAM)
        found.append(np.stack([owners[last:], hashes])[:, is_inside])
    return tuple(np.hstack(found))


def _commonest(counts: np.ndarray, most: int, least: int = 2) -> np.ndarray:
    order = np.argsort(-counts, kind="stable")[:most]
    return np.sort(order[counts[order] >= least])


def _pairs(column: sp.csr_array, places: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the key of each two known words that follow one another."""
    rows = np.repeat(np.arange(column.shape[0]), np.diff(column.indptr))
    words = places[column.indices]
    is_pair = (rows[:-1] == rows[1:]) & (words[:-1] >= 0) & (words[1:] >= 0)
    return rows[1:][is_pair], (words[:-1] * size + words[1:])[is_pair]


def _among(known: np.ndarray, rows: np.ndarray, keys: np.ndarray, count: int) -> sp.csr_array:
    """``[count, known]``: how often each row has each of the sorted keys."""
    places = np.searchsorted(known, keys)
    is_known = (places < len(known)) & (np.append(known, 0)[places] == keys)
    return _counted(rows[is_known], places[is_known], (count, len(known)))


def _counted(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
