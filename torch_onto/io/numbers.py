"""Numbers as spreadsheets write them: 1.5 or 1,5, and 1,200 or 1.200 or 1 200."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
_SPACED = re.compile(r"[-+]?[1-9]\d{0,2}([\s'\u2019]\d{3})+(\.\d*)?")
_NUMBER = re.compile(
    r"[-+\u2212]*(?=[.,]?\d)(\d*|\d{1,3}([\s'\u2019,.]\d{3})+)([.,]\d*)?([eE][-+]?\d+)?"
)
_CURRENCY = "[$€£¥₹]|USD|EUR|GBP|CHF"
_MARKED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+\u2212]?)(?:(?P<before>{_CURRENCY})\s?)?(?P<number>[-+.,\d].*?)"
    rf"(?:\s?(?P<after>%|{_CURRENCY}))?(?(open)\))"
)


class AmbiguousNumberError(ValueError):
    def __init__(self, position: int) -> None:
        self.position = position


def is_number(cell: str) -> bool:
    """Whether the cell is meant as a number, in any of these spellings or with a unit's sign."""
    return bool(_NUMBER.fullmatch(cell) or _NUMBER.fullmatch(without_unit(cell)[0]))


def without_unit(cell: str) -> tuple[str, str]:
    """The number in "$5", "5 %" or an accountant's "(5)", and its currency or percent sign."""
    if len(cell) > 50 or not (own := _MARKED.fullmatch(cell)):
        return cell, ""
    sign = "-" if own["open"] else own["sign"]
    return sign + own["number"], own["before"] or own["after"] or ""


def decimal_mark(cells: Any) -> str:
    """The decimal mark that the cells show, if they show just one."""
    marks = _decimal_marks({without_unit(cell)[0] for cell in set(cells)})
    return marks.pop() if len(marks) == 1 else ""


def spreadsheet_numbers(cells: Any, usual: str = "") -> np.ndarray:
    """The cells' values, with NaN for what is no number. Together they settle the decimal mark.

    If none of them shows it, it is the ``usual`` one.
    """
    if usual != ",":
        with suppress(ValueError):
            return np.asarray(cells, dtype=object).astype(float)
    cells = [cell.replace("\N{MINUS SIGN}", "-") for cell in cells]
    if usual != "," and not any("," in cell for cell in cells):
        return np.fromiter(map(_number, cells), float, len(cells))
    marks = _decimal_marks(set(cells)) or set(usual)
    values = np.empty(len(cells))
    for position, cell in enumerate(cells):
        decimal = _decimal_mark(cell)
        if not decimal and any(form.fullmatch(cell) for form in _GROUPED.values()):
            if len(marks) != 1:
                raise AmbiguousNumberError(position)
            [decimal] = marks
        values[position] = _number(_plain(cell, decimal))
    return values


def _decimal_marks(cells: set[str]) -> set[str]:
    return set(map(_decimal_mark, cells)) - {""}


def _decimal_mark(cell: str) -> str:
    """The mark that can only be the decimal one in this cell, if any."""
    last = max(",.", key=cell.rfind)
    if last not in cell or not is_number(cell):
        return ""
    if _GROUPED[last].fullmatch(cell):
        return "" if cell.count(last) == 1 else ",.".replace(last, "")
    return last


def _plain(cell: str, decimal: str) -> str:
    if not decimal:
        return cell
    group = ",.".replace(decimal, "")
    whole, mark, fraction = cell.partition(decimal)
    whole = whole.replace(group, "") if _GROUPED[group].fullmatch(whole) else whole
    return f"{whole}{mark and '.'}{fraction}"


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return float(re.sub(r"[^-\d.]", "", cell)) if _SPACED.fullmatch(cell) else np.nan
