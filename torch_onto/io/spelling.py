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


def loosely_each(names: list[str]) -> list[str]:
    """Ids are often in that form already, which one look at them all can tell."""
    joined = "|".join(["", *names, ""])
    is_loose = loosely(joined) == joined and not any(map(joined.__contains__, (".|", " |", "| ")))
    return names if is_loose else list(map(loosely, names))


def heading_phrase(heading: str) -> str:
    """Gives "parent id" for "Parent ID", "parent_id" and "parentId"."""
    return " ".join(_HEADING_WORD.findall(heading)).lower()


def heading_words(heading: str) -> set[str]:
    return set(heading_phrase(heading).split())


def heading_stem(heading: str) -> str:
    """What "Tag 1" and "tag_2" share."""
    return re.sub(r"\d", "", fold(heading))
