"""Rows of cells. Where no heading suggests a layout, the cells alone must show one."""

from collections import Counter
from dataclasses import replace
from itertools import chain

from ..._messages import option, quoted
from ...io.grid import Grid
from ...io.numbers import is_number
from ...io.table import Table
from .codes import are_codes, nested_share
from .columns import Roles
from .headers import known_table, split_header
from .linked import NO_LABEL, is_a
from .parts import Parts, Reading
from .tables import are_levels, table_parts

MAX_CELLS = 50_000_000
_NO_ROLES = Roles.of([])

type Columns = dict[str, list[str]]


def grid_parts(grid: Grid, reading: Reading) -> Parts:
    if not grid.rows:
        raise ValueError("There are no labels.")
    if table := known_table(grid, reading):
        if parts := table_parts(table, reading):
            return parts
        header, body = table.header, Grid(grid.path, table.cells.tolist(), table.lines)
        roles = Roles.of(header)
        are_records = reading.id or reading.name or (roles.names and roles.ids + roles.depths)
        if are_records or roles.coded_levels:
            raise no_evidence(table)
    else:
        header, body = split_header(grid, reading)
    rows, width = body.rows, max(map(len, body.rows), default=0)
    if not rows:
        raise ValueError("There is a header, but no label.")
    if reading.format == "children" or (width > 2 and not reading.format and _lists_children(rows)):
        reading.decide("a parent and its children on each row")
        edges = [(row[0], child) for row in rows for child in row[1:] if row[0] and child]
        return Parts([label for label in dict.fromkeys(chain(*rows)) if label], edges)
    if len(rows) * width > MAX_CELLS:
        raise ValueError(f"As a table, it passes the limit of {MAX_CELLS:,} cells.")
    header = [(header[i:] or [""])[0] or f"column {i}" for i in range(width)]
    table = Table.below(replace(body, rows=[header, *rows], lines=[0, *body.lines]), ragged=True)
    columns = {h: own for h, own in zip(header, table.cells.T.tolist(), strict=True) if any(own)}
    keys = [h for h, own in columns.items() if are_codes(own[:99]) and len(set(own)) == len(own)]
    roles = Roles.of(header)._replace(ids=keys, levels=[], parents=[], children=[])
    parts = table_parts(table, reading, roles)  # Codes, paths or depths.
    if parts := parts or table_parts(table, reading, _content_roles(columns, header, reading)):
        return parts
    if len(columns) > 1:
        raise no_evidence(table)
    if not reading.format:
        reading.warn(f"it is read as a flat list. If it has edges, pass {option('format')}.")
    reading.decide("a flat list")
    return Parts(list(dict.fromkeys(chain(*columns.values()))), [])


def _lists_children(rows: list[list[str]]) -> bool:
    """Whether each row has its own first cell, and some of those are children on other rows."""
    distinct = list(dict.fromkeys(map(tuple, rows)))
    firsts = {row[0] for row in distinct} - {""}
    if len(firsts) < len(distinct):
        return False
    children = [cell for row in distinct for cell in row[1:] if cell and cell != row[0]]
    shared = [cell for cell in children if cell in firsts]
    # In records and edges, parents and relations repeat, and words stand beside codes or weights.
    repeat = any(4 * len(set(own)) <= 3 * len(own) for own in (shared, children))
    ends = [[row[i] for row in distinct if row[1:] and row[i]] for i in (0, 1, -1)]
    is_mixed = len({(are_codes(own), "".join(own).isdecimal()) for own in ends}) > 1
    is_uneven = len(set(map(len, rows))) > 2
    return bool(shared) and not is_mixed and (is_uneven or not repeat)


