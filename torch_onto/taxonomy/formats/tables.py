"""Tables whose headings suggest a layout, which is taken if their cells bear it out."""

from collections.abc import Sequence
from itertools import chain, pairwise
from operator import contains
from typing import Any

from ..._messages import option, quoted
from ...io.spelling import fold
from ...io.table import Table
from .codes import are_codes, code_edges, nested_share
from .columns import Roles
from .linked import linked_parts, names_by_id, row_descriptions
from .parts import Parts, Reading
from .paths import outline_parts, path_mark, path_parts, split_paths

_NO_LEVEL = ("-", "N/A", "n/a")
_NO_RANK = ("NA", "nan", "NaN", "NULL")


def table_parts(table: Table, reading: Reading, roles: Roles | None = None) -> Parts | None:
    """None if no layout has evidence. ``roles`` stands in for what the headings say."""
    roles, parts = roles or _roles(table, reading), None
    wants_links = not reading.levels and reading.format not in ("levels", "paths")
    if reading.format in ("codes", "flat"):
        parts = _code_parts(table, roles, reading)
    elif wants_links and (roles.parents or roles.children):
        parts = linked_parts(table, roles, reading)
        if len(roles.levels) > 1 and roles.ids:
            _warn_where_levels_disagree(table, roles, parts, reading)
    elif reading.format != "paths":
        parts = _level_parts(table, roles, reading)
    if parts := parts or _path_parts(table, roles, reading):
        reading.leave_out(table.header, "not needed")
    return parts


def are_levels(columns: Sequence[Sequence[str]]) -> bool:
    """Whether most values lie under just one of the column before, and not merely rename it."""
    for coarse, fine in pairwise(columns):
        pairs = {pair for pair in zip(coarse, fine, strict=True) if all(pair)}
        count = len({value for _, value in pairs})
        is_renaming = all(fine) and min(len(set(coarse)), count) > max(0.9 * len(pairs), 3)
        if is_renaming or 2 * count < len(pairs):
            return False
    return True


def _roles(table: Table, reading: Reading) -> Roles:
    parent = reading.parent
    if isinstance(parent, int):
        if not 0 <= parent < len(table.header):
            raise ValueError(f"There is no column {parent}. Count them from 0.")
        parent = table.header[parent]
    asked = {"parents": parent, "ids": reading.id, "names": reading.name}
    chosen: Any = {role: [table.heading(heading)] for role, heading in asked.items() if heading}
    if reading.levels:
        chosen["levels"] = list(map(table.heading, reading.levels))
    free = [heading for heading in table.header if heading not in chain(*chosen.values())]
    return Roles(**Roles.of(free)._asdict() | chosen)


def _code_parts(table: Table, roles: Roles, reading: Reading) -> Parts:
    """The codes are the column that nests best, and the names the first with varied words."""
    cells = {heading: table.column(heading).tolist() for heading in table.header if heading}
    candidates = roles.ids + [h for h in cells if not reading.id and h not in roles.ids]
    key = max(candidates, key=lambda h: nested_share(cells[h]) if reading.format == "codes" else 0)
    variety = {h: len(set(own)) for h, own in cells.items() if h != key and not are_codes(own)}
    varied = [h for h in variety if variety[h] >= 0.9 * max(variety.values())]
    named = (roles.names or [h for h in roles.descriptions if h in variety] or varied)[:1]
    reading.decide("codes" if reading.format == "codes" else "a flat list", id=[key], name=named)
    names = names_by_id(table, table.text(key), named)
    texts = dict(zip(cells[key], row_descriptions(table, roles, reading), strict=True))
    return Parts.of(names, code_edges(names) if reading.format == "codes" else [], texts)


