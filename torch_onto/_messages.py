"""Phrases that error messages share."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


def quoted(values: Iterable[object], *, most: int = 8) -> str:
    """List the first few values, and count the rest."""
    texts = [f'"{value}"' for value in values]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(value: object, choices: Iterable[str]) -> str:
    """Ask whether the nearest choice was meant, if one is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(value).casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""


def repeated(values: Iterable[str]) -> list[str]:
    """The values that occur more than once."""
    return [value for value, count in Counter(values).items() if count > 1]


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Start the message of any ``ValueError`` in the block with where the fault is."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
