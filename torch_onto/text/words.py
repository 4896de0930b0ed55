"""The words in a label's name."""

import re

import wordfreq

# "1-1_", "2.3 " and "11: ", but not the number in "3d printer" or "4-wheel drive".
_NUMBERING = re.compile(r"^(\d+([-.](\d+|X))+[\s_.:)]+|\d+\s*[_.:)][\s_]*)(?=[^\W\d])")
# Identifiers of WordNet, OBO and Freebase, and short codes such as "C151" or "31-33".
_CODE = re.compile(r"(?<![^\W_])(?:[A-Za-z]{0,12}[:_]?\d{5,}|/[mgt]/\w+)(?![^\W_])")
_ONLY_CODE = re.compile(r"[A-Z]?\d[\d.\-]*")


def label_words(name: str, *, language: str = "en") -> list[str]:
    """Split a name into lower-case words, without its codes.

    Example:
        >>> label_words("1-1_small-sounding-engine"), label_words("PottedPlant")
        (['small', 'sounding', 'engine'], ['potted', 'plant'])
    """
    return wordfreq.tokenize(label_phrase(name), language)


def label_phrases(names: list[str]) -> list[str]:
    """Each name's phrase. Among names that are mostly codes, "CCAT" is one too."""
    phrases = list(map(label_phrase, names))
    if 2 * phrases.count("") < len(phrases):
        return phrases
    return ["" if phrase.isupper() and phrase.isalpha() else phrase for phrase in phrases]


def label_phrase(name: str) -> str:
    """A name as running text: no codes, and spaces for underscores and changes of case."""
    text = _CODE.sub(" ", _NUMBERING.sub("", name.strip()))
    if _ONLY_CODE.fullmatch(text):
        return ""
    spaced = "".join(f" {c}" if _starts_word(text, i) else c for i, c in enumerate(text))
    return " ".join(re.sub(r"[_\-]", " ", spaced).split())


def _starts_word(text: str, index: int) -> bool:
    if index == 0 or not text[index].isupper():
        return False
    # "Plant" in "PottedPlant", and "Player" in "DVDPlayer" but not "Ds" in "DVDs".
    following = text[index + 1 : index + 3]
    ends_acronym = text[index - 1].isupper() and following.isalpha() and len(following) == 2
    return text[index - 1].islower() or (ends_acronym and following.islower())
