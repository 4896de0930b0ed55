"""Rows of cells. Where no heading says how to read them, their content must."""

import re
import warnings
from collections import Counter
from itertools import chain, takewhile

from ..._messages import errors_at, quoted
from ...io.grid import Grid
from ...io.table import fold
from .codes import code_parts
from .parts import Options, Parts
from .paths import path_parts
from .tables import find_table, table_parts

_PLAIN_HEADINGS = {"source", "target", "from", "to", "src", "dst"}


def grid_parts(grid: Grid, options: Options) -> Parts:
    if not grid.rows:
        raise ValueError(f"{grid.path} has no labels.")
    if table := find_table(grid, options):
        if parts := table_parts(table, options):
            return parts
        rows = [_trimmed(row) for row in table.cells.tolist()]
    else:
        rows = _without_heading(grid, options)
    with errors_at(grid.path):
        return row_parts(rows, options)


def row_parts(rows: list[list[str]], options: Options) -> Parts:
    """Read rows that have no header and no empty cells at their ends."""
    if not rows:
        raise ValueError("There are no labels.")
    widths = set(map(len, rows))
    if options.format == "codes":
        return code_parts([row[0] for row in rows], [row[:2][-1] for row in rows])
    if max(widths) == 3 and (parts := _numbered_parts(rows, options)):
        return parts
    layout = options.format or _layout(rows, widths)
    if layout == "edges":
        return _edge_parts(rows, options.parent)
    if layout == "children":
        edges = [(row[0], child) for row in rows for child in row[1:] if child]
        return Parts([label for label in dict.fromkeys(chain(*rows)) if label], edges)
    if len(widths) == 1 and all(map(all, rows)) and _distinct(rows, 0) > _distinct(rows, -1):
        rows = [row[::-1] for row in rows]  # The finest level comes first.
    return path_parts(rows, options.repeats)


def _layout(rows: list[list[str]], widths: set[int]) -> str:
    if max(widths) == 1 or not all(row[0] for row in rows):
        return "levels"
    if max(widths) == 2:
        return "edges"
    rows = [list(row) for row in dict.fromkeys(map(tuple, rows))]
    firsts = Counter(row[0] for row in rows)
    if len(firsts) == len(rows) and any(
        cell in firsts for row in rows for cell in row[1:] if cell != row[0]
    ):
        return "children"
    if len(firsts) < len(rows) or (len(widths) == 1 and 2 * _distinct(rows, -1) <= len(rows)):
        return "levels"
    widest = max(rows, key=len)
    raise ValueError(
        f"The row {quoted(widest)} may be a parent and its children, or a path. Pass "
        'format="children" or format="levels".'
    )


def _edge_parts(rows: list[list[str]], parent: str | int | None) -> Parts:
    edges = [row for row in rows if len(row) > 1]
    if wide := next((row for row in edges if len(row) > 2), None):
        raise ValueError(f"An edge is two labels, but one row is {quoted(wide)}.")
    if parent not in (None, 0, 1):
        raise ValueError(f"An edge list has the columns 0 and 1, but parent is {parent!r}.")
    if (_parent_column(edges) if parent is None else parent) == 1:
        rows, edges = [row[::-1] for row in rows], [row[::-1] for row in edges]
    return Parts(list(dict.fromkeys(chain.from_iterable(rows))), edges)


def _parent_column(edges: list[list[str]]) -> int:
    """The one that gives far fewer roots, or else the only one that gives a forest."""
    left, right = ({edge[side] for edge in edges} for side in (0, 1))
    roots = [len(left - right), len(right - left)]
    if min(roots) == 0 or max(roots) >= 2 * min(roots):  # No root means a cycle, reported later.
        return int(roots[1] < roots[0])
    count = len(set(map(tuple, edges)))
    if (len(right) == count) != (len(left) == count):
        return int(len(left) == count)
    raise ValueError(
        f"Either column may be the parent, as in {quoted(edges[0])}. Pass parent=0 if it is the "
        'first or parent=1 if the second, or format="codes" if these are codes and their names.'
    )


