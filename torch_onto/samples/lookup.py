"""Labels as people type them."""

from collections.abc import Iterable
from itertools import cycle, repeat

import numpy as np

from .._arrays import Columns
from ..io.lists import LIST_MARKS, split_list
from ..io.spelling import loosely, loosely_each
from ..taxonomy import Taxonomy
from ..taxonomy.formats.paths import PATH_MARKS, split_path


class Lookup:
    """Finds a label by id, name or path, in any letter case if that leaves one."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy, self.labels = taxonomy, taxonomy.labels
        names, columns = taxonomy.names, range(len(taxonomy))
        self._ids = dict(zip(self.labels, columns, strict=True))
        self._names = {} if names == self.labels else _owners_by_text(names, columns)
        texts = self.labels + names if self._names else self.labels
        self._loose = _owners_by_text(loosely_each(texts), cycle(columns))
        spelled = "".join(self._loose)
        self._sure_marks = [mark for mark in LIST_MARKS if mark not in spelled]
        self._items_by_cell: dict[str, list[str]] = {}

    def items(self, cell: str) -> list[str]:
        """The texts of the labels that a cell lists."""
        if cell not in self._items_by_cell:
            self._items_by_cell[cell] = self._items(cell)
        return self._items_by_cell[cell]

    def knows(self, text: str) -> bool:
        return bool(self._owners(text))

    def knows_all(self, cell: str) -> bool:
        return bool(cell) and all(map(self.knows, self.items(cell)))

    def meanings(self, cell: str) -> set[int]:
        """Every label that the cell may name."""
        return {column for item in self.items(cell) for column in self._owners(item)}

    def columns(self, texts: Iterable[str]) -> list[int]:
        """A name that several labels have means the one whose parent came before it."""
        found: list[int] = []
        for text in texts:
            owners = self._owners(text)
            if len(owners) > 1:
                above = {self.labels[column] for column in found}
                owners = [c for c in owners if above & {*self.taxonomy.parents(self.labels[c])}]
            found.append(owners[0] if len(owners) == 1 else self.taxonomy.index(text))
        return found

    def plain_columns(self, cells: list[str]) -> Columns:
        """Each cell's labels, if it is a plain list. What needs :meth:`columns` is -1."""
        items, sizes = cells, np.ones(len(cells), np.int64)
        if mark := max(self._sure_marks, key="".join(cells).count, default=""):
            items = mark.join(cells).split(mark)
            sizes += np.fromiter(map(str.count, cells, repeat(mark)), np.int64, len(cells))
        column_of = self._ids.copy()
        for item in set(items).difference(column_of):
            owners = self._owners(item.strip())
            column_of[item] = owners[0] if len(owners) == 1 else -1
        columns = np.fromiter(map(column_of.__getitem__, items), np.int64, len(items))
        return Columns(columns, np.append(0, sizes.cumsum()))

    def _owners(self, text: str) -> list[int]:
        if text not in self._ids:
            if owners := self._names.get(text) or self._loose.get(loosely(text)):
                return owners
            text = text.removesuffix(".0")  # A spreadsheet's spelling of a whole number.
        return [self._ids[text]] if text in self._ids else []

    def _items(self, cell: str) -> list[str]:
        # No label has these marks, so the usual list needs no search.
        for mark in filter(cell.__contains__, self._sure_marks):
            parts = [part.strip() for part in cell.split(mark)]
            if all(map(self._owners, parts)):
                return parts
        if not self.knows(cell) and cell.casefold() in ("na", "n/a", "nan", "none", "null", "-"):
            return []
        items = split_list(cell, lambda text: all(map(self.knows, self._steps(text))))
        return [step for item in items for step in self._steps(item)]

    def _steps(self, text: str) -> list[str]:
        marks = () if self.knows(text) else (mark for mark in PATH_MARKS if mark in text)
        return next((split_path(text, mark) for mark in marks), None) or [text]


def _owners_by_text(texts: list[str], columns: Iterable[int]) -> dict[str, list[int]]:
    owners: dict[str, list[int]] = {}
    for text, column in dict.fromkeys(zip(texts, columns, strict=False)):
        owners.setdefault(text, []).append(column)
    return owners
