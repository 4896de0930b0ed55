"""What the words of terms and definitions have in common with the labels' names."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from ..text.terms import singulars, tokenize

_LONGEST_NAME = 8
type Words = tuple[str, ...]


class Wording:
    """Compares any of ``terms``, by position, with the first ``size``, which are the labels.

    Each result has the shape ``[queries, labels]``.
    """

    def __init__(self, terms: Sequence[str], definitions: Sequence[str], size: int) -> None:
        words, self.size = _stems([*terms, *definitions]), size
        self.names, self.definitions = words[: len(terms)], words[len(terms) :]
        self.labels_by_words: dict[Words, list[int]] = {}
        for label, name in enumerate(self.names[:size]):
            self.labels_by_words.setdefault(name, []).append(label)
        self.letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(terms)
        self.bags = TfidfVectorizer(analyzer=_content_words).fit(self.names)
        self.shares = self.bags.transform(self.names[:size]).power(2).T.tocsr()

    def spelling(self, queries: np.ndarray) -> np.ndarray:
        """The cosine between their character n-grams."""
        return (self.letters[queries] @ self.letters[: self.size].T).toarray().astype(np.float32)

    def covered(self, queries: np.ndarray, defined: np.ndarray) -> np.ndarray:
        """The share of the label's words in the term or, if ``defined``, its definition."""
        texts = (
            self.names[query] + self.definitions[query] * is_defined
            for query, is_defined in zip(queries, defined.tolist(), strict=True)
        )
        return ((self.bags.transform(texts) > 0) @ self.shares).toarray()

    def holds(self, queries: np.ndarray) -> np.ndarray:
        """Whether the label has all of the term's words, as "saddle accessories" has "saddles"."""
        own = self.bags.transform(self.names[query] for query in queries).power(2)
        return (own @ (self.shares > 0)).toarray() > 0.999

    def ends(self, queries: np.ndarray) -> np.ndarray:
        """Whether the label is the longest that ends the term."""
        found = np.zeros((len(queries), self.size), dtype=bool)
        for row, query in zip(found, queries, strict=True):
            name = self.names[query][1:]
            endings = (labels for _, stop, labels in self._mentions(name) if stop == len(name))
            row[next(endings, [])] = True
        return found

    def mentioned(self, queries: np.ndarray) -> np.ndarray:
        """From 0 to 1, how early the term's definition names the label."""
        found = np.zeros((len(queries), self.size), dtype=np.float32)
        for row, query in zip(found, queries, strict=True):
            mentions = self._mentions(self.definitions[query], self.names[query])
            for start, _, labels in reversed(list(mentions)):
                row[labels] = np.exp(-start / 10)
        return found

    def share(self, queries: np.ndarray, end: int) -> np.ndarray:
        """Whether they have the same first word (``end`` is 0) or last (-1)."""
        ids = np.unique([(name or ("",))[end] for name in self.names], return_inverse=True)[1]
        return ids[queries, None] == ids[: self.size]

    def _mentions(self, words: Words, own: Words = ()) -> Iterator[tuple[int, int, list[int]]]:
        """Where labels are named, but not inside a longer name or inside the term's ``own``."""
        covered = 0
        for start in range(len(words)):
            for stop in range(min(start + _LONGEST_NAME, len(words)), max(start, covered), -1):
                if (phrase := words[start:stop]) == own or phrase in self.labels_by_words:
                    covered = stop
                    if phrase != own:
                        yield start, stop, self.labels_by_words[phrase]
                    break


def _content_words(words: Words) -> list[str]:
    return [word for word in words if word not in ENGLISH_STOP_WORDS] or [""]


def _stems(texts: Sequence[str]) -> list[Words]:
    """Each text's words, in the singular if that is among the words too."""
    tokens = [list(filter(str.isalnum, tokenize(text))) for text in texts]
    words = {word for text in tokens for word in text}
    stems = {word: next(filter(words.__contains__, singulars(word)), word) for word in words}
    return [tuple(map(stems.__getitem__, text)) for text in tokens]
