"""Delimited text with a header, as programs and spreadsheets save it."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._messages import quoted, suggestion
from .files import StrPath, read_text

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 100


@dataclass(frozen=True)
class Table:
    """Columns of strings that know which line each row came from."""

    path: StrPath
    header: list[str]
    cells: np.ndarray
    lines: list[int]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return bool(self._positions(column))

    def other_columns(self, expected: Sequence[str]) -> list[str]:
        """The header's names that are not among ``expected``."""
        known = set(map(_fold, expected))
        return [name for name in self.header if _fold(name) not in known]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def text(self, column: str) -> list[str]:
        """A column's cells without surrounding spaces. None may be empty."""
        values = [cell.strip() for cell in self._column(column)]
        if "" in values:
            raise ValueError(f'{self.place(values.index(""))}: "{column}" is empty. Fill it in.')
        return values

    def choices(self, column: str, allowed: Sequence[str]) -> list[str]:
        """A column whose cells are each one of ``allowed``, in any letter case."""
        spelling, cells = {_fold(choice): choice for choice in allowed}, self.text(column)
        for row, cell in enumerate(cells):
            if _fold(cell) not in spelling:
                raise ValueError(
                    f'{self.place(row)}: "{column}" must be one of {quoted(allowed, most=20)}, '
                    f'but is "{cell}".{suggestion(cell, allowed)}'
                )
        return [spelling[_fold(cell)] for cell in cells]

    def rows_by(self, column: str) -> dict[str, int]:
        """Each cell's row, for a column in which none may repeat."""
        rows: dict[str, int] = {}
        for row, cell in enumerate(self.text(column)):
            if rows.setdefault(cell, row) != row:
                first = self.lines[rows[cell]]
                raise ValueError(f'{self.place(row)}: "{cell}" is also on line {first}. Keep one.')
        return rows

    def numbers(
        self,
        columns: Sequence[str],
        *,
        rule: str = "a number",
        valid: Callable[[np.ndarray], np.ndarray] = np.isfinite,
    ) -> np.ndarray:
        """Columns as a ``[rows, columns]`` array whose cells all pass ``valid``."""
        cells = np.stack([self._column(column) for column in columns], axis=1)
        try:
            values = cells.astype(float)
        except ValueError:
            values = np.vectorize(_spreadsheet_number, otypes=[float])(cells)
        faults = np.argwhere(~valid(values))
        if len(faults):
            row, index = faults[0]
            raise ValueError(
                f'{self.place(row)}: "{columns[index]}" must be {rule}, '
                f'but is "{cells[row, index]}".'
            )
        return values

    def _column(self, column: str) -> np.ndarray:
        positions = self._positions(column)
        if not positions:
            hint = suggestion(column, self.header)
            raise ValueError(f'{self.path} has no column "{column}".{hint}')
        if len(positions) > 1:
            raise ValueError(f'{self.path} has {len(positions)} columns "{column}". Keep one.')
        return self.cells[:, positions[0]]

    def _positions(self, column: str) -> list[int]:
        return self._columns_by_folded_name.get(_fold(column), [])

    @cached_property
    def _columns_by_folded_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            columns.setdefault(_fold(name), []).append(position)
        return columns


def read_table(path: StrPath, *, key: str) -> Table:
    """Read the table whose header is the first line that names the column ``key``.

    That line also settles the separator. Empty rows and repeats of the header are skipped.
    Column names match on their letters and digits alone, in any case.
    """
    lines = io.StringIO(read_text(path)).readlines()
    start, separator = _find_header(lines, key, path)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows, numbers = [], []
    try:
        first = next(reader)
        header = [cell.strip() for cell in first]
        while not header[-1]:
            header.pop()
        width = len(header)
        for row in reader:
            if row == first or not any(map(str.strip, row)):
                continue
            if len(row) < width or any(map(str.strip, row[width:])):
                raise csv.Error(f"the header has {width} cells, but this row has {len(row)}")
            rows.append(row[:width])
            numbers.append(start + reader.line_num)
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {start + reader.line_num}: {error}. Check its separators and quotes."
        ) from None
    if not rows:
        raise ValueError(f"{path} has a header but no rows.")
    return Table(path, header, np.array(rows, dtype=object), numbers)


def _find_header(lines: list[str], key: str, path: StrPath) -> tuple[int, str]:
    for number, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            cells = [_fold(cell) for cell in line.split(separator)]
            if sum(map(bool, cells)) > 1 and _fold(key) in cells:
                return number, separator
    raise ValueError(
        f'{path}: none of the first {MAX_TITLE_LINES} lines is a header with the column "{key}", '
        f"separated by one of {quoted(repr(mark)[1:-1] for mark in SEPARATORS)}."
    )


def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _spreadsheet_number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan
