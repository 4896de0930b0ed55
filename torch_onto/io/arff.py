"""ARFF files, in the dialect of Clus that has a hierarchical class."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from .files import StrPath

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.+)""", re.IGNORECASE)
_COMMENT = re.compile(r"\s%[^'}]*$")
_DATA = re.compile(r"^[ \t]*@data[ \t]*$", re.IGNORECASE | re.MULTILINE)


class Attribute(NamedTuple):
    name: str
    kind: str
    """"numeric", "nominal", "hierarchical", or another type in lower case, such as "string"."""
    values: list[str]


class Arff:
    def __init__(self, text: str, path: StrPath) -> None:
        self.path = path
        header, self._data, *_ = [*_DATA.split(text, 1), ""]
        self._first_line = header.count("\n") + 1
        found = (_ATTRIBUTE.match(_COMMENT.sub("", line).strip()) for line in header.split("\n"))
        self.attributes = [_attribute(*match.groups()) for match in found if match]
        columns = [i for i, each in enumerate(self.attributes) if each.kind == "hierarchical"]
        if len(columns) != 1:
            raise ValueError(
                f'{path} needs one line "@ATTRIBUTE class hierarchical a,a/b,...", but has '
                f"{len(columns)}."
            )
        self.class_column = columns[0]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each sample's line and cells. A sparse row gets its zeros."""
        width = len(self.attributes)
        zeros = [each.values[0] if each.kind == "nominal" else "0" for each in self.attributes]
        for number, line in enumerate(self._data.split("\n"), start=self._first_line):
            if not (line := line.strip()) or line.startswith("%"):
                continue
            cells = _cells(line.strip("{}"))
            if line.startswith("{"):
                entries, cells = (cell.partition(" ") for cell in cells), zeros.copy()
                for column, _, value in entries:
                    if not column.isdecimal() or int(column) >= width:
                        raise ValueError(
                            f"{self.path}, line {number}: a sparse entry starts with a column "
                            f'below {width}, but one starts with "{column}".'
                        )
                    cells[int(column)] = value.strip(" '")
            if len(cells) != width:
                raise ValueError(
                    f"{self.path}, line {number}: the header has {width} attributes, but this row "
                    f"has {len(cells)} values."
                )
            yield number, cells


def _attribute(name: str, declaration: str) -> Attribute:
    name = name.strip("'\"")
    if declaration.startswith("{"):
        return Attribute(name, "nominal", _cells(declaration.strip("{} ")) or [""])
    kind, values = [*declaration.split(None, 1), ""][:2]
    kind = "numeric" if kind.lower() in ("real", "integer") else kind.lower()
    return Attribute(name, kind, [value for value in _cells(values) if value])


def _cells(line: str) -> list[str]:
    if "'" not in line and " " not in line:
        return line.split(",") if line else []
    return [cell.strip() for cell in next(csv.reader([line], quotechar="'", skipinitialspace=True))]
