"""What terms' words have in common."""

from itertools import combinations

import numpy as np

from .._arrays import from_columns
from ..text.terms import singulars

_MOST_WORDS = 12


class Wording:
    """Compares any of ``terms``, by position, with the first ``size``, which are the labels.

    Each result is boolean, and ends in the dimensions ``[queries, labels]``.
    """

    def __init__(self, terms: list[str], size: int) -> None:
        self.words, self.size = _stems(terms), size
        self.labels_by_words: dict[tuple[str, ...], list[int]] = {}
        for label, words in enumerate(self.words[:size]):
            self.labels_by_words.setdefault(words, []).append(label)
        ids: dict[str, int] = {}
        rows = [[ids.setdefault(word, len(ids)) for word in words or [""]] for words in self.words]
        self.bags = from_columns(rows, len(ids)).astype(np.int32)
        self.ends = np.array([(row[0], row[-1]) for row in rows])

    def spans(self, queries: np.ndarray) -> np.ndarray:
        """Whether the label ends the term, is the longest that does, and lies anywhere in it."""
        ends, longest, within = found = np.zeros((3, len(queries), self.size), dtype=bool)
        for row, query in enumerate(queries):
            words = self.words[query][-_MOST_WORDS:]
            for start, stop in combinations(range(len(words) + 1), 2):
                labels = self.labels_by_words.get(words[start:stop])
                if labels and stop - start < len(words):
                    within[row, labels] = True
                    if stop == len(words):
                        longest[row, labels] = not ends[row].any()
                        ends[row, labels] = True
        return found

    def holds(self, queries: np.ndarray) -> np.ndarray:
        """Whether the label has all of the term's words."""
        shared = self.bags[queries] @ self.bags[: self.size].T
        return shared.toarray() == self.bags[queries].sum(1)[:, None]

    def share(self, queries: np.ndarray, end: int) -> np.ndarray:
        """Whether they have the same first word (``end`` is 0) or last (-1)."""
        return self.ends[queries, end, None] == self.ends[: self.size, end]


def _stems(terms: list[str]) -> list[tuple[str, ...]]:
    """Each term's words, in the singular if that is among the words too."""
    words = {word for term in terms for word in term.split() if word.isalnum()}
    stems = {word: next(filter(words.__contains__, singulars(word)), word) for word in words}
    return [tuple(stems[word] for word in term.split() if word in stems) for term in terms]
