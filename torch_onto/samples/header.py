"""Which row of a label file is its header, and the headings of a file that has none."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, pairwise

from ..io.grid import Grid
from ..io.numbers import is_number
from ..io.spelling import fold, heading_words
from ..io.table import MAX_TITLE_LINES, Table, table_with
from .headings import FILE_NAME, MARKS, suggested_role
from .lookup import Lookup

_NUMBERED = re.compile(r"column \d+")


def headed_table(grid: Grid, lookup: Lookup, named: Sequence[str]) -> Table:
    """The table under its header. ``named`` are headings that the user gave."""
    if not grid.rows:
        raise ValueError(f"{grid.path} has no rows.")
    start = _header_row(grid.rows[:MAX_TITLE_LINES], lookup, named)
    if start is None:
        if not all(map(_NUMBERED.fullmatch, named)):
            table_with(grid, named)  # It says which heading is missing.
        rows = list(dropwhile(lambda row: " " in row[0] and not any(row[1:]), grid.rows))
        body = grid.after(len(grid.rows) - len(rows) if rows else 0)  # Without any title.
        header, line = _headings_of(body, lookup), 0
    else:
        header, line, body = grid.rows[start], grid.lines[start], grid.after(start + 1)
    rows, width = body.rows, max(i + 1 for i, heading in enumerate(header) if heading)
    if max(map(len, rows), default=0) > width and suggested_role(header[width - 1]) == "label":
        rows = [_with_overflow(row, width - 1, lookup) for row in rows]
    table = Table.below(Grid(grid.path, [header, *rows], [line, *body.lines]), ragged=True)
    seen = Counter[str]()
    for position, heading in enumerate(header):
        seen[heading] += 1
        numbered = f"{heading} {seen[heading]}" if seen[heading] > 1 else heading
        table.header[position] = numbered if heading else f"column {position + 1}"
    return table


def _header_row(rows: list[list[str]], lookup: Lookup, named: Sequence[str]) -> int | None:
    """The row that reads most like headings, up to the first that holds a label or a number."""
    wanted, scores = set(map(fold, named)), []
    is_wide = any(any(row[1:]) for row in rows)
    for index, (row, below) in enumerate(pairwise([*rows, []])):
        cells = list(filter(None, row))
        if is_wide and len(cells) == 1 and row[0]:  # A title, or a sample without labels.
            continue
        if (wanted and wanted <= set(map(fold, cells))) or _heads_marks(row, below, lookup):
            return index
        words = [c for c in cells if suggested_role(c) not in (None, "split") and not _is_data(c)]
        known = [c for c in cells if is_number(c) or lookup.knows_all(c)]
        score = sum(1 / len(heading_words(word)) for word in words if word not in known)
        if known and not any(len(heading_words(word)) == 1 for word in {*words} - {*known}):
            break
        is_over_numbers = any(map(is_number, below))
        if score or is_over_numbers or not any(map(_is_data, cells[:1])):
            scores.append((score, len(cells), -index))
        if known:
            break
    is_data = len(scores) and not max(scores)[0] and FILE_NAME.fullmatch(rows[-max(scores)[2]][0])
    return -max(scores)[2] if scores and not is_data else None


def _is_data(cell: str) -> bool:
    """Whether it is a file's name, a numbered id or a sentence, and so no heading."""
    return bool(re.search(r"\.\w|\d\d|^[a-z]{1,2}\d$|^[^#](\S* ){5}", cell))


def _heads_marks(row: list[str], below: list[str], lookup: Lookup) -> bool:
    """Whether the labels in this row stand over 0s and 1s."""
    return any(
        cell.casefold() in MARKS and cell[:1].isalnum() and not lookup.knows(cell)
        for heading, cell in zip(row, below, strict=False)
        if not is_number(heading) and heading not in MARKS and lookup.named_by(heading)
        if cell.casefold() not in ("na", "n/a", "nan")
    )


def _with_overflow(row: list[str], last: int, lookup: Lookup) -> list[str]:
    """Further labels may follow in cells that have no heading."""
    is_overflow = any(row[last + 1 :]) and lookup.knows_all(row[last])
    return [*row[:last], "\n".join(filter(None, row[last:]))] if is_overflow else row


def _headings_of(body: Grid, lookup: Lookup) -> list[str]:
    """For columns that are in this order: an id, a start and an end, and labels."""
    width = max(map(len, body.rows))
    columns = [[row[c] for row in body.rows if row[c:] and row[c]] for c in range(width)]
    numeric = [all(map(is_number, cells[:MAX_TITLE_LINES])) for cells in columns]
    known = [any(map(lookup.knows_all, cells[:MAX_TITLE_LINES])) for cells in columns]
    header = [f"column {number + 1}" for number in range(width)]
    first = next((c for c in range(width) if known[c] and not numeric[c]), None)
    if first is None:  # Any numbers may pass for numbered labels, so the usual place decides.
        first = next((c for c in range(1, width) if all(known[c:])), 0 if known[0] else width)
    for c in range(first, width):
        if known[c] or not (numeric[c] or any(" " in cell for cell in columns[c])):
            header[c] = f"label {c + 1 - first}"
    if first in (2, 3) and all(numeric[first - 2 : first]):
        header[first - 2 : first] = ["start", "end"]
    ids = columns[0]
    if first in (1, 3) and header[1:2] != ["column 2"] and not any(" " in cell for cell in ids):
        if first == 1 and len(set(ids)) < len(ids) and not FILE_NAME.fullmatch(ids[0]):
            raise ValueError(
                f"{body.path} has no header, and its first column repeats. Add a first line, "
                'such as "id,label" if rows that start alike are one sample.'
            )
        header[0] = "id"
    return header
