"""A table's cells, or a caller's frame, as columns of texts, categories, numbers and dates."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_list_like, is_numeric_dtype

from ..io import Table
from ..io.dates import read_dates
from ..io.numbers import decimal_mark
from ..io.spelling import loosely
from ..samples.headings import GAPS
from ..samples.labels import numbers_or_gaps

_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0)?")
_NO_TEXT = {"nan", "null", "n/a", "#n/a"}


def typed_frame(
    table: Table, roles: Mapping[str, str], usual: Mapping[str, str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that have these roles, and how they spell their dates and decimals.

    Where a column's cells leave its spelling open, it is as ``usual`` says.
    """
    columns: dict[str, Any] = {}
    spellings: dict[str, Any] = {}
    if numbers := [heading for heading, role in roles.items() if role == "number"]:
        mark = decimal_mark(table.columns(numbers).ravel())
        is_typed = table.unit == "line"  # In JSON and in memory, a point is a decimal point.
        values = numbers_or_gaps(table, numbers, usual.get(numbers[0], "") if is_typed else "")
        columns |= dict(zip(numbers, values.T, strict=True))
        spellings |= dict.fromkeys(numbers, mark)
    for heading, role in roles.items():
        cells = table.column(heading).tolist()
        if role == "date":
            found = read_dates(table, heading, GAPS, usual.get(heading))
            columns[heading], spellings[heading] = found
        elif role == "category":
            plain = {cell: _category(cell) for cell in set(cells)}
            columns[heading] = list(map(plain.__getitem__, cells))
        elif role == "text":
            columns[heading] = ["" if cell.casefold() in _NO_TEXT else cell for cell in cells]
    frame = pd.DataFrame({heading: columns[heading] for heading in roles})
    return frame, {heading: own for heading, own in spellings.items() if own}


def as_table(frame: pd.DataFrame) -> Table:
    """A frame as the cells that its file would have, so that both are read in one way."""
    cells = np.empty(frame.shape, object)
    for position, (_, column) in enumerate(frame.items()):
        is_plain = is_numeric_dtype(column) or is_datetime64_any_dtype(column)
        texts = column.astype(object).map(str if is_plain else _cell)
        cells[:, position] = texts.where(column.notna(), "")
    return Table("The input", list(frame.columns), cells, range(len(frame)), "row")


def _cell(value: Any) -> str:
    return " ".join(map(str, value)) if is_list_like(value) else str(value).strip()


def _category(cell: str) -> str:
    """One spelling for "Acme" and "ACME", and for "007" and the 7.0 that pandas makes of it."""
    if cell.casefold() in GAPS - {"none"}:
        return ""
    return (
        whole[1]
        if (whole := _WHOLE_NUMBER.fullmatch(cell))
        else loosely(cell)
        if cell[2:]
        else cell
    )
