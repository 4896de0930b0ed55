"""Which row of a label file is its header, and the headings of a file that has none."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import median_low

from ..io.grid import Grid, filled_width
from ..io.numbers import is_number, spreadsheet_numbers
from ..io.spelling import fold
from ..io.table import MAX_TITLE_LINES, Table, table_with
from ..taxonomy.formats.columns import Roles
from .headings import FILE_NAME, MISSING, mark_of, suggested_role
from .lookup import Lookup
from .parsed import Parsed

_NUMBERED = re.compile(r"column \d+")


def headed_table(grid: Grid, lookup: Lookup, named: Sequence[str]) -> Parsed:
    """The table under its header. ``named`` are headings that the user gave."""
    if not grid.rows:
        raise ValueError(f"{grid.path} has no rows.")
    start = _header_row(grid.rows[:MAX_TITLE_LINES], lookup, named)
    if start is None:
        if not all(map(_NUMBERED.fullmatch, named)):
            table_with(grid, named)  # It says which heading is missing.
        body = grid.after(_title_rows(grid.rows))
        header, line = _headings_of(body, lookup), 0
    else:
        header, line, body = grid.rows[start], grid.lines[start], grid.after(start + 1)
    rows, width = body.rows, filled_width(header)
    if max(map(len, rows), default=0) > width and suggested_role(header[width - 1]) == "label":
        rows = [_with_overflow(row, width - 1, lookup) for row in rows]
    table = Table.below(Grid(grid.path, [header, *rows], [line, *body.lines]), ragged=True)
    if min(map(len, rows)) < width:
        _refuse_shifted_labels(body, width, lookup)
    seen = Counter[str]()
    for position, heading in enumerate(header):
        seen[heading] += 1
        numbered = f"{heading} {seen[heading]}" if seen[heading] > 1 else heading
        table.header[position] = numbered if heading else f"column {position + 1}"
    above = [f"line {number}" for number in grid.lines[: len(grid.rows) - len(rows) - bool(line)]]
    layout = "a table" if line else "a table with no header"
    return Parsed(table, layout, left_out=dict.fromkeys(above, "above the table"))


def _title_rows(rows: list[list[str]]) -> int:
    """A lone cell may be a sample without labels, unless it is a phrase or stands above files."""
    are_files = FILE_NAME.fullmatch(rows[-1][0])
    for index, (first, *rest) in enumerate(rows):
        if any(rest) or not (" " in first or are_files) or FILE_NAME.fullmatch(first):
            return index
    return 0


def _header_row(rows: list[list[str]], lookup: Lookup, named: Sequence[str]) -> int | None:
    """The row that reads most like headings, among those above the first samples."""
    widths = list(map(filled_width, rows))
    # A lone cell in a wider table is a title, or a sample without labels.
    filled = [index for index, width in enumerate(widths) if width > 1 or max(widths) == 1]
    for index in filled if named else ():
        if set(map(fold, named)) <= set(map(fold, rows[index])):
            return index
    candidates: list[tuple[bool, int, int]] = []
    whole_rows, usual = 0, median_low(widths)
    for index in filled:
        row, below = rows[index], rows[index + 1 :]
        if _heads_marks(row, below, lookup):
            return index
        values = [cell for cell in row if is_number(cell) or lookup.knows_all(cell)]
        # A class may be called "Video", but then other rows have it too.
        classes = {
            a for own in below if own != row for a, b in zip(row, own, strict=False) if a == b
        }
        has_word = any(map(is_heading_word, set(row).difference(values, classes)))
        has_word = has_word or (not values and len(Roles.of(row[:1000]).levels) > 1)
        if not (values and candidates) and (
            has_word or _heads_numbers(row, below) or not (values or _starts_a_sample(row, below))
        ):
            candidates.append((has_word, widths[index], -index))
        whole_rows += widths[index] >= usual and not row[0].startswith("#")
        if whole_rows == 2 or (whole_rows and values):
            break
    return -max(candidates)[2] if candidates else None


def is_heading_word(cell: str) -> bool:
    is_word = re.fullmatch(r"(# ?)?[a-zA-Z]+( ?\d)?", cell)
    return bool(is_word) and suggested_role(cell) not in (None, "split")


def _starts_a_sample(row: list[str], below: list[list[str]]) -> bool:
    """Whether the row starts with a file's name, a sentence, or an id like the next row's."""
    shapes = [re.sub(r"\d+", "0", own[0]) for own in [row, *below[:1]]]
    is_numbered = "0" in shapes[0] and shapes[0] == shapes[-1]
    return is_numbered or bool(FILE_NAME.fullmatch(row[0])) or row[0].count(" ") >= 3


def _heads_numbers(row: list[str], below: list[list[str]]) -> bool:
    return (len(below) > 1 and not any(map(is_number, row))) and any(
        cell.casefold() not in MISSING and all(own[c:] and is_number(own[c]) for own in below)
        for c, cell in enumerate(row)
    )


def _heads_marks(row: list[str], below: list[list[str]], lookup: Lookup) -> bool:
    """Whether labels in this row stand over 0s and 1s, or crosses."""
    for c, heading in enumerate(row):
        if not is_number(heading) and mark_of(heading) is None and lookup.named_by(heading):
            marks = {mark_of(own[c]) for own in below if own[c:]}
            if 1 in marks and None not in marks:
                return True
    return False


def _refuse_shifted_labels(body: Grid, width: int, lookup: Lookup) -> None:
    """A row may stop early, but not with a label left of where whole rows have theirs."""
    whole = list(islice((row for row in body.rows if len(row) >= width), MAX_TITLE_LINES))
    known = {c for row in whole for c in range(width) if lookup.knows_all(row[c])}
    for index, row in enumerate(body.rows):
        is_short = len(row) <= min(known, default=0)
        if is_short and not is_number(row[-1]) and lookup.knows_all(row[-1]):
            raise ValueError(
                f'{body.place(index)}: the label "{row[-1]}" is in cell {len(row)} of {width}. '
                "Add the missing cells, or put quotes around a cell of several lines."
            )


def _with_overflow(row: list[str], last: int, lookup: Lookup) -> list[str]:
    """Further labels may follow in cells that have no heading."""
    is_overflow = any(row[last + 1 :]) and lookup.knows_all(row[last])
    return [*row[:last], "\n".join(filter(None, row[last:]))] if is_overflow else row


def _headings_of(body: Grid, lookup: Lookup) -> list[str]:
    """For columns that are in this order: an id, a start and an end, and labels."""
    width = max(map(len, body.rows))
    columns = [[row[c] for row in body.rows if row[c:] and row[c]] for c in range(width)]
    tops = [cells[:MAX_TITLE_LINES] for cells in columns]
    numeric = [2 * sum(map(is_number, cells)) >= len(cells) for cells in tops]
    known = [any(map(lookup.knows_all, cells)) for cells in tops]
    header = [f"column {number + 1}" for number in range(width)]
    first = next((c for c in range(width) if known[c] and not numeric[c]), None)
    if first is None:  # Any numbers may pass for numbered labels, so the usual place decides.
        last = max((c for c in range(width) if known[c] or numeric[c]), default=0) + 1
        first = next((c for c in range(1, last) if all(known[c:last])), 0 if known[0] else width)
    for c in range(first, width):  # A mistyped label may be alone in a column that few rows reach.
        if known[c] or (not numeric[c] and len(columns[c]) < max(len(body.rows), 2)):
            header[c] = f"label {c + 1 - first}"
    if first in (2, 3) and all(numeric[first - 2 : first]):
        pairs = (row[first - 2 : first] for row in body.rows[:MAX_TITLE_LINES] if row[first - 1 :])
        times = spreadsheet_numbers([cell.replace(",", ".") for pair in pairs for cell in pair])
        if 10 * sum(times[::2] > times[1::2]) < len(times) / 2:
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
