"""From the cells of a table's rows to the targets of its samples."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import count, filterfalse

import numpy as np
import scipy.sparse as sp

from .._arrays import UNKNOWN, from_columns, from_flat_columns, signed_targets
from .._messages import errors_at, option
from ..io import Table
from ..io.spelling import heading_words
from .columns import CLOCK, Columns
from .headings import MISSING, mark_of
from .lookup import Lookup

_FLAGS = re.compile(r'[\[(]?"?[01](\.0?)?"?(([,;] ?| )"?[01](\.0?)?"?)+[\])]?')


def row_marks(
    columns: Columns, listed: sp.csr_array | None = None
) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
    """``[rows, labels]`` of 1 and -1, which rows are blank, and which say "?" for "not known".

    ``listed`` marks the labels that the cells name, if they have already been read as paths.
    """
    table, lookup, headings = columns.table, columns.lookup, columns.having("label")

    def is_name(cell: str) -> bool:
        return mark_of(cell) not in (0, 1) and lookup.knows_all(cell)

    flags = list(filter(lookup.named_by, headings)) if listed is None else []
    flags = [heading for heading in flags if not any(map(is_name, {*table.column(heading)}))]
    lists = list(filterfalse(set(flags).__contains__, headings))
    marks = sp.csr_array((len(table), len(lookup.labels)), dtype=np.int8)
    if lists:
        marks = _listed_marks(table, lists, lookup) if listed is None else listed
        for heading in columns.having("presence"):
            marks = sp.csr_array(marks.multiply(_mark_values(table, [heading], blank=1)))
    if flags:
        values = _mark_values(table, flags)
        rows, positions = values.nonzero()
        with errors_at(table.path):
            places = np.array([lookup.columns([lookup.named_by(h) or h])[0] for h in flags])
        present, unknown = (
            sp.csr_array((values[rows, positions] == v, (rows, places[positions])), marks.shape)
            for v in (1, UNKNOWN)
        )
        marks = signed_targets((marks == 1) + present, (marks < 0) + unknown)
    rows = np.flatnonzero((marks == 1).sum(1) == 0)
    blanks = {text for text in MISSING - {"none"} if not lookup.knows(text)}
    cells = [set(map(str.casefold, own)) for own in table.columns(headings)[rows].tolist()]
    is_blank, is_open = np.zeros((2, len(table)), bool)
    is_blank[rows] = [own <= blanks for own in cells]
    is_open[rows] = [bool(lists) and "?" in own for own in cells]
    return marks, is_blank, is_blank & is_open


def _listed_marks(table: Table, headings: Sequence[str], lookup: Lookup) -> sp.csr_array:
    """The labels that these columns name: plain lists at once, and each other kind of row once."""
    cells = np.column_stack([_unflagged(table, heading, lookup) for heading in headings])
    columns, ptr = lookup.plain_columns(cells.ravel().tolist())
    ptr = ptr[:: len(headings)]
    others = np.flatnonzero(np.minimum.reduceat(columns, ptr[:-1]) < 0)
    plain = from_flat_columns(columns.clip(0), ptr, len(lookup.labels))
    kind, firsts = numbered(*cells[others].T.tolist())
    found = []
    for row in others[firsts].tolist():
        with errors_at(table.place(row)):
            found.append(lookup.columns(item for cell in cells[row] for item in lookup.items(cell)))
    rows = np.arange(len(table))
    rows[others] = len(table) + kind
    return sp.vstack([plain, from_columns(found, len(lookup.labels))], format="csr")[rows]


def _unflagged(table: Table, heading: str, lookup: Lookup) -> np.ndarray:
    """In a column of lists such as ``[1, 0, 1]``, the place of each 1 is a label's number."""
    cells = table.column(heading)
    if not all(map(_FLAGS.fullmatch, filter(None, cells))):
        return cells
    flags = {cell: re.findall(r"(?<!\.)[01]", cell) for cell in set(cells) - {""}}
    sizes = set(map(len, flags.values()))
    if not sizes or (sizes == {2} and len(flags) == 1 and len({*flags[max(flags)]}) == 2):
        return cells
    if len(sizes) > 1 or not all(str(place) in lookup.taxonomy for place in range(max(sizes))):
        raise ValueError(
            f'{table.path}: "{heading}" holds lists of 0s and 1s, but nothing says which label '
            "each place is. Write the labels' names, or number the taxonomy's labels from 0."
        )
    lists = {c: str([str(i) for i, f in enumerate(own) if f == "1"]) for c, own in flags.items()}
    return np.array([lists.get(cell, "") for cell in cells], object)


