"""Tables whose headings say how their rows make a taxonomy."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._messages import errors_at, quoted
from ...io.grid import Grid
from ...io.table import MAX_TITLE_LINES, Table, fold, table_with
from .codes import code_parts
from .columns import Roles
from .linked import linked_parts
from .parts import Options, Parts
from .paths import path_mark, path_parts, split_path

_NO_RANK = ("NA", "N/A", "-", "nan", "NaN", "NULL")


def find_table(grid: Grid, options: Options) -> Table | None:
    """The table under the first row whose cells read as headings, if there is one."""
    if options.header is False:
        return None
    named = [options.parent, options.id, options.name, *(options.levels or ())]
    if chosen := [heading for heading in named if isinstance(heading, str)]:
        return table_with(grid, chosen, ragged=True)
    for start, row in enumerate(grid.rows[:MAX_TITLE_LINES]):
        cells, roles = set(filter(None, row)), Roles.of(row)
        # Below data, a row such as "parent, child" is just two labels.
        if sum(sum(map(bool, above)) >= len(cells) > 1 for above in grid.rows[:start]) > 1:
            break
        if len(roles.headings) > 1 or (
            len(cells) > 1
            and (roles.parents or roles.children or roles.paths)
            and all(cells.isdisjoint(other) or other == row for other in grid.rows)
        ):
            return Table.below(grid.after(start), ragged=True)
    return None


def table_parts(table: Table, options: Options) -> Parts | None:
    """None if the headings do not settle how to read the rows."""
    roles = _roles(table, options)
    ids = table.column(roles.ids[0]).tolist() if roles.ids else None
    if options.format == "codes":
        codes = table.text((roles.ids or table.header)[0])
        with errors_at(table.path):
            return code_parts(
                codes, table.column((roles.names or table.header[1:2] or table.header)[0]).tolist()
            )
    if (
        (roles.parents or roles.children)
        and options.format not in ("levels", "paths")
        and not options.levels
    ):
        parts = linked_parts(table, roles)
        if len(roles.levels) > 1 and ids:
            _warn_where_levels_disagree(table, parts, ids, _level_rows(table, roles.levels))
        return parts
    if roles.levels and options.format != "paths":
        last = [] if options.levels and not options.name else roles.names[:1]
        paths = _level_rows(table, roles.levels)
        for path, *names in zip(paths, *map(table.column, last), strict=True):
            path += [name for name in names if [name] != [*filter(None, path)][-1:]]
        with errors_at(table.path):
            return path_parts(paths, options.repeats, ids)
    for heading in dict.fromkeys([*roles.paths, *filter(None, table.header)]):
        texts = table.column(heading).tolist()
        if mark := path_mark(texts, slashes=heading in roles.paths or options.format == "paths"):
            with errors_at(table.path):
                return path_parts((split_path(text, mark) for text in texts), options.repeats, ids)
    if roles.ids and roles.names and len(table.header) > 1:
        raise ValueError(
            f'{table.path} has ids and names, but no column of parents. Pass format="codes" if '
            "each code starts with its parent's, or name the columns with parent= or levels=."
        )
    return None


def _roles(table: Table, options: Options) -> Roles:
    if isinstance(options.parent, int) and not 0 <= options.parent < len(table.header):
        raise ValueError(f"{table.path} has no column {options.parent}. Count them from 0.")
    parent = table.header[options.parent] if isinstance(options.parent, int) else options.parent
    asked: dict[str, Sequence[str | None]] = {
        "parents": [parent],
        "ids": [options.id],
        "names": [options.name],
        "levels": options.levels or [],
    }
    chosen = {role: [table.heading(h) for h in own if h] for role, own in asked.items() if any(own)}
    taken = {heading for headings in chosen.values() for heading in headings}
    return replace(
        Roles.of([heading for heading in table.header if heading not in taken]), **chosen
    )


def _level_rows(table: Table, levels: list[str]) -> list[list[str]]:
    cells = np.stack([table.column(level) for level in levels], axis=1)
    # "NA" is a missing rank only in a table of ranks; elsewhere it may be North America.
    if {"family", "genus", "order", "phylum"} & set(map(fold, levels)):
        cells[np.isin(cells, _NO_RANK)] = ""
        return (
            [list(filter(None, row)) for row in cells.tolist()]
            if cells[:, 0].all()
            else cells.tolist()
        )
    return cells.tolist()


def _warn_where_levels_disagree(
    table: Table, parts: Parts, ids: list[str], paths: list[list[str]]
) -> None:
    names = dict(zip(parts.labels, parts.names or parts.labels, strict=True))
    linked = {(names[parent].casefold(), child) for parent, child in parts.edges}
    above = [list(filter(None, path))[-2:-1] for path in paths]
    differ = [
        label
        for label, name in zip(ids, above, strict=True)
        if name and (name[0].casefold(), label) not in linked
    ]
    if differ:
        warnings.warn(
            f"{table.path}: the parent column and the level columns disagree for {quoted(differ)}. "
            'The parent column is followed; format="levels" follows the others.',
            stacklevel=2,
        )
