"""Telling a header, and any title above it, from the data."""

import re
from itertools import compress, takewhile, zip_longest

from ..._messages import option, quoted
from ...io.grid import Grid, filled_width
from ...io.spelling import fold
from ...io.table import MAX_TITLE_LINES, Table, table_with
from .codes import CODE
from .columns import Roles
from .parts import Reading

LIST_HEADING = re.compile(r"(path|name|label|code)s?|categor(y|ies)")
_PLAIN_HEADINGS = {"source", "target", "from", "to", "src", "dst", "weight", "subject", "object"}


def known_table(grid: Grid, reading: Reading) -> Table | None:
    """The table under the first row whose cells are headings that we know, if there is one."""
    named = [reading.parent, reading.id, reading.name, *(reading.levels or ())]
    if chosen := [heading for heading in named if isinstance(heading, str)]:
        return table_with(grid, chosen, ragged=True)
    for start, row in enumerate(grid.rows[:MAX_TITLE_LINES] if reading.header is not False else ()):
        width = sum(map(bool, row))
        # Below data, a row such as "parent, child" is just two labels.
        if sum(sum(map(bool, above)) >= width > 1 for above in grid.rows[:start]) > 1:
            break
        roles = Roles.of(row[:1000])
        is_linking = width > 1 and (roles.parents or roles.children or roles.paths)
        if len(roles.headings) > 1 or (is_linking and _is_apart(row, grid.rows)):
            return Table.below(grid.after(start), ragged=True)
    return None


def split_header(grid: Grid, reading: Reading) -> tuple[list[str], Grid]:
    """A header whose words we do not know, or none, and the rows of data below it."""
    rows = [row if row[-1] else row[: filled_width(row)] for row in grid.rows]
    header, start = _header(rows, grid, reading)
    reading.leave_out((row[0] for row in rows[: start - bool(header)]), "a title")
    kept = [index >= start and row != header for index, row in enumerate(rows)]
    return header, Grid(grid.path, list(compress(rows, kept)), list(compress(grid.lines, kept)))


def _header(rows: list[list[str]], grid: Grid, reading: Reading) -> tuple[list[str], int]:
    width = max(map(len, rows))
    if width == 1 and reading.header is None:
        return (rows[0], 1) if LIST_HEADING.fullmatch(fold(rows[0][0])) else ([], 0)
    if reading.header is False or width == 1 or not all(row[0] for row in rows[1:]):
        return (rows[0], 1) if reading.header else ([], 0)
    start = next(index for index, row in enumerate(rows) if len(row) > 1)
    apart = len(list(takewhile(lambda row: _is_apart(row, rows), rows[: min(len(rows) - 1, 8)])))
    for index in reversed(range(apart)):
        if _stands_out(rows[index], rows[index + 1 :]):
            return rows[index], index + 1
    if reading.header:
        return rows[start], start + 1
    is_settled = reading.parent is not None or reading.format in ("children", "codes")
    is_plain = len(rows[start]) == width and not any(map(CODE.fullmatch, rows[start]))
    if start < apart and is_plain and not is_settled:
        raise ValueError(
            f"{grid.place(start)}: {quoted(rows[start])} may be a header or labels. Pass "
            f"{option('header', True)} or {option('header', False)}."
        )
    if start == 1 and apart:
        keep = option("header", False)
        reading.warn(f'"{rows[0][0]}" is read as a title. If it is a label, pass {keep}.')
        return [], 1
    return [], 0


def _is_apart(row: list[str], rows: list[list[str]]) -> bool:
    """Titles and headers share no cell with the data."""
    cells = set(filter(None, row))
    return all(cells.isdisjoint(other) or other == row for other in rows)


def _stands_out(first: list[str], rest: list[list[str]]) -> bool:
    """Whether its words, or the way that it spells a column, mark it as a header."""
    if len(first) < max(map(len, rest)):
        return False
    below = zip_longest(*rest[:1000], fillvalue="")
    styles = [set(map(_style, filter(None, column))) for column in below]
    columns = zip(map(_style, first), styles, strict=False)
    differing = [style for own, style in columns if len(style) == 1 and own not in style]
    is_spelled_apart = len(rest) > 2 and (len(differing) == len(first) or {"code"} in differing)
    return is_spelled_apart or set(map(fold, first)) <= _PLAIN_HEADINGS


def _style(cell: str) -> str:
    return "code" if CODE.fullmatch(cell) else "lower" if cell.islower() else "capital"
