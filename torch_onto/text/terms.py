"""Sentences, words, and the spellings under which a term appears in them."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping
from functools import cache

import numpy as np

# Hyphens and underscores part words as spaces do, so "ice-cream" is "ice cream". Other marks are
# tokens, so that no term matches across a comma.
TOKEN = re.compile(r"[^\W_]+|[^\w\s\-]")

_SENTENCE_END = re.compile(
    r"""(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Dr|St|vs)\.)(?<!\b(?:e\.g|i\.e|Mrs)\.)
        ["')\u201d]*\s+(?=["'(\u201c]?(?![a-z])\w) | \n""",
    re.VERBOSE,
)
_LOWER_CASE_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b(?:e\.g|i\.e)\.)\s+|\n")

_REGULAR = [("", "s"), ("y", "ies"), *((end, f"{end}es") for end in ("s", "x", "z", "h", "o"))]
_IRREGULAR = [
    ending.partition(":")[::2]
    for ending in (
        *("man:men", "child:children", "person:people", "foot:feet", "tooth:teeth", "ox:oxen"),
        *("goose:geese", "mouse:mice", "louse:lice", "lf:lves", "eaf:eaves", "oaf:oaves"),
        *("arf:arves", "oof:ooves", "ief:ieves", "ife:ives", "sis:ses", "ium:ia", "ix:ices"),
        *("tex:tices", "dex:dices", "us:i", "a:ae", "enon:ena", "rion:ria", "genus:genera"),
    )
]
_ENDINGS = [*_REGULAR, *_IRREGULAR]
# Shorter words would give "is" as the plural of "i", and "was" as that of "wa".
_SHORTEST_SINGULAR = 3


def split_sentences(text: str) -> list[str]:
    ends = _LOWER_CASE_SENTENCE_END if text.islower() else _SENTENCE_END
    return [sentence for part in ends.split(text) if (sentence := part.strip())]


def composed(text: str) -> str:
    """With each accent joined to its letter, so that it stays in the word."""
    return unicodedata.normalize("NFC", text)


def tokenize(text: str) -> list[str]:
    """Lower-case words and marks, one for each match of ``TOKEN`` in ``text``."""
    # The dotted capital I is the one letter whose lower case is two characters.
    return TOKEN.findall(text.replace("\u0130", "i").replace("\u2019", "'").lower())


def as_term(name: str) -> str:
    """The spelling under which pairs, triples and embeddings know a name.

    Args:
        name: In any letter case, with hyphens, underscores or spaces.

    Returns:
        Its lower-case tokens, joined by spaces.

    Example:
        >>> as_term("Self-propelled_Vehicle")
        'self propelled vehicle'
    """
    return name if name.isalpha() and name.islower() else " ".join(tokenize(composed(name)))


def term_forms(name: str) -> list[str]:
    term = as_term(name)
    return [term, *singulars(term), *plurals(term)]


def term_ids(names: Iterable[str], ids: Mapping[str, int]) -> np.ndarray:
    """The id of each name's term, singular or plural, or else -1."""
    found = (next((ids[form] for form in term_forms(name) if form in ids), -1) for name in names)
    return np.fromiter(found, np.int64)


def term_key(name: str, vectors: Container[str]) -> str | None:
    """The key of the whole term among word vectors, which join its words with underscores."""
    keys = (form.replace(" ", "_") for form in term_forms(name))
    return next((key for key in keys if key in vectors), None)


def plurals(term: str) -> list[str]:
    """What the plural of an English term may be. Some are not words, and so match nothing."""
    return _inflected(term, to_plural=True)


def singulars(term: str) -> list[str]:
    """What the singular may be, if the term is a plural."""
    if term.endswith(("ss", "ics", "news")):
        return []
    return _inflected(term, to_plural=False)


@cache
def _endings_after(letter: str, to_plural: bool) -> list[tuple[str, str]]:
    """The few changes of ending that may suit a word with this last letter."""
    changes = _ENDINGS if to_plural else [(plural, singular) for singular, plural in _ENDINGS]
    return [(old, new) for old, new in changes if old[-1:] in ("", letter)]


def _inflected(term: str, *, to_plural: bool) -> list[str]:
    head, of, rest = term.partition(" of ")  # "birds of prey"
    word = head.rpartition(" ")[2]
    return [
        f"{head.removesuffix(old)}{new}{of}{rest}"
        for old, new in _endings_after(word[-1:], to_plural)
        if word.endswith(old)
        and (len(word) + min(len(new) - len(old), 0) >= _SHORTEST_SINGULAR or "oxen" in (old, new))
    ]
