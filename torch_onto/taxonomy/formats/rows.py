"""Rows of cells. Where no heading says how to read them, their content must."""

import re
from itertools import chain, compress

from ..._messages import errors_at, quoted
from ...io.grid import Grid
from .codes import code_parts
from .edges import are_is_a, edge_parts
from .headers import trimmed, without_heading
from .parts import Options, Parts
from .paths import path_parts
from .tables import find_table, table_parts

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")


def grid_parts(grid: Grid, options: Options) -> Parts:
    if not grid.rows:
        raise ValueError(f"{grid.path} has no labels.")
    if table := find_table(grid, options):
        if parts := table_parts(table, options):
            return parts
        rows = list(map(trimmed, table.cells.tolist()))
    else:
        rows = without_heading(grid, options)
    with errors_at(grid.path):
        if not rows:
            raise ValueError("There are no labels.")
        if options.format == "codes":
            return _code_parts(rows)
        if max(map(len, rows)) > 2:
            return _numbered_parts(rows, options) or _layout_parts(_labels_only(rows), options)
        return _layout_parts(rows, options)


def _layout_parts(rows: list[list[str]], options: Options) -> Parts:
    widths = set(map(len, rows))
    layout = options.format or _layout(rows, widths)
    if layout == "edges":
        return edge_parts(rows, options.parent)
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
    firsts = {row[0] for row in rows}
    if len(firsts) < len(rows):
        return "levels"
    if any(cell in firsts for row in rows for cell in row[1:] if cell != row[0]):
        return "children"
    if len(widths) == 1 and 2 * _distinct(rows, -1) <= len(rows):
        return "levels"
    widest = max(rows, key=len)
    raise ValueError(
        f"The row {quoted(widest)} may be a parent and its children, or a path. Pass "
        'format="children" or format="levels", or name the columns with levels=.'
    )


def _labels_only(rows: list[list[str]]) -> list[list[str]]:
    """Without a last column of weights or counts, and without a column of relations."""
    if len(set(map(len, rows))) > 1:
        return rows
    if all(_NUMBER.fullmatch(row[-1]) for row in rows) and not any(
        _NUMBER.fullmatch(row[0]) for row in rows
    ):
        rows = [row[:-1] for row in rows]
    for column in (1, 2) if len(rows[0]) == 3 else ():
        if kept := are_is_a([row[column] for row in rows]):
            return [row[:column] + row[column + 1 :] for row in compress(rows, kept)]
    return rows


def _numbered_parts(rows: list[list[str]], options: Options) -> Parts | None:
    """Rows that each start with a number of their own: records, edges or levels."""
    ids, width = [row[0] for row in rows], max(map(len, rows))
    known = set(ids)
    if options.format == "children" or not 1 < len(known) == len(ids):
        return None
    if not all(map(str.isdecimal, ids)):
        return None
    full = [row + [""] * (width - len(row)) for row in rows]
    links = [c for c in (1, 2) if all(row[c] in known or row[c] in ("", "0", "-1") for row in full)]
    if len(links) == 1:
        link, name = links[0], 3 - links[0]
        edges = [(row[link], row[0]) for row in full if row[link] in known]
        return Parts(ids, edges, [row[name] or row[0] for row in full])
    if all(cell.isdecimal() for row in rows for cell in row):
        return None
    if width > 3 or not all(map(all, full)) or options.format == "levels":
        return path_parts([row[1:] for row in rows], options.repeats, ids)
    parent = options.parent - 1 if isinstance(options.parent, int) else None
    return edge_parts([row[1:] for row in rows], parent)


def _code_parts(rows: list[list[str]]) -> Parts:
    """Of the first two columns, that of the codes is the one with more digits."""
    columns = [[row[0] for row in rows], [row[:2][-1] for row in rows]]
    codes, names = sorted(columns, key=lambda cells: -sum(bool(re.search(r"\d", c)) for c in cells))
    return code_parts(codes, names)


def _distinct(rows: list[list[str]], column: int) -> int:
    return len({row[column] for row in rows})
