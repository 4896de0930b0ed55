"""Labels as people type them."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import cycle, repeat

import numpy as np

from ..io.lists import LIST_MARKS, split_list
from ..io.spelling import loosely, loosely_each
from ..taxonomy import Taxonomy
from ..taxonomy.formats.paths import PATH_MARKS, split_path
from .headings import MISSING

_IRI = re.compile(r"<?[a-z]+://[^\s<>]*[/#]([^\s/#<>,;|]+)>?")
_AFFIXES = re.compile(r"^(?:label|class|tag|is|has)[_:. ]|_presence$", re.IGNORECASE)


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
        #: The texts of the labels that a cell lists.
        self.items = lru_cache(2**16)(self._items)
        self._is_below = lru_cache(2**16)(self._lies_below)

    def cell(self, labels: Sequence[str]) -> str:
        """Write labels as ``a;b``, or as a JSON list if that could be read as other labels."""
        plain = ";".join(labels)
        is_clear = plain.count(";") < max(len(labels), 1) and self.items(plain) == list(labels)
        return plain if is_clear else json.dumps(list(labels), ensure_ascii=False)

    def knows(self, text: str) -> bool:
        return bool(self._owners(text))

    def knows_all(self, cell: str) -> bool:
        """Whether the cell lists at least one label, and nothing else."""
        return bool(items := self.items(cell)) and all(map(self.knows, items))

    def named_by(self, heading: str) -> str | None:
        """The text of the label in a heading such as "dog" or "is_dog"."""
        return next(filter(self.knows, [heading, _AFFIXES.sub("", heading)]), None)

    def implies(self, cell: str, other: str) -> bool:
        """Whether each label in ``other`` is in ``cell``, or is above one that is."""
        own = self.items(cell)
        return all(any(self._is_below(x, item) for x in own) for item in self.items(other))

    def columns(self, texts: Iterable[str]) -> list[int]:
        """A name that several labels have means the one whose parent came before it."""
        found: list[int] = []
        for text in texts:
            owners = self._owners(text)
            for before in (found[-1:], found) if len(owners) > 1 else ():
                above = {self.labels[column] for column in before}
                below = [c for c in owners if above & {*self.taxonomy.parents(self.labels[c])}]
                owners = below or [c for c in owners if c in before] or owners
            found.append(owners[0] if len(owners) == 1 else self.taxonomy.index(text))
        return found

    def plain_columns(self, cells: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The cells' labels as in CSR, all at once. An item that needs :meth:`columns` is -1."""
        items, sizes = cells, np.ones(len(cells), np.int64)
        if mark := max(self._sure_marks, key="".join(cells).count, default=""):
            items = mark.join(cells).split(mark)
            sizes += np.fromiter(map(str.count, cells, repeat(mark)), np.int64, len(cells))
        column_of = self._ids.copy()
        for item in set(items).difference(column_of):
            owners = self._owners(item.strip())
            column_of[item] = owners[0] if len(owners) == 1 else -1
        columns = np.fromiter(map(column_of.__getitem__, items), np.int64, len(items))
        return columns, np.append(0, sizes.cumsum())

    def _owners(self, text: str) -> list[int]:
        if text not in self._ids:
            if owners := self._names.get(text) or self._loose.get(loosely(text)):
                return owners
            # A spreadsheet writes a whole number with ".0".
            text = iri[1] if (iri := _IRI.fullmatch(text)) else text.removesuffix(".0")
        return [self._ids[text]] if text in self._ids else []

    def _items(self, cell: str) -> list[str]:
        if not self.knows(cell) and (cell.casefold() in MISSING or cell == "-"):
            return []
        items = split_list(cell, lambda text: all(map(self.knows, self._steps(text))))
        return [step for item in items for step in self._steps(item)]

    def _steps(self, text: str) -> list[str]:
        if self.knows(text) or "://" in text:
            return [text]
        paths = [split_path(text, mark) for mark in (*PATH_MARKS, "/") if mark in text]
        if known := next((path for path in paths if path and all(map(self.knows, path))), None):
            # "dog/cat" lists two labels, but "vehicle > dog" is a path that the taxonomy lacks.
            is_path = all(self._is_below(*pair) for pair in zip(known[1:], known, strict=False))
            return known if is_path or "/" in text else [text]
        return (paths and "/" not in text and paths[0]) or [text]

    def _lies_below(self, text: str, other: str) -> bool:
        """Whether a label that ``text`` names is, or lies below, one that ``other`` names."""
        above = {self.labels[column] for column in self._owners(other)}
        own = (self.labels[column] for column in self._owners(text))
        return any(x in above or above.intersection(self.taxonomy.ancestors(x)) for x in own)


def _owners_by_text(texts: list[str], columns: Iterable[int]) -> dict[str, list[int]]:
    owners: dict[str, list[int]] = {}
    for text, column in dict.fromkeys(zip(texts, columns, strict=False)):
        owners.setdefault(text, []).append(column)
    return owners
