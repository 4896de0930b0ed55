"""Tables that name each link: a row for each edge, or for each label with its relatives."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress

from ..._messages import option, quoted, suggestion
from ...io.lists import split_list
from ...io.spelling import fold, heading_stem, heading_words
from ...io.table import Table
from .codes import are_codes
from .columns import Roles, is_id_heading
from .parts import Parts, Reading, description

# What databases and spreadsheets put for "no parent", unless a label has that id.
NO_LABEL = {"", "0", "-1", "-", "#", "false", "null", "none", "nan", "na", "n/a", "\\n"}
_IS_A = re.compile(r"(rdfs|skos)?(isa|subclass(of)?|kindof|typeof|broader|hyper(nym)?|hyponym)")


def linked_parts(table: Table, roles: Roles, reading: Reading) -> Parts:
    words = heading_words("".join(roles.children[:1]))
    is_edge_list = roles.parents and "child" in words and "ids" not in words
    if roles.parents and not (roles.ids or roles.names or roles.children):
        roles = _with_unheaded_key(table, roles)
    if is_edge_list or not (roles.ids or roles.names):
        return _edge_parts(table, roles, reading)
    key = table.heading(reading.id) if reading.id else _key(table, roles)
    ids, parents, children = table.text(key), _alike(roles.parents), _alike(roles.children)
    # A description is a better name than a code, but not than a word.
    named = (roles.names or roles.descriptions * are_codes(ids))[:1]
    reading.decide("records", id=[key], name=named, parent=parents, children=children)
    names, edges = names_by_id(table, ids, named), []
    for column in parents + children:
        for row, other in _links(table, column, ids, names, reading):
            edges.append((other, ids[row]) if column in parents else (ids[row], other))
    # A parent without a row of its own may have its name beside it, as in ESCO.
    for heading in roles.parents[len(parents) :]:
        if heading_words(heading) & {"name", "label"}:
            shown = dict(zip(table.column(parents[0]), table.column(heading), strict=True))
            names |= {label: shown.get(label, "") for label in names.keys() - set(ids)}
    # In AudioSet's ontology a hiss is a cat, a snake or steam, not all three.
    either = ("child_ids" in table and "restrictions" in table) or (
        "multi_parent" in table and "any" in table.choices("multi_parent", ["all", "any"])
    )
    texts = dict(zip(ids, row_descriptions(table, roles, reading), strict=True))
    return Parts.of(names, edges, texts)._replace(multi_parent="any" if either else "all")


def row_descriptions(table: Table, roles: Roles, reading: Reading) -> list[str]:
    """From the columns of descriptions and synonyms that have no other role and hold words."""
    free = [h for h in roles.descriptions + roles.synonyms if h not in reading.roles]
    columns = {heading: table.column(heading).tolist() for heading in free}
    for heading in set(free) - {"description"}:
        if are_codes([*filter(None, columns[heading][:99])]):
            del columns[heading]
    reading.decide(reading.layout, description=columns)
    for heading in columns.keys() & roles.synonyms:
        columns[heading] = ["; ".join(split_list(cell)) for cell in columns[heading]]
    return list(map(description, zip(*columns.values(), strict=True))) or [""] * len(table)


def names_by_id(table: Table, ids: Sequence[str], named: list[str]) -> dict[str, str]:
    names = dict.fromkeys(ids, "")
    for row, name in enumerate(table.column(named[0]) if named else ()):
        if name and ids[row] and names[ids[row]] not in ("", ids[row], name):
            raise ValueError(
                f'{table.place(row)}: the id "{ids[row]}" is named "{name}" here, and '
                f'"{names[ids[row]]}" above. Give each label an id of its own.'
            )
        names[ids[row]] = name or names[ids[row]]
    return names


def is_a(relation: str) -> bool:
    return bool(_IS_A.fullmatch(fold(relation)))


def _key(table: Table, roles: Roles) -> str:
    """The column that the parents refer to, whatever its heading."""
    references = set(table.columns(roles.parents[:1]).ravel()) - NO_LABEL
    expected = (roles.ids or roles.names)[0]
    cells = {h: set(own) for h, own in zip(table.header, table.cells.T, strict=True) if h}
    unique = [h for h in cells if len(cells[h]) == len(table) and h not in roles.parents]
    best = max([expected, *roles.names[:1], *unique], key=lambda h: len(references & cells[h]))
    return expected if best in roles.names[:1] else best


def _with_unheaded_key(table: Table, roles: Roles) -> Roles:
    """The first free column holds the children, unless the parents refer to another."""
    parents = set(table.column(roles.parents[0])) - NO_LABEL
    others = [heading for heading in table.header if heading and heading not in roles.headings]
    key = max(others, key=lambda heading: len(parents & {*table.column(heading)}), default=None)
    return roles._replace(ids=[key]) if key and key != others[0] else roles


def _links(
    table: Table, column: str, ids: list[str], names: dict[str, str], reading: Reading
) -> Iterator[tuple[int, str]]:
    """Each row's references, by id or else by name. Labels that they imply join ``names``."""
    owners: dict[str, list[str]] = {}
    for label, name in names.items():
        owners.setdefault((name or label).casefold(), []).append(label)
    owners = {label.casefold(): [label] for label in names} | owners

    def knows(text: str) -> bool:
        return text in names or text.casefold() in owners

    cells = table.column(column).tolist()
    lists = [split_list(c, knows) * (knows(c) or c.casefold() not in NO_LABEL) for c in cells]
    # Once roots or leaves have rows of their own, a label without one is a slip.
    is_complete = not all(lists) or any(map(str.__eq__, cells, ids))
    is_strict = is_complete and (reading.roles[column] == "parent" or is_id_heading(column))
    for row, references in enumerate(lists):
        for text in references:
            # A column of whole numbers with gaps is often saved as 1.0, 2.0 and so on.
            label = text if text in names else text.removesuffix(".0")
            found = [label] if label in names else owners.get(text.casefold(), [])
            if len(found) > 1:
                raise ValueError(
                    f'{table.place(row)}: "{text}" is the name of {len(found)} labels. Give an id '
                    f'instead, such as "{found[0]}".'
                )
            if found:
                yield row, found[0]
            elif reading.unknown_parents == "drop":
                reading.leave_out([text], "no row of its own")
            elif reading.unknown_parents == "add" or not is_strict:
                yield row, names.setdefault(text, text)
            else:
                raise ValueError(
                    f'{table.place(row)}: "{column}" is "{text}", but no label has that id or name.'
                    f"{suggestion(text, names)} Fix it, or pass {option('unknown_parents', 'drop')}"
                    f" to leave out such links or {option('unknown_parents', 'add')} to add labels."
                )


