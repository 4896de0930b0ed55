"""What would flatter the held-out figures: columns that leak, and samples that are related."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from ..io import Account
from ..samples import SampleLabels
from ..train import find_leaks, group_rows
from .samples import FILE_SUFFIXES, Samples

_REASONS = {"counter": "row numbers", "label": "they give the labels away"}
_NAME_PARTS, _ROW = 3, ""
_SERIAL = re.compile(r"(?=.*\d)[\w.:#-]+")
_MOSTLY = 0.9


def without_leaks(samples: Samples, names: list[str] | None) -> tuple[Samples, list[str] | None]:
    """Leave out row counters and copies of the label, and give the other columns' headings.

    An array has no headings and must keep its width, so such columns are marked as unused.
    """
    [account], width = samples.accounts, samples.values.shape[1]
    leaks = find_leaks(samples.values, samples.targets)
    for column, leak in leaks.items():
        heading = names[column] if names else f"column {column}"
        if leak == "group":
            account = replace(account, roles={**account.roles, heading: "feature and group"})
        else:
            account = leaving_out(account, [heading], _REASONS[leak])
    unused = tuple(column for column, leak in leaks.items() if leak != "group")
    if len(unused) == width:
        raise ValueError(f"No column is left to learn from in {account}")
    if not (names and unused):
        return replace(samples, unused=unused, accounts=(account,)), names
    kept = np.setdiff1d(range(width), unused)
    samples = replace(samples, values=samples.values[:, kept], accounts=(account,))
    return samples, [names[column] for column in kept]


def useless_columns(frame: pd.DataFrame, roles: Mapping[str, str], y: Any) -> dict[str, str]:
    """Why each of these columns must not, or cannot, be learned from."""
    reasons = {h: _REASONS[leak] for h, leak in find_leaks(frame, y).items() if leak != "group"}
    for heading in (heading for heading, role in roles.items() if role != "number"):
        if frame[heading].nunique(dropna=False) == 1:
            reasons[heading] = "the same in every row"
        elif roles[heading] != "date" and is_unique(frame[heading]):
            cells = [cell for cell in frame[heading] if cell]
            if sum(map(bool, map(_SERIAL.fullmatch, cells))) > _MOSTLY * len(cells):
                reasons[heading] = "further ids"
    return reasons


def is_unique(column: pd.Series) -> bool:
    filled = column[column != ""]
    return bool(filled.nunique() > _MOSTLY * len(filled))


def with_related(samples: Samples, rows: SampleLabels) -> Samples:
    """Join the named groups, the copies, and the samples whose other columns show one source."""
    [account], y, related = samples.accounts, samples.targets, samples.groups
    clues = _clues(samples, rows)[rows.labelled].copy()
    clues[_ROW] = range(len(clues))  # Or rows that share every clue would count as one.
    for heading in [h for h, leak in find_leaks(clues, y).items() if leak == "group"]:
        joined = group_rows(clues[[heading, _ROW]], y, related)
        if len(np.unique(joined)) < len(np.unique(related)):
            left_out = {h: reason for h, reason in account.left_out.items() if h != heading}
            role = f"{account.roles[heading]} and group" if heading in account.roles else "group"
            account = replace(account, roles={**account.roles, heading: role}, left_out=left_out)
        related = joined
    is_mixed = samples.kind.holds == "columns"
    values = _as_texts(samples.values, samples.kind.roles) if is_mixed else samples.values
    related = group_rows(values, y, related)
    if (count := len(np.unique(related))) < len(samples):
        counts = {**account.counts, "groups that every split keeps whole": count}
        account = replace(account, counts=counts)
    return replace(samples, related=related, accounts=(account,))


def leaving_out(account: Account, headings: list[str], reason: str) -> Account:
    roles = {heading: role for heading, role in account.roles.items() if heading not in headings}
    left_out = {**account.left_out, **dict.fromkeys(headings, reason)}
    return replace(account, roles=roles, left_out=left_out)


def _as_texts(frame: pd.DataFrame, roles: Mapping[str, str]) -> list[str] | None:
    """Each row's words and a word for each other cell, unless most rows repeat by nature."""
    parts = [
        frame[h] if role == "text" else [f"{place}_{code}" for code in pd.factorize(frame[h])[0]]
        for place, (h, role) in enumerate(roles.items())
    ]
    rows = list(map(" ".join, zip(*parts, strict=True)))
    return rows if "text" in roles.values() or 2 * len(set(rows)) > len(rows) else None


def _clues(samples: Samples, rows: SampleLabels) -> pd.DataFrame:
    """Left-out columns, a mixed table's numbers and categories, and files' folders and names."""
    table, clues = rows.table, {}
    if table is not None:
        clues = {h: table.column(h) for h in samples.accounts[0].left_out if h in table}
    if table is not None and samples.kind.holds == "columns":
        roles = samples.kind.roles.items()
        ids = (h for h, role in roles if role in ("number", "category"))
        clues |= {heading: table.column(heading) for heading in ids}
    if samples.kind.holds in FILE_SUFFIXES:
        paths = list(map(PurePosixPath, rows.ids))
        parts = [re.split(r"[-_. ]", path.name) for path in paths]
        clues["the files' folders"] = np.array([str(path.parent) for path in paths])
        for count in range(1, _NAME_PARTS + 1):
            starts = [" ".join(own[:count]) for own in parts]
            clues[f"the files' names, up to part {count}"] = np.array(starts)
    return pd.DataFrame(clues, index=range(len(rows))).replace("", None)
