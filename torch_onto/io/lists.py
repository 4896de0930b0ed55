"""Several items in one cell."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from contextlib import suppress

LIST_MARKS = ",;|@"
_LIST_MARK = re.compile(f"([{LIST_MARKS}\n])")
_QUOTED_ITEM = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_MOST_MARKS_IN_ITEM = 6


def split_list(cell: str, is_known: Callable[[str], bool]) -> list[str]:
    """The items of a cell such as "a;b", "a, b" or "['a', 'b']". A known item is never split."""
    if not cell or is_known(cell):
        return [cell] if cell else []
    if cell[0] + cell[-1] in ("[]", "()", "{}"):
        items = _QUOTED_ITEM.findall(cell)
        if items and not _QUOTED_ITEM.sub("", cell[1:-1]).strip(", \n"):
            with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
                return [item for text in items if (item := _unquoted(text))]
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


def _unquoted(text: str) -> str:
    return json.loads(text) if text[0] == '"' else ast.literal_eval(text)
