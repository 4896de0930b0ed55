"""Telling a title or a header from data, when none of its words is known."""

import re
import warnings
from collections import Counter
from itertools import chain, takewhile
from operator import itemgetter

from ..._messages import quoted
from ...io.grid import Grid
from ...io.spelling import fold
from .parts import Options

_CODE = re.compile(r"\S*\d\S*")
_PLAIN_HEADINGS = {"source", "target", "from", "to", "src", "dst", "weight", "subject", "object"}


def without_heading(grid: Grid, options: Options) -> list[list[str]]:
    """The rows under any title and any header whose words are not known."""
    rows = [row if row[-1] else trimmed(row) for row in grid.rows]
    width = max(map(len, rows))
    if options.header is False or width == 1 or not all(map(itemgetter(0), rows[1:])):
        return rows[bool(options.header) :]
    start = next(index for index, row in enumerate(rows) if len(row) > 1)
    # Titles and headers share no cell with the data.
    apart = list(takewhile(lambda index: _is_apart(index, rows), range(min(len(rows) - 1, 8))))
    header = next((i for i in reversed(apart) if _stands_out(rows[i], rows[i + 1 :])), None)
    if header is not None or options.header:
        header = start if header is None else header
        return [row for row in rows[header:] if row != rows[header]]
    if start in apart and _may_be_header(rows[start], rows[start + 1 :], options):
        doubt = f"{grid.place(start)}: {quoted(rows[start])} may be a header or labels."
        counts = Counter(chain.from_iterable(rows))
        if sum(all(counts[cell] == 1 for cell in row) for row in rows) < 2:
            raise ValueError(f"{doubt} Pass header=True or header=False.")
        warnings.warn(f"{doubt} Like other rows, it is read as labels. See header=.", stacklevel=2)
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
    return (
        len(first) == max(map(len, rest))
        and options.parent is None
        and options.format not in ("children", "codes")
        and all(_style(cell) != "code" for cell in first)
    )


def _style(cell: str) -> str:
    return "code" if _CODE.fullmatch(cell) else "lower" if cell.islower() else "capital"


def trimmed(row: list[str]) -> list[str]:
    return row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]
