"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24, 31.1.2024 or Jan 31, 2024."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._messages import option
from .table import Table

ORDERS = ("day-first", "month-first")
_ZONE = r"(?: ?(?:Z|UTC|GMT|[-+]\d\d:?\d\d))?"
_TIME = rf"(?:,?[ T](?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?){_ZONE})?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_NUMERIC = (
    rf"(?!\d\.\d+\.\d\d\b)(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?(?P<year>{_YEAR})"
)
_UNMISTAKABLE = (
    r"[12]\d{3}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-(?:0\d|1[012])"
    rf"|{_DAY}\.?[- ]{_MONTH},?[- ]{_YEAR}|{_MONTH} (?:{_DAY},? )?\d{{4}}"
)
_DATE = re.compile(rf"{_WEEKDAY}(?:{_NUMERIC}|(?P<plain>{_UNMISTAKABLE})){_TIME}", re.IGNORECASE)


def is_date(cell: str) -> bool:
    """Whether the cell is meant as a date, perhaps with a time. A version such as 1.2.10 is not."""
    return bool(_DATE.fullmatch(cell))


def read_dates(
    table: Table, heading: str, gaps: Iterable[str], usual: str | None
) -> tuple[np.ndarray, str | None]:
    """A column as datetime64 in local time, and the order of its days and months.

    The column's own dates settle that order if they can, and otherwise ``usual`` does.
    """
    import pandas as pd

    cells, gaps = table.column(heading).tolist(), set(gaps)
    found = {c: _DATE.fullmatch(c) for c in dict.fromkeys(cells) if c.casefold() not in gaps}
    numeric = {cell: (int(m["a"]), int(m["b"])) for cell, m in found.items() if m and m["a"]}
    shown = (ORDERS[b > 12] for a, b in numeric.values() if (a > 12) != (b > 12))
    order = next(shown, usual)
    for cell in [] if order else [cell for cell, (a, b) in numeric.items() if a != b][:1]:
        raise ValueError(
            f'{table.place(cells.index(cell))}: "{cell}" in "{heading}" may start with the day or '
            f"the month. Write dates like 2024-01-31, or train with {option('dates', ORDERS[0])} "
            f"or {option('dates', ORDERS[1])}."
        )
    plain = [match and _without_doubt(match, order) for match in found.values()]
    dates = pd.Series(pd.to_datetime(plain, format="mixed", errors="coerce"), index=list(found))
    for cell in dates.index[dates.isna()][:1]:
        rule = f"a date, {order} like the others," if cell in numeric and order else "a date"
        raise ValueError(
            f'{table.place(cells.index(cell))}: "{heading}" must be {rule} or empty, but is '
            f'"{cell}". Correct it, or name the column with {option("category")}.'
        )
    return dates.reindex(cells).to_numpy("datetime64[us]"), order if numeric else None


def _without_doubt(match: Any, order: str | None) -> str | None:
    date = match["plain"]
    if date is None:
        day, month = (match["b"], match["a"]) if order == ORDERS[1] else (match["a"], match["b"])
        year = int(match["year"])
        year += 0 if year > 99 else 2000 if year < 69 else 1900  # As POSIX has it.
        if int(month) > 12:  # pandas would swap them.
            return None
        date = f"{year}-{month:0>2}-{day:0>2}"
    return f"{date} {match['time'] or ''}".strip()
