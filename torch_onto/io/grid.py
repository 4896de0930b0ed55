"""Rows of cells from delimited text or a workbook, before any of them is known to be the header."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, repeat
from operator import contains
from typing import Any

from .._extras import require
from .._messages import quoted
from .files import StrPath, content_suffix, read_text, refuse_over

SEPARATORS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm")
_SAMPLED_LINES = 2000
_FORMULA = re.compile(r"'*[=+\-@#\t\r]")
_GUARDED = re.compile(r"'+[=+\-@#\t\r]")
_MARKDOWN = ("```", "---", ":--")
_QUOTED = re.compile(r'"[^"\n]*"')


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, with each one's line. Cells have no surrounding spaces."""

    path: StrPath
    rows: list[list[str]]
    lines: Sequence[int]

    @classmethod
    def of(cls, path: StrPath, rows: Iterable[list[str]], lines: Sequence[int] = ()) -> "Grid":
        """From cells as they were written. By default each row is one line."""
        rows = list(rows)
        cells = list(chain.from_iterable(rows))
        if list(map(str.strip, cells)) != cells:
            rows = [list(map(str.strip, row)) for row in rows]
        kept = list(map(any, rows))
        if any(map("".join(cells).__contains__, _MARKDOWN)):
            kept = [any(row) and not _is_markdown(row) for row in rows]
        return cls(path, list(compress(rows, kept)), list(compress(lines or count(1), kept)))

    def after(self, count: int) -> "Grid":
        return Grid(self.path, self.rows[count:], self.lines[count:])

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def read_grid(path: StrPath, *, sheet: str | None = None) -> Grid:
    """A workbook's sheet, or text split at the separator that most of its lines have."""
    if content_suffix(path) in WORKBOOKS:
        return read_workbook(path, sheet)
    text = read_text(path)
    return split_cells(text, commonest_separator(text, SEPARATORS)[0], path)


def commonest_separator(text: str, marks: Iterable[str]) -> tuple[str, float]:
    """The mark that most lines have outside quotes, and the share of lines that have it."""
    start = _QUOTED.sub("_", text[: 200 * _SAMPLED_LINES])
    lines = [line.rstrip(" ") for line in start.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]]
    lines = list(filter(str.strip, lines))
    shares = {mark: sum(map(contains, lines, repeat(mark))) / max(len(lines), 1) for mark in marks}
    return max(shares.items(), key=lambda item: item[1])


def split_cells(text: str, separator: str, path: StrPath) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows, lines = [], []
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num)
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None
    grid = Grid.of(path, rows, lines)
    if "'" in text and _GUARDED.search(text):
        for row in grid.rows:
            row[:] = [cell[1:] if _GUARDED.match(cell) else cell for cell in row]
    # A quote that never closes takes the rest of the file into one cell.
    if grid.rows and "\n" in grid.rows[-1][-1] and text.count('"') % 2:
        line = grid.lines[-2] + 1 if len(grid.rows) > 1 else 1
        raise ValueError(
            f"{path}, line {line}: a quote opens and never closes. Close or double it."
        )
    return grid


def csv_text(rows: Iterable[Iterable[str]], separator: str = ",") -> str:
    """Delimited text in which an apostrophe keeps a spreadsheet from running any cell."""
    text = io.StringIO()
    guarded = ([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(guarded)
    return text.getvalue()


def read_workbook(path: StrPath, sheet: str | None, *, limit: int | None = None) -> Grid:
    """One sheet's cells as they are shown, without footnote marks."""
    try:
        with zipfile.ZipFile(path) as archive:
            refuse_over(sum(part.file_size for part in archive.infolist()), limit, path)
        openpyxl = require("openpyxl", "A workbook")
        with warnings.catch_warnings(action="ignore"):  # About styles that it does not keep.
            book = openpyxl.load_workbook(path, read_only=True, data_only=True, rich_text=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not a whole workbook ({error}). Save it again.") from None
    try:
        grids = {
            page.title: _sheet_grid(page, path) for page in book if sheet in (None, page.title)
        }
    finally:
        book.close()
    filled = [grid for grid in grids.values() if grid.rows] or list(grids.values())[:1]
    if len(filled) != 1:
        raise ValueError(
            f"{path} has the sheets {quoted(book.sheetnames)}. Choose one with sheet=."
        )
    return filled[0]


def _sheet_grid(sheet: Any, path: StrPath) -> Grid:
    sheet.reset_dimensions()  # Some programs record them wrongly.
    return Grid.of(path, (list(map(_shown, row)) for row in sheet.iter_rows()))


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, list):
        raised = (getattr(getattr(part, "font", None), "vertAlign", None) for part in value)
        return "".join(str(p) for p, r in zip(value, raised, strict=True) if r != "superscript")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def _is_markdown(row: list[str]) -> bool:
    """Whether it is the fence around a pasted table, or the rule under its header."""
    cell = next(filter(None, row))
    return cell.startswith(_MARKDOWN) and (cell[0] == "`" or not "".join(row).strip("-:"))
