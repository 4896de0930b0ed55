"""Rows that each describe a label, and name its parents or children."""

import re

from ..._messages import suggestion
from ...io.table import Table, fold, heading_words, split_list
from .columns import Roles, is_id_heading
from .parts import Parts

# What databases and spreadsheets put for "no parent", unless a label has that id.
_NO_LABEL = {"", "0", "-1", "-", "#", "null", "none", "nan", "na", "n/a", "\\n"}


def linked_parts(table: Table, roles: Roles) -> Parts:
    is_edge_list = bool(roles.parents and roles.children) and not _lists_children(roles)
    if is_edge_list or not (roles.ids or roles.names):
        return _edge_parts(table, roles)
    ids = table.text((roles.ids or roles.names)[0])
    names = _names(table, ids, roles.names[0] if roles.names else None)
    links = _Links(table, names)
    edges: list[tuple[str, str]] = []
    for column in _alike(roles.parents):
        edges += [(other, ids[row]) for row, other in links.of(column, are_parents=True)]
    for column in _alike(roles.children):
        edges += [(ids[row], other) for row, other in links.of(column, are_parents=False)]
    # In AudioSet's ontology a hiss is a cat, a snake or steam, not all three.
    either = ("child_ids" in table and "restrictions" in table) or (
        "multi_parent" in table and "any" in table.choices("multi_parent", ["all", "any"])
    )
    return Parts(list(names), edges, list(names.values()), "any" if either else "all")


class _Links:
    """Resolves references, by id or else by name. Labels that they imply join ``names``."""

    def __init__(self, table: Table, names: dict[str, str]) -> None:
        self.table, self.names = table, names
        self.owners: dict[str, list[str]] = {}
        for label, name in names.items():
            self.owners.setdefault(name.casefold(), []).append(label)

    def of(self, column: str, *, are_parents: bool) -> list[tuple[int, str]]:
        cells = [self._references(cell) for cell in self.table.column(column)]
        # Once roots or leaves have rows of their own, a label without one is a slip.
        is_complete = not all(cells)
        links = []
        for row, references in enumerate(cells):
            for reference in references:
                if (label := self._find(reference, row)) is None:
                    if is_complete and (are_parents or is_id_heading(column)):
                        raise ValueError(
                            f'{self.table.place(row)}: "{column}" is "{reference}", but no label '
                            f"has that id or name.{suggestion(reference, self.names)} Fix it."
                        )
                    label = self.names.setdefault(reference, reference)
                links.append((row, label))
        return links

    def _references(self, cell: str) -> list[str]:
        if not self._knows(cell) and cell.casefold() in _NO_LABEL:
            return []
        return split_list(cell, self._knows)

    def _knows(self, reference: str) -> bool:
        return reference in self.names or reference.casefold() in self.owners

    def _find(self, reference: str, row: int) -> str | None:
        # A column of whole numbers with gaps is often saved as 1.0, 2.0 and so on.
        for spelled in (reference, reference.removesuffix(".0")):
            if spelled in self.names:
                return spelled
        owners = self.owners.get(reference.casefold(), [])
        if len(owners) > 1:
            raise ValueError(
                f'{self.table.place(row)}: "{reference}" is the name of {len(owners)} labels. Give '
                f'an id instead, such as "{owners[0]}".'
            )
        return owners[0] if owners else None


def _edge_parts(table: Table, roles: Roles) -> Parts:
    others = [heading for heading in table.header if heading and heading not in roles.headings]
    sides = [roles.parents or others[:1], roles.children or others[:1]]
    if not all(sides):
        raise ValueError(f"{table.path} needs a column of ids or names. Choose it with id=.")
    names: dict[str, str] = {}
    ends = [table.column(side[0]) for side in sides]
    shown = [table.column(side[-1] if is_id_heading(side[0]) else side[0]) for side in sides]
    edges = []
    for parent, child, parent_name, child_name in zip(*ends, *shown, strict=True):
        is_list = fold(sides[1][0]) == "children"
        children = split_list(child, lambda _: False) if is_list else [child]
        own_names = [parent_name, *(children if is_list else [child_name])]
        for label, name in zip([parent, *children], own_names, strict=True):
            if label:
                names.setdefault(label, name or label)
        edges += [(parent, each) for each in children if parent and each]
    return Parts(list(names), edges, list(names.values()))


def _lists_children(roles: Roles) -> bool:
    """Whether each row is a label with both its parents and its children, rather than an edge."""
    singular = "child" in heading_words(roles.children[0]) and "ids" not in heading_words(
        roles.children[0]
    )
    return bool(roles.ids or roles.names) and not singular


def _names(table: Table, ids: list[str], column: str | None) -> dict[str, str]:
    names: dict[str, str] = {}
    for row, (label, name) in enumerate(
        zip(ids, table.column(column) if column else ids, strict=True)
    ):
        if name and names.get(label, label) not in (label, name):
            raise ValueError(
                f'{table.place(row)}: the id "{label}" is named "{name}" here, and '
                f'"{names[label]}" above. Give each label an id of its own.'
            )
        names[label] = name or names.get(label, label)
    return names


def _alike(headings: list[str]) -> list[str]:
    """The first heading and its numbered fellows, such as "parent 1" and "parent 2"."""
    stems = [re.sub(r"\d", "", fold(heading)) for heading in headings]
    return [heading for heading, stem in zip(headings, stems, strict=True) if stem == stems[0]]
