"""What each column of a label file holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from .._messages import errors_at, quoted, suggestion
from ..io.spelling import fold
from ..io.table import Table
from ..taxonomy.formats.columns import Roles
from .headings import MARKS, by_role, id_heading, label_of, role_of
from .lookup import Lookup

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
        table: Table,
        lookup: Lookup,
        id: str | None,
        chosen: Sequence[str],
        annotator: str | None,
        aside: Sequence[str],
    ) -> "Layout":
        chosen = list(map(table.heading, chosen))
        id, annotator = (name and table.heading(name) for name in (id, annotator))
        free = [h for h in table.header if h and h not in (id, annotator, *aside)]
        marks = _mark_columns(table, chosen or free, lookup)
        free = [heading for heading in free if heading not in marks]
        lists = (
            [h for h in chosen if h not in marks]
            if chosen or marks
            else _lists(table, free, lookup)
        )
        roles = by_role([heading for heading in free if heading not in lists])
        if marks and not chosen:
            _refuse_other_marks(table, [h for h in free if role_of(h) in (None, "label")], lookup)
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


def _mark_columns(table: Table, headings: Sequence[str], lookup: Lookup) -> dict[str, int]:
    named = {heading: text for heading in headings if (text := label_of(heading, lookup))}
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
        cells = list(islice(filter(None, table.column(heading)), _SAMPLED_ROWS))
        return 2 * sum(map(lookup.knows_all, cells)) > len(cells)

    if len(levels := Roles.of(free).levels) > 1:
        return levels
    named = by_role(free)["label"]
    if len({re.sub(r"\d", "", fold(heading)) for heading in named}) == 1:
        return named
    found = list(filter(mostly_labels, named or [h for h in free if not role_of(h)])) or named[:1]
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


def _holds_marks(table: Table, heading: str) -> bool:
    return all(cell.casefold() in MARKS for cell in set(table.column(heading)))
