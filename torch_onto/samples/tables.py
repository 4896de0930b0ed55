"""A label file as a table with a header, whether it has one or not."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np

from ..io import StrPath, read_text
from ..io.files import content_suffix
from ..io.grid import WORKBOOKS, Grid, read_grid
from ..io.json_tree import read_json
from ..io.spelling import fold
from ..io.table import MAX_TITLE_LINES, Table, table_with
from .headings import MARKS, ROLES, by_role, is_number, label_of, role_of
from .lookup import Lookup


def read_label_table(
    path: StrPath, lookup: Lookup, chosen: Sequence[str], sheet: str | None
) -> Table:
    """``chosen`` are headings that the user named."""
    if content_suffix(path) in (".json", ".jsonl", ".ndjson"):
        records = read_json(path)
        if isinstance(records, dict):
            records = [
                {"id": key, **(own if isinstance(own, dict) else {"labels": own})}
                for key, own in records.items()
            ]
        if not (
            isinstance(records, list) and records and all(isinstance(r, dict) for r in records)
        ):
            raise ValueError(f"{path} must hold a list of records, or each id's labels.")
        return Table.of_records(path, records)
    grid = read_grid(path, sheet=sheet)
    if content_suffix(path) not in WORKBOOKS and _is_parted_by_spaces(grid, lookup):
        grid = Grid.of(path, (line.split(None, 1) for line in read_text(path).split("\n")))
    table = _below_header(grid, lookup, chosen)
    return table if chosen else _row_for_each_annotator(table, lookup)


def _is_parted_by_spaces(grid: Grid, lookup: Lookup) -> bool:
    firsts = [row[0] for row in grid.rows[:MAX_TITLE_LINES]]
    parted = (
        lookup.knows_all(cell.partition(" ")[2].strip()) and not lookup.knows_all(cell)
        for cell in firsts
    )
    return 2 * sum(parted) > len(firsts)


def _row_for_each_annotator(table: Table, lookup: Lookup) -> Table:
    """Columns such as "annotator 1" that hold labels become rows. A blank there is no vote."""
    own = [
        h for h in by_role(table.header)["annotator"] if any(map(lookup.knows_all, table.column(h)))
    ]
    if len(own) < 2:
        return table
    votes = table.columns(own)
    rows, columns = np.nonzero((votes != "") | (votes == "").all(1, keepdims=True))
    kept = [i for i, heading in enumerate(table.header) if heading not in own]
    cells = np.column_stack(
        [table.cells[rows][:, kept], np.array(own, object)[columns], votes[rows, columns]]
    )
    header = [*(table.header[i] for i in kept), "annotator", "label"]
    return replace(table, header=header, cells=cells, lines=np.take(table.lines, rows).tolist())


def _below_header(grid: Grid, lookup: Lookup, chosen: Sequence[str]) -> Table:
    """Under the last row that reads as a header before the first that reads as data."""
    if not grid.rows:
        raise ValueError(f"{grid.path} has no rows.")
    if chosen:
        return table_with(grid, chosen, ragged=True)
    start = None
    for index, (row, below) in enumerate(pairwise([*grid.rows[:MAX_TITLE_LINES], []])):
        if _heads_marks(row, below, lookup):
            return Table.below(grid.after(index), ragged=True)
        if any(lookup.knows_all(cell) or is_number(cell) for cell in row if not role_of(cell)):
            break
        if any(map(role_of, row)) or (start is None and len(row) == len(below) > 1):
            start = index
    if start is not None and any(map(role_of, grid.rows[start])):
        return Table.below(grid.after(start), ragged=True)
    return _unheaded(grid, start)


def _heads_marks(row: list[str], below: list[str], lookup: Lookup) -> bool:
    """Whether the labels in this row are headings: over 0s and 1s, or beside "file"."""
    columns = [i for i, cell in enumerate(row) if label_of(cell, lookup) and cell not in MARKS]
    marks = (cell for cell in (below[i] for i in columns if i < len(below)) if cell)
    beside_id = fold(row[0]) in " ".join(ROLES.values()).split() and not lookup.knows(row[0])
    return bool(columns) and (beside_id or any(cell.casefold() in MARKS for cell in marks))


def _unheaded(grid: Grid, start: int | None) -> Table:
    """A sample's id, perhaps a start and an end, and then its labels."""
    if start is not None:
        # Without a known heading, only a file name's suffix tells a sample from a header.
        first, second = grid.rows[start][0], grid.rows[start + 1][0]
        if not re.search(r"[\d.]", first) and re.search(r"[\d.]", second):
            return Table.below(grid.after(start), ragged=True)
    # A lone cell is a title if it has several words, and otherwise a sample without labels.
    titles = takewhile(lambda row: " " in row[0] and not any(row[1:]), grid.rows)
    body = grid.after(len(list(titles)) if any(any(row[1:]) for row in grid.rows) else 0)
    width = max(map(len, body.rows))
    numbers = [all(is_number(row[c]) for row in body.rows if row[c:]) for c in range(min(width, 3))]
    if width > 3 and numbers[1] and numbers[2]:
        header = ["id", "start", "end"]
    else:
        header = ["start", "end"] if numbers == [True, True, False] else ["id"][: width - 1]
    header += [f"label {number}" for number in range(1, width - len(header) + 1)]
    return Table.below(Grid(grid.path, [header, *body.rows], [0, *body.lines]), ragged=True)
