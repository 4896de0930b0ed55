"""Several items in one cell."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

LIST_MARKS = ",;|@"
_LIST_MARK = re.compile(f"([{LIST_MARKS}\n])")
# NumPy prints an array of strings without commas.
_ADJACENT = re.compile(r"""("(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?)(?:\s*,)?""")
_LABEL_FIELD = re.compile("choices|taxonomy|[a-z]*labels")
_MOST_MARKS_IN_ITEM = 6


def split_list(cell: str, is_known: Callable[[str], bool] = lambda _: False) -> list[str]:
    """The items of a cell such as "a;b", "a, b" or "['a', 'b']". A known item is never split."""
    if not cell or is_known(cell):
        return [cell] if cell else []
    if cell[0] + cell[-1] in ("[]", "()", "{}"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(filter(None, _leaves(_literal(cell))))
        cell = cell[1:-1].strip()
    pieces = _LIST_MARK.split(cell)
    items, start = [], 0
    while start < len(pieces):
        # Pieces alternate with marks. The longest known run of them is one item.
        stops = range(min(len(pieces), start + 2 * _MOST_MARKS_IN_ITEM + 1), start, -2)
        stop = next((n for n in stops if is_known("".join(pieces[start:n]).strip())), start + 1)
        item, start = "".join(pieces[start:stop]).strip(), stop + 1
        words = item.split()
        items += words if not is_known(item) and all(map(is_known, words)) else [item]
    return items


def lists_in(cell: str) -> list[list[str]]:
    """The lists in a cell such as ``[["a", "b"], ["c"]]``. Any other cell has none."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if re.match(r"\[\s*\[", cell):
            return list(map(_leaves, _literal(cell)))
    return []


def _literal(cell: str) -> Any:
    with suppress(ValueError):
        return json.loads(cell, parse_int=str, parse_float=str)
    with warnings.catch_warnings(action="ignore"):  # About escapes that Python does not know.
        return ast.literal_eval(_ADJACENT.sub(r"\1,", cell))


def _leaves(value: Any) -> list[str]:
    """The strings in nested lists, and in the fields where Label Studio puts labels."""
    if isinstance(value, dict):
        value = [own for key, own in value.items() if _LABEL_FIELD.fullmatch(key)] or None
    if isinstance(value, list | tuple | set):
        return [leaf for own in value for leaf in _leaves(own)]
    if not isinstance(value, str):
        raise TypeError(value)
    return [value]