def _mark_values(table: Table, headings: Sequence[str], *, blank: int | None = None) -> np.ndarray:
    cells = table.columns(headings)
    meanings = {cell: mark_of(cell) for cell in set(cells.ravel().tolist())}
    if wrong := [cell for cell, meaning in meanings.items() if meaning is None]:
        row, column = np.argwhere(np.isin(cells, wrong))[0]
        raise ValueError(
            f'{table.place(row)}: "{headings[column]}" must be 1, 0, or -1 for unknown, but is '
            f'"{cells[row, column]}". Threshold votes or scores first. If it is no label, name it '
            f"with {option('ignore')}."
        )
    # Where nobody writes 0, either -1 or a blank is how they say no.
    minus = [cell for cell in meanings if cell.startswith("-") and 0 not in meanings.values()]
    if minus and "" in meanings and not blank:
        raise ValueError(
            f"{table.path} marks labels with 1, -1 and blanks, so either may mean absent. Write 0 "
            "for absent."
        )
    meanings |= {"": blank or UNKNOWN * (0 in meanings.values())} | dict.fromkeys(minus, 0)
    values = np.fromiter(map(meanings.__getitem__, cells.ravel().tolist()), np.int8, cells.size)
    return values.reshape(cells.shape)


def row_times(table: Table, headings: list[str]) -> np.ndarray:
    """Starts and ends in seconds. A row without either, as for a silent file, spans all of it."""
    cells = table.columns(headings)
    is_blank = (cells == "").all(1, keepdims=True)
    in_seconds = replace(table, header=headings, cells=np.vectorize(_from_clock, "O")(cells))
    times = in_seconds.numbers(headings, rule="a time", valid=lambda t: (t >= 0) | is_blank)
    times /= [1000 if "ms" in heading_words(heading) else 1 for heading in headings]
    for row in np.flatnonzero(times[:, 0] > times[:, 1])[:1]:
        raise ValueError(
            f"{table.place(row)}: it ends at {times[row, 1]:g}, before its start. Swap them. If "
            f"these are no times, name one with {option('ignore')}."
        )
    return np.where(is_blank, [0, np.inf], times)


def _from_clock(cell: str) -> str:
    if not (clock := CLOCK.fullmatch(cell)):
        return cell
    return str(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]))


def voted(
    opinions: sp.csr_array, sample: np.ndarray, voters: np.ndarray, votes: str
) -> sp.csr_array:
    """Ancestors are voted on too, so "dog" against "cat" still gives "animal"."""
    yes, unsure = summed(sample, opinions == 1), summed(sample, opinions < 0)
    rows, columns = (yes + unsure).nonzero()
    ayes = yes[rows, columns] if len(rows) else rows
    noes = voters[rows] - ayes - (unsure[rows, columns] if len(rows) else rows)
    wins = {"any": ayes > 0, "majority": ayes > noes, "all": (ayes > 0) & (noes == 0)}[votes]
    is_open = (ayes == noes) & ((votes == "majority") | (ayes == 0))
    entries = np.select([wins, is_open], [1, UNKNOWN]).astype(np.int8)
    return sp.csr_array((entries, (rows, columns)), shape=yes.shape)


def numbered(*columns: Sequence[Hashable]) -> tuple[np.ndarray, list[int]]:
    """Each distinct row's number, in order of first appearance, and the first row with each."""
    if len(set(columns[0])) == len(columns[0]):
        return np.arange(len(columns[0])), list(range(len(columns[0])))
    first_rows: dict[Hashable, int] = {}
    rows = list(map(first_rows.setdefault, zip(*columns, strict=True), count()))
    firsts = list(first_rows.values())
    return np.searchsorted(firsts, rows), firsts


def summed(group: np.ndarray, mask: sp.csr_array) -> sp.csr_array:
    members = sp.csr_array((np.ones(len(group), dtype=np.int32), (group, np.arange(len(group)))))
    return members @ mask
