"""Rows that each describe a label, and name its parents or children."""

import re

from ..._messages import suggestion
from ...io.lists import split_list
from ...io.spelling import fold, heading_words
from ...io.table import Table
from .columns import Roles, is_id_heading
from .edges import edge_table_parts
from .parts import Parts

# What databases and spreadsheets put for "no parent", unless a label has that id.
_NO_LABEL = {"", "0", "-1", "-", "#", "false", "null", "none", "nan", "na", "n/a", "\\n"}


def linked_parts(table: Table, roles: Roles) -> Parts:
    is_edge_list = bool(roles.parents and roles.children) and not _lists_children(roles)
    if is_edge_list or not (roles.ids or roles.names):
        return edge_table_parts(table, roles)
    ids = table.text((roles.ids or roles.names)[0])
    # A description is a better name than a code, but not than a word.
    are_codes = any(character.isdigit() for label in ids for character in label)
    names = _names(table, ids, next(iter(roles.names or roles.descriptions * are_codes), None))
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


def _lists_children(roles: Roles) -> bool:
    """Whether each row is a label with both its parents and its children, rather than an edge."""
    words = heading_words(roles.children[0])
    return bool(roles.ids or roles.names) and ("child" not in words or "ids" in words)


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
