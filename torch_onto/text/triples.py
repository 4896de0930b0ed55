"""Training triples, held as flat arrays of ids."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from ..io import StrPath, atomic_path
from ..io.stored import StoredFormat, pack_strings, unpack_strings
from .cooccurrence import WordStatistics
from .pairs import Pair, numbered_pairs
from .terms import term_forms

FORMAT = StoredFormat("triples", version=2)
_ID_ARRAYS = ("hypernym", "hyponym", "context")
type Triple = tuple[str, str, tuple[str, ...]]


@dataclass(frozen=True, eq=False, repr=False)
class Triples:
    """What a term embedding learns from: triples of (hypernym, hyponym, the words between them).

    Indexing with a number gives one triple as strings. A slice, a mask or an array of numbers gives
    ``Triples`` with the same vocabulary, which know no pairs but their own.

    Args:
        vocabulary: The term or word that each id stands for.
        hypernym: ``[triples]`` ids.
        hyponym: ``[triples]`` ids.
        context: The ids of all context words, one triple after another.
        ptr: ``[triples + 1]``. The context of triple ``i`` is ``context[ptr[i] : ptr[i + 1]]``.
        known: ``[pairs, 2]`` ids of (hypernym, hyponym): all known pairs, whether or not they meet
            in the text. By default, those of the triples.
        words: Co-occurrence vectors of the text's words and terms, if there are any.

    Example:
        >>> triples = Triples.from_words([("animal", "dog", ["such", "as"])])
        >>> triples[0], triples.context
        (('animal', 'dog', ('such', 'as')), array([2, 3], dtype=int32))
    """

    vocabulary: list[str]
    hypernym: np.ndarray
    hyponym: np.ndarray
    context: np.ndarray
    ptr: np.ndarray
    known: np.ndarray | None = None
    words: WordStatistics | None = None

    @classmethod
    def from_words(cls, triples: Iterable[tuple[str, str, Iterable[str]]]) -> "Triples":
        """Number the terms and words of ``triples``, each a (hypernym, hyponym, list of words)."""
        ids = Numbering()
        hypernyms, hyponyms, context, ptr = array("i"), array("i"), array("i"), array("q", [0])
        for hypernym, hyponym, words in triples:
            if isinstance(words, str):
                raise TypeError(f'A context is a list of words, but one is the string "{words}".')
            hypernyms.append(ids[hypernym])
            hyponyms.append(ids[hyponym])
            context.extend(map(ids.__getitem__, words))
            ptr.append(len(context))
        ends = np.asarray(hypernyms), np.asarray(hyponyms)
        return cls(list(ids), *ends, np.asarray(context), np.asarray(ptr))

    @classmethod
    def from_pairs(cls, pairs: Iterable[Pair]) -> "Triples":
        """Known (hypernym, hyponym) ``pairs`` and no text, which is enough to train on."""
        ids, known = numbered_pairs(pairs)
        return replace(cls.from_words([]), vocabulary=list(ids), known=known)

    @property
    def pairs(self) -> list[Pair]:
        """The distinct (hypernym, hyponym) pairs that have a triple."""
        ends = np.divmod(np.unique(self._keys(self.hypernym, self.hyponym)), len(self.vocabulary))
        return [(self.vocabulary[x], self.vocabulary[y]) for x, y in zip(*ends, strict=True)]

    def pair_ids(self) -> np.ndarray:
        """``[pairs, 2]``: the ids of each distinct known (hypernym, hyponym)."""
        ends = (self.hypernym, self.hyponym) if self.known is None else self.known.T
        pairs = np.divmod(np.unique(self._keys(*ends)), len(self.vocabulary))
        return np.column_stack(pairs).astype(np.int32)

    def only(self, pairs: Iterable[Pair]) -> "Triples":
        """Keep only these ``pairs`` and their triples, so one extraction serves many test sets."""
        ids = {word: index for index, word in enumerate(self.vocabulary)}
        terms, ends = numbered_pairs(pairs)
        ends = np.array([ids.get(term, -1) for term in terms])[ends]
        kept = self._keys(*ends[ends.min(1) >= 0].T)
        return self._where(lambda above, below: np.isin(self._keys(above, below), kept))

    def without_terms(self, terms: Iterable[str]) -> "Triples":
        """Drop every pair and triple about one of ``terms``, in the singular or the plural."""
        forms = {form for term in terms for form in term_forms(term)}
        is_out = np.array([word in forms for word in self.vocabulary], dtype=bool)
        return self._where(lambda above, below: ~(is_out[above] | is_out[below]))

    def balanced(self, most: int = 5) -> "Triples":
        """A triple without context for every known pair, and at ``most`` so many from the text.

        In text, a few pairs meet thousands of times and most never do. This is what
        :meth:`DynamicWeightingEmbedding.fit <torch_onto.DynamicWeightingEmbedding.fit>` trains on.
        """
        keys = self._keys(self.hypernym, self.hyponym)
        order = np.lexsort([np.random.default_rng(0).random(len(keys)), keys])
        rank = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
        part, known = self[order[rank < most]], self.pair_ids()
        return replace(
            part,
            hypernym=np.concatenate([part.hypernym, known[:, 0]]),
            hyponym=np.concatenate([part.hyponym, known[:, 1]]),
            ptr=np.pad(part.ptr, (0, len(known)), "edge"),
            known=known,
        )

    def check_ids(self) -> None:
        """Refuse arrays that do not fit together, before a compiled loop reads past their ends."""
        arrays = [getattr(self, name) for name in _ID_ARRAYS]
        arrays += [ids for ids in (self.known, self.words and self.words.ids) if ids is not None]
        if (
            any(a.min(initial=0) < 0 or a.max(initial=-1) >= len(self.vocabulary) for a in arrays)
            or not len(self) == len(self.hyponym) == len(self.ptr) - 1
            or (self.ptr[0], self.ptr[-1]) != (0, len(self.context))
            or (self.ptr[1:] < self.ptr[:-1]).any()
        ):
            raise ValueError(
                "These triples are damaged: each id must be in the vocabulary, and ptr must rise "
                "from 0 to the number of context words. Extract them again."
            )

    def save(self, path: StrPath) -> None:
        """Write a safetensors file at ``path``, with each id in as few bytes as possible."""
        narrow, lengths = np.min_scalar_type(len(self.vocabulary)), np.diff(self.ptr)
        arrays = {name: getattr(self, name).astype(narrow) for name in _ID_ARRAYS}
        arrays["lengths"] = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
        arrays["vocabulary"] = pack_strings(self.vocabulary)
        if self.known is not None:
            arrays["known"] = self.known.astype(narrow, order="C")
        if self.words is not None:
            arrays |= {f"word_{name}": part for name, part in self.words._asdict().items()}
        with atomic_path(path) as scratch:
            save_file(arrays, scratch, FORMAT.metadata())

    @classmethod
    def load(cls, path: StrPath) -> "Triples":
        """Read what :meth:`save` wrote at ``path``."""
        with FORMAT.open(path, "np") as (file, _):
            vocabulary = unpack_strings(file.get_tensor("vocabulary"))
            stored = set(file.keys())
            names = stored.intersection([*_ID_ARRAYS, "known"])
            parts: Any = {name: file.get_tensor(name).astype(np.int32) for name in names}
            if "word_ids" in stored:
                words = (file.get_tensor(f"word_{name}") for name in WordStatistics._fields)
                parts["words"] = WordStatistics(*words)
            return cls(vocabulary, **parts, ptr=_pointers(file.get_tensor("lengths")))

    def _where(self, keeps: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> "Triples":
        known = None if self.known is None else self.known[keeps(*self.known.T)]
        return replace(self[keeps(self.hypernym, self.hyponym)], known=known)

    def _keys(self, hypernym: np.ndarray, hyponym: np.ndarray) -> np.ndarray:
        return hypernym.astype(np.int64) * len(self.vocabulary) + hyponym

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            words, row = self.vocabulary, range(len(self))[index]
            context = tuple(words[i] for i in self.context[self.ptr[row] : self.ptr[row + 1]])
            return words[self.hypernym[row]], words[self.hyponym[row]], context
        starts = self.ptr[:-1][index]
        lengths = self.ptr[1:][index] - starts
        ptr = _pointers(lengths)
        context = self.context[np.repeat(starts - ptr[:-1], lengths) + np.arange(ptr[-1])]
        ends = self.hypernym[index], self.hyponym[index]
        return Triples(self.vocabulary, *ends, context, ptr, words=self.words)

    def __iter__(self) -> Iterator[Triple]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        return len(self.hypernym)

    def __repr__(self) -> str:
        return f"Triples({len(self)}, vocabulary={len(self.vocabulary)})"


class Numbering(dict[str, int]):
    """Gives each new word the next number."""

    def __missing__(self, word: str) -> int:
        self[word] = len(self)
        return self[word]


def _pointers(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], lengths.cumsum(dtype=np.int64)])
