"""A file or folder of samples' labels to targets."""

import re
import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
import scipy.sparse as sp

from .._arrays import UNKNOWN, from_columns, from_flat_columns, signed_targets
from .._messages import errors_at, quoted
from ..io import StrPath, Table
from ..io.collection import paused_collection
from ..io.files import files_under, visible_files
from ..io.spelling import loosely
from ..taxonomy import Taxonomy
from .headings import MARKS
from .labels import SampleLabels
from .layout import Layout
from .lookup import Lookup
from .tables import read_label_table

Votes = Literal["majority", "any", "all"]

_SUMS = ("total", "totals", "grand total", "sum")


@paused_collection()
def read_labels(
    path: StrPath,
    taxonomy: Taxonomy,
    *,
    id: str | None = None,
    label: str | Sequence[str] | None = None,
    annotator: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    votes: Votes = "majority",
    partial: bool = False,
    sheet: str | None = None,
    suffixes: Collection[str] | None = None,
) -> SampleLabels:
    """Read a table of labels (text, JSON or a workbook), or a folder with a folder for each class.

    A table has a column of names or lists, a 0/1 column for each label, or a row for each sample
    and label. With a start and an end, each segment is a sample. An empty cell means no label.

    Args:
        id: The heading of the samples' ids or file names.
        label: The heading of the labels, or several.
        annotator: The heading of who gave the row.
        group: The heading of what must stay on one side of a split, such as the recording.
        ignore: Headings that are neither labels nor features.
        votes: How many of a sample's annotators must give a label. A tied majority is unknown.
        partial: As for :meth:`Taxonomy.encode`.
        sheet: The sheet of a workbook.
        suffixes: In a folder, count only such files as samples, as in ``[".wav"]``.
    """
    if votes not in ("majority", "any", "all"):
        raise ValueError(f'votes must be "majority", "any" or "all", but is {votes!r}.')
    lookup = Lookup(taxonomy)
    if Path(path).is_dir():
        if group is not None:
            raise ValueError(f"group= names a column, but {path} is a folder. Give a label file.")
        return _read_folders(Path(path), lookup, partial, suffixes)
    chosen = [label] if isinstance(label, str) else list(label or ())
    table = read_label_table(path, lookup, [*filter(None, [id, annotator]), *chosen], sheet)
    aside = [table.heading(heading) for heading in [*filter(None, [group]), *ignore]]
    layout = Layout.of(table, lookup, id, chosen, annotator, aside)
    ids = (
        [f"{Path(path).name}:{line}" for line in table.lines]
        if layout.id is None
        else table.text(layout.id)
    )
    times = _times(table, layout.times) if layout.times else np.zeros((len(table), 0))
    opinion, opinion_firsts = sample, firsts = _numbered(ids, *times.T.tolist())
    if layout.annotator:
        opinion, opinion_firsts = _numbered(sample.tolist(), table.text(layout.annotator))

    marks = _row_marks(layout, lookup)
    _refuse_row_of_sums(table, marks)
    if len(opinion_firsts) < len(table):
        marks = signed_targets(*(_summed(opinion, mask) > 0 for mask in (marks == 1, marks < 0)))
    opinions = taxonomy.complete(marks, partial=partial)
    targets = _voted(opinions, sample[opinion_firsts], votes) if layout.annotator else opinions
    used = [*layout.lists, *layout.marks, *layout.times, layout.annotator, layout.value, *aside]
    segments = times[firsts] if layout.times else None
    return SampleLabels(
        taxonomy,
        ids if len(firsts) == len(ids) else [ids[row] for row in firsts],
        targets,
        segments,
        layout.id,
        tuple(filter(None, used)),
        None if group is None else np.array([loosely(cell) for cell in table.text(group)])[firsts],
        (Path(path), sheet),
    )


def _read_folders(
    root: Path, lookup: Lookup, partial: bool, suffixes: Collection[str] | None
) -> SampleLabels:
    found = files_under([root], suffixes) if suffixes else visible_files(root)
    files = [file.relative_to(root) for file in found]
    if loose := [file for file in files if len(file.parts) == 1]:
        warnings.warn(
            f"{root}: {quoted(loose)} are in no class's folder, and are left out.", stacklevel=3
        )
    files = [file for file in files if len(file.parts) > 1]
    if not files:
        raise ValueError(
            f"{root} has no files in folders. Give each class a folder of its samples."
        )
    by_folder = {}
    for folder in dict.fromkeys(file.parent for file in files):
        with errors_at(root / folder):
            by_folder[folder] = lookup.columns(folder.parts)
    marks = from_columns([by_folder[file.parent] for file in files], len(lookup.labels))
    targets = lookup.taxonomy.complete(marks, partial=partial)
    return SampleLabels(lookup.taxonomy, [file.as_posix() for file in files], targets)


def _refuse_row_of_sums(table: Table, marks: sp.csr_array) -> None:
    if loosely(first := table.cells[-1, 0]).rstrip(":") in _SUMS and not marks[[-1]].nnz:
        raise ValueError(
            f'{table.place(len(table) - 1)}: "{first}" has no label, and looks like a row of sums. '
            "Delete the row, or give the sample another id."
        )


