"""Which row of a label file is its header, and what each column holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .._messages import errors_at, quoted, suggestion
from ..io.grid import Grid
from ..io.table import MAX_TITLE_LINES, Table, fold, heading_words, table_with
from ..taxonomy.formats.columns import Roles
from .lookup import Lookup

MARKS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "x"], 1),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n"], 0),
    **dict.fromkeys(["-1", "-1.0", "-1,0", "?", "na", "n/a", "nan", ""], -1),
}
# The first role that a heading's words fit is its role.
_ROLES = {
    "annotator": "annotator annotators rater worker labeler labeller coder judge reviewer",
    "start": "start onset begin",
    "end": "end offset stop",
    "label": "label labels class classes tag tags category categories target targets mid mids",
    "value": "confidence present presence",
    "file": "file filename fname filepath path",
    "id": "id ytid key uuid",
    "sample": "sample clip image audio recording item document doc name index",
}
_AFFIXES = re.compile(r"^(?:label|class|tag|is|has)[_:. ]|_presence$", re.IGNORECASE)
_SAMPLED_ROWS = 500


@dataclass(frozen=True)
class Layout:
    """The headings of a table's columns, by what they hold."""

    table: Table
    id: str | None
    lists: list[str]
    """Columns of names, or of lists of them."""
    marks: dict[str, int]
    """Columns of 0 and 1, each with its label's column in the taxonomy."""
    annotator: str | None
    times: list[str]
    value: str | None
    """In a row for each sample and label, 0 here says that the label is absent."""

    @classmethod
    def of(
        cls,
        grid: Grid,
        lookup: Lookup,
        id: str | None,
        label: str | Sequence[str] | None,
        annotator: str | None,
    ) -> "Layout":
        chosen = [label] if isinstance(label, str) else list(label or ())
        table = find_table(grid, lookup, [*filter(None, [id, annotator]), *chosen])
        chosen = list(map(table.heading, chosen))
        id, annotator = (name and table.heading(name) for name in (id, annotator))
        free = [h for h in table.header if h and h not in (id, annotator)]
        marks = _mark_columns(table, chosen or free, lookup)
        free = [heading for heading in free if heading not in marks]
        lists = (
            [h for h in chosen if h not in marks]
            if chosen or marks
            else _lists(table, free, lookup)
        )
        roles = by_role([heading for heading in free if heading not in lists])
        if marks and not chosen:
            _refuse_other_marks(table, [h for h in free if _role(h) in (None, "label")], lookup)
        times = roles["start"][:1] + roles["end"][:1]
        values = [heading for heading in roles["value"] if lists and _holds_marks(table, heading)]
        return cls(
            table,
            id or id_heading(table, [heading for heading in free if heading not in lists]),
            lists,
            marks,
            annotator or next(iter(roles["annotator"]), None),
            times if len(times) == 2 else [],
            next(iter(values), None),
        )


def by_role(headings: Sequence[str]) -> dict[str, list[str]]:
    return {role: [h for h in headings if _role(h) == role] for role in _ROLES}


def id_heading(table: Table, free: Sequence[str]) -> str | None:
    """The column that is named like an id, or else the first, if it holds more than numbers."""
    roles, first = by_role(free), table.header[0]
    named = roles["file"] + roles["id"] + roles["sample"]
    if (
        not named
        and first in [*free, ""]
        and not all(map(_is_number, filter(None, table.cells[:, 0])))
    ):
        return first
    return next(iter(named), None)


def find_table(grid: Grid, lookup: Lookup, chosen: Sequence[str]) -> Table:
    """Under the last row that reads as a header before the first that reads as data."""
    if not grid.rows:
        raise ValueError(f"{grid.path} has no rows.")
    if chosen:
        return table_with(grid, chosen, ragged=True)
    start = None
    for index, (row, below) in enumerate(pairwise([*grid.rows[:MAX_TITLE_LINES], []])):
        if _heads_marks(row, below, lookup):
            return Table.below(grid.after(index), ragged=True)
        if any(lookup.knows_all(cell) or _is_number(cell) for cell in row if not _role(cell)):
            break
        if any(map(_role, row)) or (start is None and len(row) == len(below) > 1):
            start = index
    if start is not None and any(map(_role, grid.rows[start])):
        return Table.below(grid.after(start), ragged=True)
    return _unheaded(grid, start)


