"""Labels as people type them."""

from collections.abc import Iterable
from functools import cache

from ..io.lists import LIST_MARKS, split_list
from ..io.spelling import loosely
from ..taxonomy import Taxonomy
from ..taxonomy.formats.paths import PATH_MARKS, split_path


class Lookup:
    """Finds a label by id, name or path, in any letter case if that leaves one."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy, self.labels = taxonomy, taxonomy.labels
        self.spellings: list[dict[str, list[int]]] = [{}, {}, {}]
        for column, (label, name) in enumerate(zip(self.labels, taxonomy.names, strict=True)):
            self.spellings[0][label] = [column]
            self.spellings[1].setdefault(name, []).append(column)
            for loose in {loosely(label), loosely(name)}:
                self.spellings[2].setdefault(loose, []).append(column)
        spelled = "".join(self.spellings[2])
        self._sure_marks = [mark for mark in LIST_MARKS if mark not in spelled]
        self.items = cache(self._items)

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

    def _owners(self, text: str) -> list[int]:
        ids, names, loose = self.spellings
        return (
            ids.get(text)
            or names.get(text)
            or loose.get(loosely(text))
            or ids.get(text.removesuffix(".0"), [])  # A spreadsheet's spelling of a whole number.
        )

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
