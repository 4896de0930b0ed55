"""Which columns hold the labels."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import NoReturn

import numpy as np

from .._messages import option, quoted, suggestion
from ..io import Table
from ..io.spelling import fold, heading_stem
from ..taxonomy.formats.columns import Roles
from .columns import Columns
from .headings import suggested_role
from .lookup import Lookup

_CLASS_NUMBER = re.compile(r"^label|(label|class|tag|target|category)(e?s|id|idx|index|code|num)?$")


def find_labels(columns: Columns) -> list[str]:
    """The columns that list labels, or else those of 0s and 1s that labels head."""
    flags = dict.fromkeys(filter(columns.lookup.named_by, columns.free()))
    flags = flags if any(map(columns.holds_marks, flags)) else {}
    levels = Roles.of([heading for heading in columns.free() if heading not in flags]).levels
    headed = [h for h in columns.free("label") if h not in flags]
    unheaded = [h for h in columns.free(None, "name", "file") if h not in flags]
    held, others = (list(filter(columns.holds_labels, own)) for own in (headed, unheaded))
    # Numbers may pass for numbered labels by chance, so any other evidence comes first.
    counts = [heading for heading in held + others if _may_be_counts(columns, heading)]
    headed, held, others = ([h for h in own if h not in counts] for own in (headed, held, others))
    if flags or headed:
        others = [heading for heading in others if columns.kind(heading) != "feature"]

    is_weak = {*held} - {*levels} and all(columns.kind(h) == "feature" for h in levels)
    has_levels = any(map(columns.holds_labels, levels)) and not is_weak
    if len(levels) > 1 and (has_levels or not (headed or flags or others or counts)):
        return levels
    if held and len(headed) > 1 and len(set(map(heading_stem, headed))) == 1:
        return headed
    if held:  # An annotation tool's export may have older labels beside the annotators'.
        return _agreeing(columns, held + others if columns.having("annotator") else held)
    if flags and (rivals := others + [h for h in headed if fold(h) in ("label", "labels")]):
        _refuse_choice(columns, [*rivals, *flags])
    mistyped = [heading for heading in headed if columns.share(heading, columns.lookup.knows_all)]
    if found := _agreeing(columns, others) or mistyped[:1]:
        return found
    if flags:
        _refuse_other_marks(columns, flags)
    header = columns.table.header
    is_outermost = header[0] in counts or header[-1] in counts
    return list(flags) or headed[:1] or (_agreeing(columns, counts) if is_outermost else [])


def _may_be_counts(columns: Columns, heading: str) -> bool:
    """Whether it has small numbers, under a heading such as "rooms" or "class size"."""
    is_small = columns.share(heading, lambda cell: cell.isdecimal() and len(cell) < 3) > 0.5
    is_target = fold(heading) == "y" and "x" not in columns.table
    return is_small and not (is_target or _CLASS_NUMBER.search(heading_stem(heading)))


def _agreeing(columns: Columns, headings: list[str]) -> list[str]:
    """Several columns may hold one label as an id and a name, or at several levels."""
    for pair in pairwise(headings):
        cells = set(map(tuple, columns.table.columns(pair).tolist()))
        orders = cells, {(b, a) for a, b in cells}
        if not any(all(columns.lookup.implies(*own) for own in order) for order in orders):
            _refuse_choice(columns, headings)
    return headings


def _refuse_choice(columns: Columns, headings: list[str]) -> NoReturn:
    raise ValueError(
        f"{columns.table.path}: the columns {quoted(headings)} hold different labels. Choose one "
        f"with {option('label')}, or list several to join them."
    )


def _refuse_other_marks(columns: Columns, flags: Collection[str]) -> None:
    """Among flags, a column of 0s and 1s that no label heads is probably a mistyped one."""
    table, taxonomy = columns.table, columns.lookup.taxonomy
    for heading in columns.free(None, "label"):
        if heading not in flags and columns.holds_marks(heading) and any(table.column(heading)):
            raise ValueError(
                f'{table.path}, line {table.header_line}: "{heading}" is not in the taxonomy.'
                f"{suggestion(heading, taxonomy.labels + taxonomy.names)} If it is no label, list "
                f"the columns that are with {option('label')}."
            )


def by_annotator(table: Table, lookup: Lookup) -> Table:
    """Columns such as "annotator 1" that hold labels become rows. A blank there is no vote."""
    own = [h for h in table.header if suggested_role(h) == "annotator"]
    own = [heading for heading in own if any(map(lookup.knows_all, set(table.column(heading))))]
    if len(own) < 2:
        return table
    votes = table.columns(own)
    rows, columns = np.nonzero((votes != "") | (votes == "").all(1, keepdims=True))
    kept = [heading for heading in table.header if heading not in own]
    parts = [table.columns(kept)[rows], np.array(own, object)[columns], votes[rows, columns]]
    header = [*kept, "annotator", "label"]
    return replace(table.take(rows), header=header, cells=np.column_stack(parts))
