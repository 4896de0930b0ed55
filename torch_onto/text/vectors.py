"""Word vectors, from a file, from gensim or from a term embedding."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._extras import require_gensim
from .._messages import errors_at
from ..io import StrPath
from ..io.files import content_suffix, text_stream

_PICKLED = (".kv", ".model", ".pkl", ".pickle", ".pt", ".npy")
_EXPECTED = "Word vectors must be GloVe or word2vec text, or word2vec binary named .bin."


@dataclass(frozen=True)
class WordVectors:
    """A table of vectors and each word's row, under the names that gensim gives them."""

    key_to_index: dict[str, int]
    vectors: np.ndarray

    @classmethod
    def from_words(cls, words: Iterable[str], vectors: np.ndarray) -> Self:
        return cls({word: row for row, word in enumerate(words)}, vectors)

    @classmethod
    def of(cls, source: Any) -> Self:
        """The vectors of gensim's ``KeyedVectors`` or of a ``DynamicWeightingEmbedding``."""
        if hasattr(source, "trained_vectors"):
            return cls.from_words(*source.trained_vectors())
        if not hasattr(source, "key_to_index"):
            raise TypeError(
                "Word vectors come from a DynamicWeightingEmbedding or gensim KeyedVectors, but "
                f"this is a {type(source).__name__}."
            )
        return cls(source.key_to_index, source.vectors)

    @property
    def vector_size(self) -> int:
        return self.vectors.shape[1]

    def __contains__(self, word: object) -> bool:
        return word in self.key_to_index

    def __getitem__(self, words: Iterable[str]) -> np.ndarray:
        return self.vectors[[self.key_to_index[word] for word in words]]


def read_vectors(path: StrPath, *, words: Collection[str] | None = None) -> WordVectors:
    """Read GloVe text, word2vec text, fastText ``.vec`` or word2vec ``.bin``, compressed or not.

    Args:
        path: The file. A binary one needs gensim.
        words: Keep only these words, in any letter case. A text file's other lines are then not
            parsed, which is many times faster.
    """
    path = Path(path)
    suffix = content_suffix(path)
    if suffix in _PICKLED:
        raise ValueError(
            f"{path} is a pickle, which can run code, so it is not opened. If you trust it, pass "
            "KeyedVectors.load(path) instead."
        )
    if suffix == ".bin":
        return _read_binary(path)
    with path.open("rb") as raw, text_stream(raw, path) as lines:
        return _parse_text(lines, words, path)


def _read_binary(path: Path) -> WordVectors:
    gensim = require_gensim(f"The binary file {path}", "give the vectors as text")
    try:
        loaded = gensim.KeyedVectors.load_word2vec_format(str(path.resolve()), binary=True)
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is cut short or damaged ({error}). {_EXPECTED}") from None
    return WordVectors.of(loaded)


def _parse_text(lines: Iterable[str], words: Collection[str] | None, path: Path) -> WordVectors:
    wanted = None if words is None else {word.casefold() for word in words}
    found: dict[str, np.ndarray] = {}
    width = stated_rows = rows = 0
    for number, line in enumerate(lines, start=1):
        if line.isspace():
            continue
        if not width:
            first = line.split()
            if len(first) == 2 and all(map(str.isdecimal, first)):
                stated_rows, width = map(int, first)
                continue
            width = len(first) - 1
        rows += 1
        if rows == 1 or wanted is None or line[: line.find(" ")].casefold() in wanted:
            with errors_at(f"{path}, line {number}"):
                found.setdefault(*_word_and_vector(line, width))
    if not rows:
        raise ValueError(f"{path} holds no vector. {_EXPECTED}")
    if rows < stated_rows:
        raise ValueError(
            f"{path} is cut short: its first line promises {stated_rows:,} vectors, but it holds "
            f"{rows:,}. Copy it again."
        )
    return WordVectors.from_words(found, np.stack(list(found.values())))


def _word_and_vector(line: str, width: int) -> tuple[str, np.ndarray]:
    word, *numbers = line.rstrip().rsplit(" ", width)  # A few of GloVe's words have spaces.
    if not width or len(numbers) < width:
        raise ValueError(f"This is not a word and its numbers, parted by spaces. {_EXPECTED}")
    return word, np.array(numbers, dtype=np.float32)