def _row_marks(layout: Layout, lookup: Lookup) -> sp.csr_array:
    """``[rows, labels]`` of 1 and -1, as each row gives them."""
    table, width = layout.table, len(lookup.labels)
    marks = sp.csr_array((len(table), width), dtype=np.int8)
    if layout.lists:
        marks = listed_marks(table, layout.lists, lookup)
    if layout.value:
        marks = sp.csr_array(marks.multiply(_mark_values(table, [layout.value], blank=1)))
    if layout.marks:
        values = _mark_values(table, list(layout.marks))
        rows, positions = values.nonzero()
        columns = np.array(list(layout.marks.values()))[positions]
        own = [
            sp.csr_array((values[rows, positions] == v, (rows, columns)), marks.shape)
            for v in (1, UNKNOWN)
        ]
        marks = signed_targets((marks == 1) + own[0], (marks < 0) + own[1])
    return marks


def listed_marks(table: Table, headings: Sequence[str], lookup: Lookup) -> sp.csr_array:
    """The labels that these columns name: plain lists at once, and each other kind of row once."""
    cells = table.columns(headings)
    columns, ptr = lookup.plain_columns(cells.ravel().tolist())
    ptr = ptr[:: len(headings)]
    is_plain = np.minimum.reduceat(columns, ptr[:-1]) >= 0
    plain = from_flat_columns(columns.clip(0), ptr, len(lookup.labels))
    if is_plain.all():
        return plain
    others = np.flatnonzero(~is_plain)
    kind, firsts = _numbered(*cells[others].T.tolist())
    found = []
    for row in others[firsts].tolist():
        try:
            found.append(lookup.columns(item for cell in cells[row] for item in lookup.items(cell)))
        except ValueError as error:
            raise ValueError(f"{table.place(row)}: {error}") from None
    rows = np.arange(len(table))
    rows[others] = len(table) + kind
    return sp.vstack([plain, from_columns(found, len(lookup.labels))], format="csr")[rows]


def _mark_values(table: Table, headings: Sequence[str], *, blank: int | None = None) -> np.ndarray:
    cells = table.columns(headings)
    meanings = {cell: MARKS.get(cell.casefold()) for cell in set(cells.ravel().tolist())}
    if wrong := [cell for cell, meaning in meanings.items() if meaning is None]:
        row, column = np.argwhere(np.isin(cells, wrong))[0]
        raise ValueError(
            f'{table.place(row)}: "{headings[column]}" must be 1, 0, or -1 for unknown, but is '
            f'"{cells[row, column]}". Threshold votes or scores first.'
        )
    # Where nobody writes 0, a blank is how they say no.
    meanings[""] = blank or UNKNOWN * (0 in meanings.values())
    values = np.fromiter(map(meanings.__getitem__, cells.ravel().tolist()), np.int8, cells.size)
    return values.reshape(cells.shape)


def _times(table: Table, headings: list[str]) -> np.ndarray:
    """Starts and ends in seconds. A row without either, as for a silent file, spans all of it."""
    cells = table.columns(headings)
    is_blank = (cells == "").all(1, keepdims=True)
    in_seconds = replace(table, header=headings, cells=np.vectorize(_from_clock, "O")(cells))
    times = in_seconds.numbers(
        headings, rule="a time in seconds", valid=lambda t: (t >= 0) | is_blank
    )
    times = np.where(is_blank, [0, np.inf], times)
    for row in np.flatnonzero(times[:, 0] > times[:, 1])[:1]:
        raise ValueError(
            f"{table.place(row)}: it ends at {times[row, 1]:g}, before its start. Swap them."
        )
    return times


def _from_clock(cell: str) -> str:
    if not (clock := re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d*)?)", cell)):
        return cell
    return str(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]))


def _voted(opinions: sp.csr_array, sample: np.ndarray, votes: Votes) -> sp.csr_array:
    """Ancestors are voted on too, so "dog" against "cat" still gives "animal"."""
    yes, unsure = _summed(sample, opinions == 1), _summed(sample, opinions < 0)
    rows, columns = (yes + unsure).nonzero()
    ayes = yes[rows, columns] if len(rows) else rows
    noes = np.bincount(sample)[rows] - ayes - (unsure[rows, columns] if len(rows) else rows)
    wins = {"any": ayes > 0, "majority": ayes > noes, "all": (ayes > 0) & (noes == 0)}[votes]
    is_open = (ayes == noes) & ((votes == "majority") | (ayes == 0))
    entries = np.select([wins, is_open], [1, UNKNOWN]).astype(np.int8)
    return sp.csr_array((entries, (rows, columns)), shape=yes.shape)


def _numbered(*columns: Sequence[Hashable]) -> tuple[np.ndarray, list[int]]:
    """Each distinct row's number, in order of first appearance, and the first row with each."""
    if len(set(columns[0])) == len(columns[0]):
        return np.arange(len(columns[0])), list(range(len(columns[0])))
    first_rows: dict[Hashable, int] = {}
    rows = list(map(first_rows.setdefault, zip(*columns, strict=True), count()))
    firsts = list(first_rows.values())
    return np.searchsorted(firsts, rows), firsts


def _summed(group: np.ndarray, mask: sp.csr_array) -> sp.csr_array:
    members = sp.csr_array((np.ones(len(group), dtype=np.int32), (group, np.arange(len(group)))))
    return members @ mask
