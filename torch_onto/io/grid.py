"""Rows of cells from delimited text or a workbook, before any of them is known to be the header."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, count, repeat
from operator import contains
from typing import Any

from .._extras import require
from .._messages import option, quoted
from .files import StrPath, content_suffix, read_text, refuse_over

SEPARATORS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm")
_SAMPLED_LINES = 2000
_FORMULA = re.compile(r"'*[=+\-@#\t\r]")
_GUARDED = re.compile(r"'+[=+\-@#\t\r]")
_EXCEL_HINT = re.compile(rf"sep=([{SEPARATORS}])(?=\n)")
_MARKDOWN = re.compile(r"```\w*|:?-{3,}:?|:--+:?|--+:")
_QUOTED = re.compile(r'(?<![^\n\t;,| ])"(?:[^"]++|"")*+(?:"|\Z)')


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
        filled = list(compress(count(), kept))
        for row in filled[:5] + filled[-1:]:  # A pasted Markdown table has fences and a rule.
            kept[row] = not all(map(_MARKDOWN.fullmatch, filter(None, rows[row])))
        return cls(path, list(compress(rows, kept)), list(compress(lines or count(1), kept)))

    def after(self, count: int) -> "Grid":
        return Grid(self.path, self.rows[count:], self.lines[count:])

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def filled_width(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return len(row) if row[-1] else max(compress(count(1), row))


def read_grid(path: StrPath) -> Grid:
    """A workbook's only sheet, or text split at the separator that most of its lines have."""
    if content_suffix(path) in WORKBOOKS:
        return read_workbook(path, None)
    return split_cells(read_text(path), None, path)


def commonest_separator(text: str, marks: Iterable[str]) -> tuple[str, float]:
    """The mark that most lines have outside quotes, and the share of lines that have it."""
    start = _QUOTED.sub("_", text[: 200 * _SAMPLED_LINES])
    lines = [line.rstrip(" ") for line in start.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]]
    lines = list(filter(str.strip, lines))
    shares = {mark: sum(map(contains, lines, repeat(mark))) / max(len(lines), 1) for mark in marks}
    return max(shares.items(), key=lambda item: item[1])


def split_cells(text: str, separator: str | None, path: StrPath) -> Grid:
    """Parse delimited text. Without a ``separator``, take the one that most lines have."""
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or commonest_separator(text, SEPARATORS)[0]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    grid = Grid.of(path, *_records(io.StringIO(text).readlines(), separator, path))
    if "'" in text and _GUARDED.search(text):
        for row in grid.rows:
            row[:] = [cell[1:] if _GUARDED.match(cell) else cell for cell in row]
    return grid


def _records(lines: list[str], separator: str, path: StrPath) -> tuple[list[list[str]], list[int]]:
    """Each record and its first line. Between tabs, a quote that encloses no cell is text."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    rows, starts, done = [], [], 0
    while (skipped := done) < len(lines):
        reader = parse(map(lines.__getitem__, range(done, len(lines))), strict=True)
        with suppress(csv.Error):
            for row in reader:
                stop = skipped + reader.line_num
                if stop > done + 1 and separator == "\t" and _are_rows(lines[done:stop]):
                    break
                rows.append(row)
                starts.append(done + 1)
                done = stop
        for line in lines[done : done + 1]:
            rows.append(line.split("\t") if separator == "\t" else next(parse([f"{line}\n"])))
            starts.append(done := done + 1)
            if separator != "\t" and rows[-1][-1].endswith("\n"):
                raise ValueError(
                    f"{path}, line {done}: a quote opens and never closes. Close or double it."
                )
    return rows, starts


def _are_rows(lines: list[str]) -> bool:
    return len({line.count("\t") for line in lines}) == 1 and "\t" in lines[0]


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
            f"{path} has the sheets {quoted(book.sheetnames)}. Choose one with {option('sheet')}."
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
