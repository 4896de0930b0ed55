"""Training triples, held as flat arrays of ids."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from ..io import StrPath, atomic_path
from ..io.stored import StoredFormat, pack_strings, unpack_strings
from .pairs import numbered_pairs
from .terms import term_forms

FORMAT = StoredFormat("triples", version=1)
_ID_ARRAYS = ("hypernym", "hyponym", "context")
type Triple = tuple[str, str, tuple[str, ...]]


@dataclass(frozen=True, eq=False, repr=False)
class Triples:
    """(hypernym, hyponym, the words between them), with ids into ``vocabulary``.

    The context of triple ``i`` is ``context[ptr[i] : ptr[i + 1]]``. A number indexes one triple as
    strings; a slice, a mask or an array of numbers gives ``Triples`` with the same vocabulary.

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

    @classmethod
    def from_words(cls, triples: Iterable[tuple[str, str, Iterable[str]]]) -> "Triples":
        ids = _Numbering()
        hypernyms, hyponyms, context, ptr = array("i"), array("i"), array("i"), array("q", [0])
        for hypernym, hyponym, words in triples:
            if isinstance(words, str):
                raise TypeError(f'A context is a list of words, but one is the string "{words}".')
            hypernyms.append(ids[hypernym])
            hyponyms.append(ids[hyponym])
            context.extend(map(ids.__getitem__, words))
            ptr.append(len(context))
        return cls(list(ids), *map(np.asarray, (hypernyms, hyponyms, context, ptr)))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The distinct (hypernym, hyponym) pairs."""
        ends = np.divmod(np.unique(self._pair_keys()), len(self.vocabulary))
        return [(self.vocabulary[x], self.vocabulary[y]) for x, y in zip(*ends, strict=True)]

    def only(self, pairs: Iterable[tuple[str, str]]) -> "Triples":
        """The triples of these pairs, so that one extraction serves many held-out sets."""
        ids = {word: index for index, word in enumerate(self.vocabulary)}
        terms, ends = numbered_pairs(pairs)
        ends = np.array([ids.get(term, -1) for term in terms])[ends]
        return self[np.isin(self._pair_keys(), ends[ends.min(1) >= 0] @ [len(ids), 1])]

    def without_terms(self, terms: Iterable[str]) -> "Triples":
        """The triples whose hypernym and hyponym are none of these, singular or plural."""
        forms = {form for term in terms for form in term_forms(term)}
        is_out = np.array([word in forms for word in self.vocabulary], dtype=bool)
        return self[~(is_out[self.hypernym] | is_out[self.hyponym])]

    def check_ids(self) -> None:
        """Refuse arrays that do not fit together, before a compiled loop reads past their ends."""
        arrays = [getattr(self, name) for name in _ID_ARRAYS]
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
        """Write one safetensors file, with each id in as few bytes as the vocabulary allows."""
        narrow, lengths = np.min_scalar_type(len(self.vocabulary)), np.diff(self.ptr)
        arrays = {name: getattr(self, name).astype(narrow) for name in _ID_ARRAYS}
        arrays["lengths"] = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
        arrays["vocabulary"] = pack_strings(self.vocabulary)
        with atomic_path(path) as scratch:
            save_file(arrays, scratch, FORMAT.metadata())

    @classmethod
    def load(cls, path: StrPath) -> "Triples":
        with FORMAT.open(path, "np") as (file, _):
            vocabulary = unpack_strings(file.get_tensor("vocabulary"))
            ids = {name: file.get_tensor(name).astype(np.int32) for name in _ID_ARRAYS}
            return cls(vocabulary, **ids, ptr=_pointers(file.get_tensor("lengths")))

    def _pair_keys(self) -> np.ndarray:
        return self.hypernym.astype(np.int64) * len(self.vocabulary) + self.hyponym

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            words, row = self.vocabulary, range(len(self))[index]
            context = tuple(words[i] for i in self.context[self.ptr[row] : self.ptr[row + 1]])
            return words[self.hypernym[row]], words[self.hyponym[row]], context
        starts = self.ptr[:-1][index]
        lengths = self.ptr[1:][index] - starts
        ptr = _pointers(lengths)
        context = self.context[np.repeat(starts - ptr[:-1], lengths) + np.arange(ptr[-1])]
        return Triples(self.vocabulary, self.hypernym[index], self.hyponym[index], context, ptr)

    def __iter__(self) -> Iterator[Triple]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        return len(self.hypernym)

    def __repr__(self) -> str:
        return f"Triples({len(self)}, vocabulary={len(self.vocabulary)})"


class _Numbering(dict[str, int]):
    def __missing__(self, word: str) -> int:
        self[word] = len(self)
        return self[word]


def _pointers(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], lengths.cumsum(dtype=np.int64)])