def _numbered_parts(rows: list[list[str]], options: Options) -> Parts | None:
    """Rows that start with a number of their own: records, or else numbered edges."""
    ids = {row[0] for row in rows}
    if options.format not in (None, "edges") or len(ids) < len(rows) or len(rows) < 2:
        return None
    if not all(map(str.isdecimal, ids)):
        return None
    full = [(row + [""] * 2)[:3] for row in rows]
    is_link = [all(row[c] in ids or row[c] in ("", "0", "-1") for row in full) for c in (1, 2)]
    if is_link[0] != is_link[1]:
        link, name = (1, 2) if is_link[0] else (2, 1)
        edges = [(row[link], row[0]) for row in full if row[link] in ids]
        return Parts([row[0] for row in full], edges, [row[name] or row[0] for row in full])
    if any(cell.isdecimal() for row in rows for cell in row[1:]) or not all(map(all, full)):
        return None
    parent = options.parent - 1 if isinstance(options.parent, int) else None
    return _edge_parts([row[1:] for row in rows], parent)


def _without_heading(grid: Grid, options: Options) -> list[list[str]]:
    """The rows under any title and any header whose words are not known."""
    rows = [row if row[-1] else _trimmed(row) for row in grid.rows]
    width = max(map(len, rows))
    if options.header is False or width == 1 or not all(row[0] for row in rows[1:]):
        return rows[bool(options.header) :]
    start = next(index for index, row in enumerate(rows) if len(row) > 1)
    # Titles and headers share no cell with the data.
    apart = list(takewhile(lambda index: _is_apart(index, rows), range(min(len(rows) - 1, 8))))
    header = next((i for i in reversed(apart) if _stands_out(rows[i], rows[i + 1 :])), None)
    if header is not None or options.header:
        header = start if header is None else header
        return [row for row in rows[header:] if row != rows[header]]
    if start in apart and _may_be_header(rows[start], rows[start + 1 :], options):
        raise ValueError(
            f"{grid.place(start)}: {quoted(rows[start])} may be a header or labels. Pass "
            "header=True or header=False."
        )
    if start == 1 and apart:
        warnings.warn(
            f'{grid.place(0)}: "{rows[0][0]}" is read as a title. If it is a label, pass '
            "header=False.",
            stacklevel=2,
        )
        return rows[1:]
    return rows


def _is_apart(index: int, rows: list[list[str]]) -> bool:
    cells = set(rows[index])
    return all(cells.isdisjoint(row) or row == rows[index] for row in rows)


def _stands_out(first: list[str], rest: list[list[str]]) -> bool:
    """Whether its words, or the way that it spells a column, mark it as a header."""
    if len(first) < max(map(len, rest)):
        return False
    if set(map(fold, first)) <= _PLAIN_HEADINGS:
        return True
    styles = [{_style(row[c]) for row in rest[:1000] if len(row) > c} for c in range(len(first))]
    columns = zip(map(_style, first), styles, strict=True)
    differs = [(own, *below) for own, below in columns if len(below) == 1 and own not in below]
    return len(rest) > 2 and (len(differs) == len(first) or any(d[1] == "code" for d in differs))


def _may_be_header(first: list[str], rest: list[list[str]], options: Options) -> bool:
    """A header is as wide as its table. Among codes or other lone rows, this row is one more."""
    counts = Counter(chain.from_iterable(rest))
    return not (
        len(first) != max(map(len, rest))
        or options.parent is not None
        or options.format in ("children", "codes")
        or any(_style(cell) == "code" for cell in first)
        or any(all(counts[cell] == 1 for cell in row) for row in rest)
    )


def _style(cell: str) -> str:
    return "code" if re.fullmatch(r"\S*\d\S*", cell) else "lower" if cell.islower() else "capital"


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]


def _distinct(rows: list[list[str]], column: int) -> int:
    return len({row[column] for row in rows})
