"""Phrases that error messages share."""

import difflib
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

speaking_flags: ContextVar[bool] = ContextVar("speaking_flags", default=False)
"""True while the command runs, so that messages name its flags in place of keywords."""


def option(name: str, value: object = None) -> str:
    """An option as its user would type it: a keyword in Python, or a flag of the command.

    Example:
        >>> option("multi_parent", "any"), option("id")
        ('multi_parent="any"', 'id=')
    """
    if not speaking_flags.get():
        shown = f'"{value}"' if isinstance(value, str) else value
        return f"{name}={'' if value is None else shown}"
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag}" if value is None else f"--{flag} {shlex.quote(str(value))}"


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
