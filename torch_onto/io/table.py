"""A table with a header, as programs and spreadsheets save it."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from .._messages import quoted, suggestion
from .files import StrPath
from .grid import Grid, filled_width, read_grid
from .numbers import AmbiguousNumberError, is_number, spreadsheet_numbers, without_unit
from .spelling import fold

MAX_TITLE_LINES = 100
_UNIT_SIGN = re.compile(r"[(%$€£¥₹A-Z]")


@dataclass(frozen=True)
class Table:
    """Columns of strings that know which line each row came from."""

    path: StrPath
    header: list[str]
    cells: np.ndarray
    lines: Sequence[int]
    unit: str = "line"
    header_line: int = 1

    @classmethod
    def below(cls, grid: Grid, *, ragged: bool = False) -> "Table":
        """The table whose header is the grid's first row. Repeats of the header are skipped.

        With ``ragged``, a row may stop before its last cells.
        """
        header = grid.rows[0][: None if ragged else filled_width(grid.rows[0])]
        width, kept = len(header), list(map(grid.rows[0].__ne__, grid.rows))
        rows, lines = list(compress(grid.rows, kept)), list(compress(grid.lines, kept))
        if not rows:
            raise ValueError(f"{grid.path} has a header but no rows.")
        if set(map(len, rows)) != {width}:
            for line, row in zip(lines, rows, strict=True):
                if (len(row) < width and not ragged) or any(row[width:]):
                    raise ValueError(
                        f"{grid.path}, line {line}: the header has {width} cells, but this row has "
                        f"{len(row)}. Check its separators and quotes."
                    )
            rows = [(row + [""] * width)[:width] for row in rows]
        cells = np.fromiter(chain.from_iterable(rows), object, len(rows) * width)
        return cls(grid.path, header, cells.reshape(-1, width), lines, header_line=grid.lines[0])

    @classmethod
    def of_records(cls, path: StrPath, records: list[dict[str, Any]]) -> "Table":
        """A row for each record. A list in a field is held as JSON, which ``split_list`` reads."""
        header = list(dict.fromkeys(key for record in records for key in record))
        cells = [[_as_cell(record.get(key)) for key in header] for record in records]
        return cls(path, header, np.array(cells, dtype=object), range(1, len(cells) + 1), "record")

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return bool(self._positions(column))

    def take(self, rows: Any) -> "Table":
        """The table of these rows, in this order."""
        return replace(self, cells=self.cells[rows], lines=np.take(self.lines, rows).tolist())

    def other_columns(self, expected: Sequence[str]) -> list[str]:
        """The header's names that are not among ``expected``."""
        known = set(map(fold, expected))
        return [name for name in self.header if fold(name) not in known]

    def place(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def text(self, column: str) -> list[str]:
        """A column's cells. None may be empty."""
        values = self.column(column).tolist()
        if "" in values:
            raise ValueError(f'{self.place(values.index(""))}: "{column}" is empty. Fill it in.')
        return values

    def choices(self, column: str, allowed: Sequence[str]) -> list[str]:
        """A column whose cells are each one of ``allowed``, in any letter case."""
        spelling, cells = {fold(choice): choice for choice in allowed}, self.text(column)
        meanings = {c: c if c in allowed else spelling.get(fold(c) or c, "") for c in set(cells)}
        for row, cell in enumerate(cells):
            if not meanings[cell]:
                raise ValueError(
                    f'{self.place(row)}: "{column}" must be one of {quoted(allowed, most=20)}, '
                    f'but is "{cell}".{suggestion(cell, allowed)}'
                )
        return [meanings[cell] for cell in cells]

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
        fix: str = "",
        decimal: str = "",
    ) -> np.ndarray:
        """Columns as a ``[rows, columns]`` array of float64 whose cells all pass ``valid``.

        ``decimal`` is the decimal mark if no cell shows it. A percentage becomes a fraction.
        """
        cells = self.columns(columns)
        bare, scales = self._without_units(cells, columns)
        try:
            values = spreadsheet_numbers(bare.ravel(), decimal).reshape(cells.shape) / scales
        except AmbiguousNumberError as error:
            row, index = divmod(error.position, len(columns))
            raise ValueError(
                f'{self.place(row)}: "{cells[row, index]}" in "{columns[index]}" may have decimals '
                "or thousands. Save numbers with a decimal point and no other mark."
            ) from None
        faults = np.argwhere(~valid(values))
        if len(faults):
            row, index = faults[0]
            raise ValueError(
                f'{self.place(row)}: "{columns[index]}" must be {rule}, '
                f'but is "{cells[row, index]}".{fix}'
            )
        return values

    def _without_units(self, cells: np.ndarray, columns: Sequence[str]) -> tuple[np.ndarray, Any]:
        """The cells without currencies and percent signs, and what to divide each column by."""
        if not _UNIT_SIGN.search("".join(cells.ravel().tolist())):
            return cells, 1
        bare, scales = cells.copy(), np.ones(len(columns))
        for index, own in enumerate(cells.T.tolist()):
            parts = {cell: without_unit(cell) for cell in dict.fromkeys(own) if is_number(cell)}
            units = {unit: cell for cell, (text, unit) in parts.items() if unit or text != "0"}
            # A bare price is in the column's currency, but a bare 5 may be 5% or 500%.
            if len(shown := [cell for unit, cell in units.items() if unit or "%" in units]) > 1:
                raise ValueError(
                    f'{self.place(own.index(shown[1]))}: "{columns[index]}" has both '
                    f'"{shown[0]}" and "{shown[1]}". Write all its numbers in one unit.'
                )
            bare[:, index] = [parts.get(cell, [cell])[0] for cell in own]
            scales[index] = 100 if "%" in units else 1
        return bare, scales

    def column(self, column: str) -> np.ndarray:
        return self.cells[:, self.position(column)]

    def columns(self, columns: Sequence[str]) -> np.ndarray:
        return self.cells.take(list(map(self.position, columns)), axis=1)

    def heading(self, column: str) -> str:
        """A column's name as the header spells it."""
        return self.header[self.position(column)]

    def position(self, column: str) -> int:
        positions = self._positions(column)
        if not positions:
            hint = suggestion(column, self.header)
            raise ValueError(f'{self.path} has no column "{column}".{hint}')
        if len(positions) > 1:
            raise ValueError(f'{self.path} has {len(positions)} columns "{column}". Keep one.')
        return positions[0]

    def _positions(self, column: str) -> list[int]:
        alike = self._columns_by_folded_name.get(fold(column), [])
        return [position for position in alike if self.header[position] == column] or alike

    @cached_property
    def _columns_by_folded_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            columns.setdefault(fold(name), []).append(position)
        return columns


def read_table(path: StrPath, *, key: str) -> Table:
    """Read the table whose header is the first row that names the column ``key``.

    Column names match on their letters and digits alone, in any case.
    """
    return table_with(read_grid(path), [key])


def table_with(grid: Grid, headings: Sequence[str], *, ragged: bool = False) -> Table:
    """The table under the first row that has all these headings, and is not just a title."""
    wanted = set(map(fold, headings))
    for start, row in enumerate(grid.rows[:MAX_TITLE_LINES]):
        is_title = sum(map(bool, row)) == 1 and any(any(other[1:]) for other in grid.rows)
        if wanted <= set(map(fold, row)) and not is_title:
            return Table.below(grid.after(start), ragged=ragged)
    raise ValueError(
        f"{grid.path}: none of the first {MAX_TITLE_LINES} lines is a header with the column "
        f"{quoted(headings)}. The first is {quoted(chain(*grid.rows[:1])) or 'empty'}."
    )


def _as_cell(field: Any) -> str:
    return field if isinstance(field, str) else "" if field in (None, []) else json.dumps(field)
