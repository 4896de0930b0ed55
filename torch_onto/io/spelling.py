"""What stays the same in a name that people type in several ways."""

import re
import unicodedata

_HEADING_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")


def fold(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def loosely(name: str) -> str:
    """What stays the same when a person types a name again."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return " ".join(plain.split()).removesuffix(".")


def heading_words(heading: str) -> set[str]:
    """The words of "Parent ID", "parent_id" or "parentId", in lower case."""
    return set(map(str.lower, _HEADING_WORD.findall(heading)))