def _edge_parts(table: Table, roles: Roles, reading: Reading) -> Parts:
    """From a column of parents and one of children, each perhaps with its names beside it."""
    others = [heading for heading in table.header if heading and heading not in roles.headings]
    sides = [roles.parents or others[:1], roles.children or others[:1]]
    if not all(sides):
        raise ValueError(f"A column of ids or names is missing. Choose it with {option('id')}.")
    named = [side[-1] if is_id_heading(side[0]) else side[0] for side in sides]
    kinds = [h for h in roles.relations[:1] if any(map(is_a, set(table.column(h))))]
    reading.decide("edges", parent=sides[0][:1], child=sides[1][:1], name=named, relation=kinds)
    rows = table.columns([sides[0][0], sides[1][0], *named, *kinds])
    texts = row_descriptions(table, roles, reading)
    described = dict(compress(zip(rows[:, 1], texts, strict=True), texts))
    if fold(sides[1][0]) == "children":
        lists = [split_list(cell) or [""] for cell in rows[:, 1]]
        rows, described = rows.repeat(list(map(len, lists)), axis=0), {}
        rows[:, 1] = rows[:, 3] = list(chain.from_iterable(lists))
    for null in ("NULL", "\\N"):
        rows[(rows[:, 0] == null) & (null not in rows[:, 1]), 0] = ""
    is_edge = (rows[:, :2] != "").all(axis=1)
    if kinds and (skipped := sorted(r for r in set(rows[is_edge, 4]) if not is_a(r))):
        reading.warn(f"the relations {quoted(skipped)} are not is-a, and give no edges.")
        reading.leave_out(skipped, "not is-a")
        is_edge &= [relation not in skipped for relation in rows[:, 4]]
    names = dict(zip(rows[:, :2].flat, rows[:, 2:4].flat, strict=True))
    names.pop("", None)
    return Parts.of(names, rows[is_edge, :2].tolist(), described)


def _alike(headings: list[str]) -> list[str]:
    """The first heading and its numbered fellows, such as "parent 1" and "parent 2"."""
    return [heading for heading in headings if heading_stem(heading) == heading_stem(headings[0])]
