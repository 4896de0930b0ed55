"""Finding the sentences in which two related terms meet."""

import textwrap
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from ..io import StrPath
from .cooccurrence import MAX_WORDS, word_statistics
from .corpus import Corpus
from .matching import Match, TermMatcher
from .pairs import Pair, numbered_pairs
from .tagging import DEFAULT_TAGGER, NounTagger
from .terms import TOKEN, split_sentences, tokenize
from .triples import Numbering, Triples

type Texts = Corpus | StrPath | Iterable[StrPath]

MAX_DISTANCE = 64
"""Terms with more tokens than this between them do not meet."""
MAX_SENTENCE_CHARACTERS = 2000
"""Longer text without a full stop is read in pieces."""
_BLOCKS_WORTH_WORKERS = 16


class Mention(NamedTuple):
    """Two terms in one sentence."""

    hypernym: str
    hyponym: str
    context: list[str]
    hypernym_first: bool
    sentence: str


class Passage(NamedTuple):
    """What one block of text holds."""

    mentions: list[Mention]
    words: list[str]


def extract_triples(
    texts: Texts,
    pairs: Iterable[Pair],
    *,
    tagger: str | None = DEFAULT_TAGGER,
    cooccurrence: bool = True,
    workers: int = -1,
    progress: bool = True,
) -> Triples:
    """One triple for each time that the terms of a pair meet in a sentence, in either order.

    Args:
        texts: A :class:`Corpus`, or the files or folders of one.
        pairs: (hypernym, hyponym) pairs. Letter case, hyphens and plurals do not matter.
        tagger: The spaCy pipeline that checks that both terms are noun phrases, or None to skip it.
        cooccurrence: Also compute a vector for each word from the words around it, in the first
            100 million words. It lets an embedding place terms that are in no pair.
        workers: How many processes. By default one for each core, if the text is large enough.
        progress: Show a progress bar.

    Returns:
        The triples, with all of ``pairs`` as their known pairs.
    """
    terms, known = numbered_pairs(pairs)
    hypernyms: list[set[int]] = [set() for _ in terms]
    for hypernym, hyponym in zip(*known.T.tolist(), strict=True):
        hypernyms[hyponym].add(hypernym)
    finder, words, text = MentionFinder(list(terms), hypernyms, tagger), Numbering(), array("i")

    def mentions() -> Iterator[tuple[str, str, list[str]]]:
        for passage in finder.scan(texts, workers=workers, progress=progress):
            if cooccurrence and len(text) < MAX_WORDS:
                text.extend(map(words.__getitem__, passage.words))
            yield from (mention[:3] for mention in passage.mentions)

    triples = Triples.from_words(mentions())
    return _completed(triples, list(terms), known, list(words), np.asarray(text))


def _completed(
    triples: Triples, terms: list[str], known: np.ndarray, words: list[str], text: np.ndarray
) -> Triples:
    """With the ``known`` pairs of ``terms``, and the statistics of a ``text`` of ``words``."""
    ids = Numbering({word: index for index, word in enumerate(triples.vocabulary)})
    known = np.array([ids[term] for term in terms], np.int32)[known]
    if statistics := word_statistics(text):
        renumbered = np.array([ids[words[word]] for word in statistics.ids], np.int32)
        statistics = statistics._replace(ids=renumbered)
    return replace(triples, vocabulary=list(ids), known=known, words=statistics)


class MentionFinder:
    """Finds where each of ``terms`` meets one of its ``hypernyms``, given as positions."""

    def __init__(self, terms: list[str], hypernyms: list[set[int]], tagger: str | None) -> None:
        self.terms, self.hypernyms, self.tagger = terms, hypernyms, tagger
        self.matcher = TermMatcher(terms)

    def scan(self, texts: Texts, *, workers: int = -1, progress: bool = True) -> Iterator[Passage]:
        """What each block of the text holds, in the order of the text."""
        if self.tagger is not None:
            _tagger(self.tagger)  # A missing model is reported at once, and from this process.
        rest = Corpus(texts).blocks(progress=progress)
        start = list(islice(rest, _BLOCKS_WORTH_WORKERS))
        blocks = chain(start, rest)
        if effective_n_jobs(workers) == 1 or (workers < 0 and len(start) < _BLOCKS_WORTH_WORKERS):
            return map(self.in_block, blocks)
        pool = Parallel(
            workers, return_as="generator", batch_size=1, initializer=_adopt, initargs=(self,)
        )
        return pool(map(delayed(_in_block), blocks))

    def in_block(self, block: str) -> Passage:
        found, words = [], list[str]()
        for sentence in _bounded_sentences(block):
            tokens = tokenize(sentence)
            matches = self.matcher(tokens)
            words += self._with_terms(tokens, matches)
            if meetings := self._meetings(matches):
                found.append((sentence, tokens, meetings))
        # Tagging costs many times what matching does, so only these sentences get it.
        if self.tagger is not None:
            phrase_ends = _tagger(self.tagger)([sentence for sentence, _, _ in found])
            for (sentence, _, meetings), ends in zip(found, phrase_ends, strict=True):
                is_noun = [token.end() in ends for token in TOKEN.finditer(sentence)]
                meetings[:] = [m for m in meetings if all(is_noun[term.stop - 1] for term in m)]
        mentions = [
            self._mention(sentence, tokens, *meeting)
            for sentence, tokens, meetings in found
            for meeting in meetings
        ]
        return Passage(mentions, words)

    def _with_terms(self, tokens: list[str], matches: list[Match]) -> Iterator[str]:
        """The tokens, with each term as one token, in the spelling that the pairs give it."""
        words = tokens.copy()
        for term, start, stop in reversed(matches):
            words[start:stop] = [self.terms[term]] + [""] * (stop - start - 1)
        return filter(None, words)

    def _meetings(self, matches: list[Match]) -> list[tuple[Match, Match]]:
        present = {match.term for match in matches}
        return [
            (above, below)
            for below in matches
            if not (hypernyms := self.hypernyms[below.term]).isdisjoint(present)
            for above in matches
            if above.term in hypernyms
            and above.term != below.term
            and 0 <= max(above.start - below.stop, below.start - above.stop) <= MAX_DISTANCE
        ]

    def _mention(self, sentence: str, tokens: list[str], above: Match, below: Match) -> Mention:
        between = tokens[min(above.stop, below.stop) : max(above.start, below.start)]
        context = list(filter(str.isalnum, between))
        hypernym, hyponym = self.terms[above.term], self.terms[below.term]
        return Mention(hypernym, hyponym, context, above.start < below.start, sentence)


def _bounded_sentences(block: str) -> Iterator[str]:
    for sentence in split_sentences(block):
        if len(sentence) <= MAX_SENTENCE_CHARACTERS:
            yield " ".join(sentence.split())
        else:
            yield from textwrap.wrap(sentence, MAX_SENTENCE_CHARACTERS)


_tagger = cache(NounTagger)
_worker: dict[str, MentionFinder] = {}


def _adopt(finder: MentionFinder) -> None:
    _worker["finder"] = finder


def _in_block(block: str) -> Passage:
    return _worker["finder"].in_block(block)
