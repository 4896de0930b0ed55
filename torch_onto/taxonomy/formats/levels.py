"""Tables with a column for each level, or with each row's level in a column."""

import warnings

import numpy as np

from ..._messages import quoted
from ...io.spelling import fold
from ...io.table import Table
from .columns import Roles
from .parts import Options, Parts
from .paths import Entry, entry_parts, outline_entries, path_parts

_NO_RANK = ("NA", "N/A", "-", "nan", "NaN", "NULL")


def level_parts(
    table: Table, roles: Roles, ids: list[str] | None, options: Options
) -> Parts | None:
    """None if the table has no levels. ``ids`` has the id of each row's own label."""
    if roles.coded_levels and not options.levels:
        return _coded_parts(table, roles.coded_levels, options)
    if roles.levels:
        paths = _paths(table, roles.levels)
        if roles.names and (options.name or not options.levels):  # The row's own name comes last.
            for path, name in zip(paths, table.column(roles.names[0]), strict=True):
                path += [name] * ([name] != [*filter(None, path)][-1:])
        return path_parts(paths, options.repeats, ids)
    if roles.depth and roles.names and all(map(str.isdecimal, table.column(roles.depth))):
        rows = zip(
            map(int, table.column(roles.depth)),
            table.column(roles.names[0]),
            ids or [""] * len(table),
            strict=True,
        )
        return entry_parts(outline_entries(rows), options.repeats)
    return None


def _coded_parts(table: Table, levels: list[tuple[str, str]], options: Options) -> Parts:
    """Each level has an id and a name. Ids that start again at each level are no labels."""
    codes = [table.column(code).tolist() for code, _ in levels]
    distinct = [set(filter(None, column)) for column in codes]
    if len(set().union(*distinct)) < sum(map(len, distinct)):
        return path_parts(_paths(table, [name for _, name in levels]), options.repeats)
    positions: dict[Entry, int] = {}
    for row, path in enumerate(zip(*(table.column(name) for _, name in levels), strict=True)):
        parent = None
        for name, column in zip(path, codes, strict=True):
            if code := column[row]:
                parent = positions.setdefault(Entry(name or code, parent, code), len(positions))
    return entry_parts(list(positions), options.repeats)


def _paths(table: Table, levels: list[str]) -> list[list[str]]:
    cells = np.stack([table.column(level) for level in levels], axis=1)
    # "NA" is a missing rank only in a table of ranks; elsewhere it may be North America.
    if not {"family", "genus", "order", "phylum"} & set(map(fold, levels)):
        return cells.tolist()
    return [[cell for cell in row if cell not in _NO_RANK] for row in cells.tolist()]


def warn_where_levels_disagree(
    table: Table, levels: list[str], parts: Parts, ids: list[str]
) -> None:
    paths = {
        label: [cell.casefold() for cell in path if cell]
        for label, path in zip(ids, _paths(table, levels), strict=True)
    }
    linked = {(child, *paths.get(parent, ())[-1:]) for parent, child in parts.edges}
    differ = [
        label for label, path in paths.items() if path[1:] and (label, path[-2]) not in linked
    ]
    if differ:
        warnings.warn(
            f"{table.path}: the parent column and the level columns disagree for {quoted(differ)}. "
            'The parent column is followed; format="levels" follows the others.',
            stacklevel=2,
        )