def _level_parts(table: Table, roles: Roles, reading: Reading) -> Parts | None:
    if roles.coded_levels and not reading.levels:
        return _coded_level_parts(table, roles, reading)
    ids = table.column(roles.ids[0]).tolist() if roles.ids else [""] * len(table)
    # In a table of words, a column of numbers headed "order" or "class" is no rank.
    numeric = [h for h in roles.levels if h.isalpha() and all(map(str.isdecimal, table.column(h)))]
    if roles.levels and (reading.levels or len(numeric) in (0, len(roles.levels))):
        named = roles.names[:1] if reading.name or not reading.levels else []
        reading.decide("levels", id=roles.ids[:1], level=roles.levels, name=named)
        paths = _paths(table, roles.levels)
        for path, name in zip(paths, table.column(named[0]) if named else (), strict=False):
            path += [name] * ([name] != [*filter(None, path)][-1:])
        return path_parts(paths, reading.repeats, ids, row_descriptions(table, roles, reading))
    cells = table.column(roles.depths[0]).tolist() if roles.depths and roles.names else [""]
    if not all(map(str.isdecimal, cells)):
        return None
    depths = list(map(int, cells))
    # Rows that are sorted by depth, or by something else, do not follow their parents.
    is_by_depth = depths == sorted(depths) and depths.count(depths[0]) > 1
    if not reading.format and (is_by_depth or depths[0] > min(depths)):
        return None
    reading.decide("an outline", id=roles.ids[:1], name=roles.names[:1], depth=roles.depths[:1])
    texts = row_descriptions(table, roles, reading)
    rows = zip(depths, table.column(roles.names[0]), ids, texts, strict=True)
    return outline_parts(rows, reading.repeats)


def _coded_level_parts(table: Table, roles: Roles, reading: Reading) -> Parts | None:
    """Each level has an id and a name. Ids that start again at each level are no labels."""
    ids, named, described = zip(*roles.coded_levels, strict=True)
    codes, rows = table.columns(ids).T.tolist(), _paths(table, ids)
    if not reading.format and not are_levels((table.columns(ids) + table.columns(named)).T):
        return None
    reading.decide("levels", id=ids, name=named, description=filter(None, described))
    texts = row_descriptions(table, roles, reading)
    if len(set(chain(*codes)) - {""}) < sum(len(set(own) - {""}) for own in codes):
        return path_parts(_paths(table, named), reading.repeats, None, texts)
    parts, names = path_parts(rows, "same", None, texts), dict[str, str]()
    by_id = dict(zip(parts.labels, parts.descriptions or (), strict=False))
    for own, name, text in zip(codes, named, described, strict=True):
        names |= names_by_id(table, own, [name])
        by_id |= zip(own, table.column(text), strict=True) if text else ()
    return Parts.of({label: names[label] for label in parts.labels}, parts.edges, by_id)


def _path_parts(table: Table, roles: Roles, reading: Reading) -> Parts | None:
    if reading.format not in (None, "paths"):
        return None
    for heading in dict.fromkeys([*roles.paths, *filter(None, table.header)]):
        cells = table.column(heading).tolist()
        is_headed = heading in roles.paths or bool(reading.format)
        if not (mark := path_mark(cells, slashes=is_headed, least=0 if is_headed else 0.1)):
            continue
        key, named = ([h for h in own[:1] if h != heading] for own in (roles.ids, roles.names))
        paths = split_paths(cells, mark, reading)
        ends = [fold("".join(path[-1:])) for path in paths]
        own = ({*map(fold, row)} for row in table.columns(key + named).tolist())
        # The path of a label's picture or page does not end in its id or name.
        is_other = named and 2 * sum(map(contains, own, ends)) <= len(paths)
        if is_other and mark == "/" and not reading.format:
            continue
        ids = table.column(key[0]).tolist() if key else []
        named = named if ends == list(map(fold, ids)) else []
        reading.decide(f'paths with "{mark.strip()}"', id=key, name=named, path=[heading])
        parts = path_parts(paths, reading.repeats, ids, row_descriptions(table, roles, reading))
        return parts.with_texts("names", names_by_id(table, ids, named)) if named else parts
    return None


def _paths(table: Table, levels: Sequence[str]) -> list[list[str]]:
    # "NA" is a missing rank only in a table of ranks; elsewhere it may be North America.
    is_ranked = {"family", "genus", "order", "phylum"} & set(map(fold, levels))
    missing = {*_NO_LEVEL, *(_NO_RANK if is_ranked else ())}
    if levels == ["supercategory"]:
        missing.add("none")  # As Roboflow writes COCO.
    return [[cell for cell in row if cell not in missing] for row in table.columns(levels).tolist()]


def _warn_where_levels_disagree(table: Table, roles: Roles, parts: Parts, reading: Reading) -> None:
    rows = zip(table.column(roles.ids[0]), _paths(table, roles.levels), strict=True)
    paths = {label: [cell.casefold() for cell in path if cell] for label, path in rows}
    linked = {(child, *paths.get(parent, ())[-1:]) for parent, child in parts.edges}
    if differ := [key for key, path in paths.items() if path[1:] and (key, path[-2]) not in linked]:
        reading.warn(
            f"the parent column and the level columns disagree for {quoted(differ)}. The parent "
            f"column is followed; {option('format', 'levels')} follows the others."
        )
