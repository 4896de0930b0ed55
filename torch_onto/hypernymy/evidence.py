"""What a corpus says about each pair of some terms."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import scipy.sparse as sp

from .._messages import quoted
from ..text.extraction import Mention, MentionFinder, Texts
from ..text.pairs import label_term
from ..text.tagging import DEFAULT_TAGGER

MAX_SENTENCES = 3

# The words between two terms that state is-a, after Hearst (1992).
_AFTER_HYPERNYM = re.compile(
    r"(\w+ )?(such as|including|includes?|like|especially|e g|for example|called|known as)"
    r"( \w+){0,6}"
)
_AFTER_HYPONYM = re.compile(
    r"(\w+ ){0,4}(is|are|was|were)( an?| the| one of| any)( \w+){0,5}|(is|are)( \w+){0,3}"
    r"|(\w+ ){0,4}(and|or) other( \w+)?|an? (\w+ )?(kind|type|form|sort|variety|branch) of"
)


class Evidence:
    """One pass over ``texts`` for every sentence in which two of ``names`` meet as noun phrases.

    Pass it in place of the texts to ask several questions without reading them again.

    Args:
        texts: Files or folders of English text, or None for no evidence.
        names: The labels' names and the new terms.
        tagger: As for :func:`~torch_onto.text.extract_triples`.
        workers: As for :func:`~torch_onto.text.extract_triples`.
        progress: Show a progress bar.
    """

    def __init__(
        self,
        texts: Texts | None,
        names: Iterable[str],
        *,
        tagger: str | None = DEFAULT_TAGGER,
        workers: int = -1,
        progress: bool = True,
    ) -> None:
        terms = {name: label_term(name) for name in names}
        self.ids = {term: row for row, term in enumerate(dict.fromkeys(terms.values()))}
        self._rows = {name: self.ids[term] for name, term in terms.items()}
        meetings: Counter[tuple[int, int]] = Counter()
        statements: Counter[tuple[int, int]] = Counter()
        self._sentences: dict[tuple[int, int], list[tuple[bool, int, str]]] = {}
        finder = MentionFinder(list(self.ids), [set(self.ids.values())] * len(self.ids), tagger)
        passages = () if texts is None else finder.scan(texts, workers=workers, progress=progress)
        for mention in chain.from_iterable(passage.mentions for passage in passages):
            pair, is_statement = (
                (self.ids[mention.hyponym], self.ids[mention.hypernym]),
                _states_is_a(mention),
            )
            meetings[pair] += 1
            statements[pair] += is_statement
            kept = self._sentences.setdefault(pair, [])
            if all(sentence != mention.sentence for *_, sentence in kept):
                kept.append((not is_statement, len(mention.context), mention.sentence))
                kept[:] = sorted(kept)[:MAX_SENTENCES]
        #: ``[hyponym, hypernym]``: how often they meet, and how often with words that state is-a.
        self.meetings, self.statements = (self._matrix(c) for c in (meetings, statements))

    def rows(self, names: Sequence[str]) -> np.ndarray:
        """The row, and column, of each of ``names`` in ``meetings`` and ``statements``."""
        if missing := [name for name in names if name not in self._rows]:
            raise ValueError(f"The evidence was gathered without {quoted(missing)}. Include them.")
        return np.array([self._rows[name] for name in names], dtype=int)

    def sentences(self, hypernym: str, hyponym: str) -> list[str]:
        """Up to three in which ``hypernym`` and ``hyponym`` meet, those that state is-a first."""
        below, above = self.rows([hyponym, hypernym]).tolist()
        return [sentence for *_, sentence in self._sentences.get((below, above), [])]

    def _matrix(self, counts: Counter[tuple[int, int]]) -> sp.csr_array:
        ends = np.array(list(counts), dtype=int).reshape(-1, 2).T
        values = np.array(list(counts.values()), dtype=np.float32)
        return sp.csr_array((values, tuple(ends)), shape=(len(self.ids),) * 2)


def _states_is_a(mention: Mention) -> bool:
    pattern = _AFTER_HYPERNYM if mention.hypernym_first else _AFTER_HYPONYM
    return bool(pattern.fullmatch(" ".join(mention.context)))
