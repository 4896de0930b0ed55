"""Tables whose headings say how their rows make a taxonomy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._messages import errors_at
from ...io.grid import Grid
from ...io.table import MAX_TITLE_LINES, Table, table_with
from .codes import code_parts
from .columns import Roles
from .levels import level_parts, warn_where_levels_disagree
from .linked import linked_parts
from .parts import Options, Parts
from .paths import path_mark, path_parts, split_path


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
        names = table.column(
            (roles.names or roles.descriptions or table.header[:2][-1:])[0]
        ).tolist()
        with errors_at(table.path):
            return code_parts(codes, names)
    wants_links = options.format not in ("levels", "paths") and not options.levels
    if wants_links and (roles.parents or roles.children):
        parts = linked_parts(table, roles)
        if len(roles.levels) > 1 and ids:
            warn_where_levels_disagree(table, roles.levels, parts, ids)
        return parts
    with errors_at(table.path):
        if options.format != "paths" and (found := level_parts(table, roles, ids, options)):
            return found
        for heading in dict.fromkeys([*roles.paths, *filter(None, table.header)]):
            texts, slashes = table.column(heading).tolist(), heading in roles.paths
            if mark := path_mark(texts, slashes=slashes or options.format == "paths"):
                return path_parts((split_path(text, mark) for text in texts), options.repeats, ids)
    if roles.ids and roles.names:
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
    chosen: dict[str, Any] = {
        role: [table.heading(h) for h in own if h] for role, own in asked.items() if any(own)
    }
    taken = {heading for headings in chosen.values() for heading in headings}
    return replace(
        Roles.of([heading for heading in table.header if heading not in taken]), **chosen
    )
