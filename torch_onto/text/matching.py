"""Where terms occur in a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from .terms import plurals, singulars


class Match(NamedTuple):
    term: int
    start: int
    stop: int


class TermMatcher:
    """Finds terms among tokens, in the singular or the plural. The longest term wins."""

    def __init__(self, terms: Sequence[str]) -> None:
        self.ids = {term: index for index, term in enumerate(terms)}
        for inflect in (plurals, singulars):
            for index, term in enumerate(terms):
                for form in inflect(term):
                    self.ids.setdefault(form, index)
        self.prefixes = {
            form[:end] for form in self.ids for end, mark in enumerate(form) if mark == " "
        }

    def __call__(self, tokens: list[str]) -> list[Match]:
        ids, prefixes, matches, covered = self.ids, self.prefixes, [], 0
        for start, phrase in enumerate(tokens):
            term, stop, end = ids.get(phrase), start + 1, start + 1
            while phrase in prefixes and end < len(tokens):
                phrase, end = f"{phrase} {tokens[end]}", end + 1
                if phrase in ids:
                    term, stop = ids[phrase], end
            if term is not None and stop > covered:
                matches.append(Match(term, start, stop))
                covered = stop
        return matches