def _heads_marks(row: list[str], below: list[str], lookup: Lookup) -> bool:
    """Whether the labels in this row are headings: over 0s and 1s, or beside "file"."""
    columns = [i for i, cell in enumerate(row) if _label_of(cell, lookup) and cell not in MARKS]
    marks = (cell for cell in (below[i] for i in columns if i < len(below)) if cell)
    beside_id = fold(row[0]) in " ".join(_ROLES.values()).split() and not lookup.knows(row[0])
    return bool(columns) and (beside_id or any(cell.casefold() in MARKS for cell in marks))


def _unheaded(grid: Grid, start: int | None) -> Table:
    """A sample's id, perhaps a start and an end, and then its labels."""
    if start is not None:
        # Without a known heading, only a file name's suffix tells a sample from a header.
        first, second = grid.rows[start][0], grid.rows[start + 1][0]
        if not re.search(r"[\d.]", first) and re.search(r"[\d.]", second):
            return Table.below(grid.after(start), ragged=True)
    body = grid.after(next((i for i, row in enumerate(grid.rows) if len(row) > 1), 0))
    width = max(map(len, body.rows))
    has_times = width > 3 and all(_is_number(cell) for row in body.rows for cell in row[1:3])
    header = ["id", "start", "end"] if has_times else ["id"] if width > 1 else []
    header += [f"label {number}" for number in range(1, width - len(header) + 1)]
    return Table.below(Grid(grid.path, [header, *body.rows], [0, *body.lines]), ragged=True)


def _mark_columns(table: Table, headings: Sequence[str], lookup: Lookup) -> dict[str, int]:
    named = {heading: text for heading in headings if (text := _label_of(heading, lookup))}
    if not any(_holds_marks(table, heading) for heading in named):
        return {}
    with errors_at(table.path):
        return {heading: lookup.columns([text])[0] for heading, text in named.items()}


def _refuse_other_marks(table: Table, headings: Sequence[str], lookup: Lookup) -> None:
    for heading in headings:
        if _holds_marks(table, heading) and not set(table.column(heading)) <= {""}:
            hint = suggestion(heading, lookup.labels + lookup.taxonomy.names)
            raise ValueError(
                f'{table.path}, line {table.header_line}: "{heading}" is not in the taxonomy.'
                f"{hint} If it is no label, list the columns that are with label=."
            )


def _lists(table: Table, free: Sequence[str], lookup: Lookup) -> list[str]:
    def mostly_labels(heading: str) -> bool:
        cells = list(filter(None, table.column(heading)))[:_SAMPLED_ROWS]
        return 2 * sum(map(lookup.knows_all, cells)) > len(cells)

    if len(levels := Roles.of(free).levels) > 1:
        return levels
    named = by_role(free)["label"]
    if len({re.sub(r"\d", "", fold(heading)) for heading in named}) == 1:
        return named
    found = list(filter(mostly_labels, named or [h for h in free if not _role(h)])) or named[:1]
    if not found:
        raise ValueError(
            f"{table.path}: none of the columns {quoted(table.header)} holds labels of the "
            "taxonomy. Name the right one with label=."
        )
    for other in found[1:]:  # An id and a name for the same label are no conflict.
        pairs = set(zip(table.column(found[0]), table.column(other), strict=True))
        if any(lookup.meanings(a) != lookup.meanings(b) for a, b in pairs):
            raise ValueError(
                f"{table.path}: the columns {quoted(found)} hold different labels. Choose one "
                "with label=, or list several to join them."
            )
    return found[:1]


def _role(heading: str) -> str | None:
    words = heading_words(heading)
    if len(words) > 3 or re.search(r"=|\.\w", heading):
        return None
    return next((role for role, own in _ROLES.items() if words.intersection(own.split())), None)


def _label_of(heading: str, lookup: Lookup) -> str | None:
    return next(filter(lookup.knows, [heading, _AFFIXES.sub("", heading)]), None)


def _holds_marks(table: Table, heading: str) -> bool:
    return all(cell.casefold() in MARKS for cell in set(table.column(heading)))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", cell))