def _content_roles(columns: Columns, header: list[str], reading: Reading) -> Roles:
    """The roles that the cells show, which may be none."""
    (first, *_), ids = columns, list[str]()
    chosen = header[reading.parent : reading.parent + 1] if isinstance(reading.parent, int) else []
    if len(columns) > 2 and len(set(columns[first]) - {""}) == len(columns[first]) > 1:
        if roles := _record_roles(columns, chosen):
            return roles
        if all(map(str.isdecimal, columns[first])):
            ids = [first]
    own = [heading for heading in columns if heading not in ids]
    coded = [are_codes([*filter(None, columns[heading][:999])]) for heading in own]
    if len(own) > 2 and coded == [True, False] * (len(own) // 2):
        levels = [(own[i], own[i + 1], "") for i in range(0, len(own), 2)]
        return _NO_ROLES._replace(coded_levels=levels)
    numeric = [h for h in own if all(map(is_number, columns[h]))]
    if len(own) > 2 and own[-1] in numeric and first not in numeric and not ids:
        own.pop()  # Weights or counts.
    relations = [h for h in own[1:] if len(own) == 3 and any(map(is_a, set(columns[h])))][:1]
    own = [heading for heading in own if heading not in relations]
    cells = [columns[heading] for heading in own]
    are_pairs = len(own) == 2 and all(cells[0]) and (all(cells[1]) or not ids)
    if are_pairs and reading.format != "levels":
        side = own.index(chosen[0]) if {*chosen} & {*own} else _parent_side(cells, reading)
        if side is None or (reading.parent is not None and own[side] not in chosen):
            return _NO_ROLES
        parent, child = own[::-1] if side else own
        return _NO_ROLES._replace(parents=[parent], children=[child], relations=relations)
    if all(map(all, cells)) and len(set(cells[0])) > len(set(cells[-1])):
        own, cells = own[::-1], cells[::-1]  # The finest level comes first.
    has_groups = not all(cells[0]) or len(set(cells[0])) < len(set(zip(*cells, strict=True)))
    is_shown = has_groups and are_levels(cells) and nested_share(cells[-1]) < 0.5
    if reading.format == "levels" or (is_shown and not reading.format):
        return _NO_ROLES._replace(ids=ids, levels=own)
    return _NO_ROLES


def _record_roles(columns: Columns, chosen: list[str]) -> Roles | None:
    """If the second or third column refers to the first, it has parents, and the other names."""
    first, *others = list(columns)[:3]
    ids = set(columns[first])
    for link, name in (others, others[::-1]):
        filled = [cell for cell in columns[link] if cell in ids or cell.casefold() not in NO_LABEL]
        known = [cell for cell in filled if cell in ids]
        is_flag = len(set(known)) == 1 and nested_share(columns[name]) > 0.5
        is_likely = link in chosen or (5 * len(known) > 4 * len(filled) and not is_flag)
        has_names = 2 * sum(cell not in ids for cell in columns[name] if cell) > len(ids)
        if known and is_likely and has_names:
            return _NO_ROLES._replace(ids=[first], parents=[link], names=[name])
    return None


def _parent_side(cells: list[list[str]], reading: Reading) -> int | None:
    """The column that gives far fewer roots or the only forest, if most of its labels recur."""
    edges = [edge for edge in dict.fromkeys(zip(*cells, strict=True)) if edge[1]]
    counts = [Counter(column) for column in zip(*edges, strict=True)]
    roots = [len(counts[side].keys() - counts[1 - side].keys()) for side in (0, 1)]
    sides = [side for side in (0, 1) if 2 * roots[side] <= roots[1 - side]]
    sides = sides or [side for side in (0, 1) if len(counts[1 - side]) == len(edges)]
    if len(sides) != 1:
        return None if any(roots) else 0  # No root means a cycle, which is reported later.
    parents, children = counts[sides[0]], counts[1 - sides[0]]
    recurring = sum(n for label, n in parents.items() if n > 1 or label in children)
    are_names = not are_codes(parents) and nested_share(children) >= 0.5
    are_counts = all(map(is_number, parents)) and not are_codes(children)
    is_shown = 2 * recurring >= len(edges) and not (are_names or are_counts)
    return sides[0] if reading.format or is_shown else None


def no_evidence(table: Table) -> ValueError:
    """The error that lists the options, the likeliest first."""
    ways = [
        f"{option('parent', 0)} or {option('parent', 1)} for the column of parents",
        f"{option('format', 'children')} if it is a parent and its children",
        f"{option('format', 'levels')} if it has a cell for each level",
        f"{option('parent')} or {option('levels')} to name those columns",
        f"{option('format', 'flat')} if there is no hierarchy",
    ]
    del ways[len(table.header) == 2]
    is_coded = any(nested_share(column) for column in table.cells.T[:9].tolist())
    ways.insert(0 if is_coded else 2, f"{option('format', 'codes')} if codes extend their parents'")
    row = quoted(cell[:40] for cell in table.cells[-1] if cell)
    return ValueError(f"Nothing shows how to read a row such as {row}. Pass {'; '.join(ways)}.")
