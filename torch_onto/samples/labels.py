"""Samples' targets, and how they find their features or files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from .._arrays import UNKNOWN, to_numpy
from .._messages import option, quoted, repeated
from ..io import Account, StrPath, Table
from ..io.files import content_suffix, files_under, visible_files
from ..io.spelling import loosely
from ..taxonomy import Taxonomy
from .columns import GIVES_LABELS_AWAY, Columns, is_class_number
from .form import LabelForm
from .formats import parse
from .headings import GAPS
from .id_column import find_id
from .lookup import Lookup
from .matching import matched, refuse_missing
from .parsed import Parsed

_NO_FILE = Account("", "arrays")
INPUT_ROLES = ("feature", "text", "category", "date")


@dataclass(frozen=True, eq=False, repr=False)
class SampleLabels:
    """What :func:`read_labels` found. Every result has a row for each of ``ids``, in order."""

    taxonomy: Taxonomy
    ids: list[str]
    """They repeat only where a file has several segments."""
    targets: sp.csr_array
    """Sparse ``[samples, labels]``: 1 for the labels and their ancestors, and -1 for unknown."""
    segments: np.ndarray | None = None
    """``[samples, 2]``: starts and ends in seconds, if the file has them."""
    groups: np.ndarray | None = None
    """Each sample's group, if ``read_labels`` was given the column."""
    empty: Any = None
    """``[samples]``: whether the sample's label cells are empty."""
    labelled: Any = None
    """``[samples]``: whether anybody has labelled the sample. If not, its row of ``y`` is -1."""
    account: Account = _NO_FILE
    """The file's layout, each column's role, and what was left out. Print it."""
    table: Table | None = None
    """The cells of every column, with a row for each sample."""
    matrix: Any = None
    """The features of an ARFF or libsvm file. They are sparse if the file's are."""
    matrix_names: list[str] | None = None
    """The names of the columns of ``matrix``, if the file has them."""
    form: LabelForm = field(default_factory=LabelForm)
    """How the labels were written."""
    unseen: Mapping[str, list[tuple[str, ...]]] = field(default_factory=dict)
    """By id, the paths that the taxonomy lacks, if ``read_labels`` was given a ``form``."""

    def __post_init__(self) -> None:
        for name, value in {"empty": False, "labelled": True}.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, np.full(len(self), value))

    @property
    def y(self) -> np.ndarray:
        """The targets as a dense array."""
        y = self.targets.astype(np.float32).toarray()
        y[~self.labelled] = UNKNOWN
        return y

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the columns of :meth:`features`. A libsvm file has none."""
        return self.account.headings("feature") if self.matrix is None else self.matrix_names

    def select(
        self, ids: Iterable[Any], *, missing: Literal["error", "absent", "unknown"] = "error"
    ) -> SampleLabels:
        """The samples with these ids, in this order.

        Args:
            ids: The ids to keep.
            missing: Whether an id without a row is a mistake, a sample that has no label, or a
                sample that nobody has labelled.

        Returns:
            The chosen samples. An id with several segments gives all of them.
        """
        if missing not in ("error", "absent", "unknown"):
            raise ValueError(f'missing must be "error", "absent" or "unknown", but is {missing!r}.')
        wanted, rows = list(map(str, ids)), dict[str, list[int]]()
        for row, own in enumerate(self.ids):
            rows.setdefault(own, []).append(row)
        lacking = [each for each in wanted if each not in rows]
        if missing == "error":
            fix = 'Pass missing="absent" if they have none.'
            refuse_missing(lacking, rows, "row of labels", fix)
        chosen = [(each, row) for each in wanted for row in rows.get(each, [len(self)])]
        ids, order = [each for each, _ in chosen], [row for _, row in chosen]
        filler = np.full((1, len(self.taxonomy)), UNKNOWN * (missing == "unknown"), dtype=np.int8)
        groups = self.groups
        if groups is not None:  # A sample without a row is a group of its own.
            groups = np.array([groups[row] if row < len(self) else each for each, row in chosen])
        return replace(
            self,
            ids=ids,
            targets=sp.vstack([self.targets, sp.csr_array(filler)], format="csr")[order],
            segments=None if self.segments is None else np.r_[self.segments, [[0, np.inf]]][order],
            groups=groups,
            empty=np.append(self.empty, True)[order],
            labelled=np.append(self.labelled, missing == "absent")[order],
            table=None if lacking or self.table is None else self.table.take(order),
            matrix=None if lacking or self.matrix is None else self.matrix[order],
        )

    def features(
        self,
        source: Any = None,
        *,
        ids: Sequence[Any] | None = None,
        id: str | None = None,
        columns: Sequence[str] | None = None,
    ) -> Any:
        """The samples' numbers, from their own file or joined by id from elsewhere.

        Args:
            source: A table's path, a data frame, a mapping from id to vector, or a matrix.
            ids: For a matrix, the id of each row.
            id: For a table or a data frame, the heading of the ids.
            columns: For a file, the headings to read. By default they are ``feature_names``.

        Returns:
            ``[samples, features]``, with NaN for what is missing. A file gives float64.
        """
        if isinstance(source, str | os.PathLike):
            is_own = self.table is not None and not id and Path(source).samefile(self.table.path)
            labels = self if is_own else joined(self, source, {"id": [id] if id else []})
            account = labels.account
            unused = [h for role in INPUT_ROLES[1:] for h in account.headings(role)]
            unused += [h for h, why in account.left_out.items() if why == GIVES_LABELS_AWAY]
            if unused and columns is None:
                warnings.warn(f"{quoted(unused)} are not features. {account}", stacklevel=2)
            return labels.features(columns=columns)
        if source is None:
            return self._own_features(self.feature_names if columns is None else list(columns))
        if hasattr(source, "columns") and ids is None:
            heading = id or next((h for h in self.account.headings("id") if h in source), None)
            frame = source.set_index(heading) if heading else source
            if heading or type(frame.index).__name__ != "RangeIndex":
                used = [h for h, role in self.account.roles.items() if role not in INPUT_ROLES]
                frame = frame.drop(columns=[*used, *self.account.left_out], errors="ignore")
                frame = frame.iloc[self._rows_among(list(map(str, frame.index)))]
                targets = distinct_targets(self.targets)
                kept = [h for h in frame if not is_class_number(str(h), frame[h], targets)]
                return frame[kept].to_numpy(float, na_value=np.nan)
        elif isinstance(source, Mapping):
            source, ids = np.stack([to_numpy(row) for row in source.values()]), list(source)
        values = sp.csr_array(source) if sp.issparse(source) else to_numpy(source)
        if ids is None or len(ids) != values.shape[0]:
            raise ValueError(
                "Features join labels by id, not by row order. Pass ids= with one for each of the "
                f"{values.shape[0]} rows, or name a table's column of them with id=."
            )
        return values[self._rows_among(list(map(str, ids)))]

    def _own_features(self, names: list[str] | None) -> Any:
        if self.matrix is not None:
            if names == self.matrix_names:
                return self.matrix
            places = {name: place for place, name in enumerate(self.matrix_names or ())}
            lacking = [name for name in names or () if name not in places]
            refuse_missing(lacking, places, f"attribute in {self.account.path}", "Add it.")
            return self.matrix[:, [places[name] for name in names or ()]]
        if not names or (table := self.table) is None:
            raise ValueError(f"There are no columns of features in {self.account}")
        return numbers_or_gaps(table, names)

    def _rows_among(self, keys: list[str]) -> list[int]:
        if twice := repeated(keys):
            raise ValueError(f"The features have several rows for {quoted(twice)}. Keep one each.")
        return matched(self.ids, keys, "row of features")

    def files(self, folder: StrPath, *, suffixes: Iterable[str] | None = None) -> list[Path]:
        """Each sample's file under ``folder``. An id is its path there, its name or its stem.

        Args:
            folder: Where the files are, at any depth.
            suffixes: Count only such files, as in ``[".wav"]``.

        Returns:
            A path for each sample.
        """
        files = visible_files(folder) if suffixes is None else files_under([folder], suffixes)
        paths = [file.relative_to(folder).as_posix() for file in files]
        return [files[row] for row in matched(self.ids, paths, f"file in {folder}")]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"SampleLabels(samples={len(self)}, labels={len(self.taxonomy)})"


def numbers_or_gaps(table: Table, names: list[str], decimal: str = "") -> np.ndarray:
    def is_valid(values: np.ndarray) -> np.ndarray:
        valid = np.abs(values) <= np.finfo(np.float32).max
        faults = table.columns(names)[~valid] if not valid.all() else ()
        valid[~valid] = [cell.casefold() in GAPS for cell in faults]
        return valid

    fix = f" Correct it, or name the column with {option('category')} or {option('ignore')}."
    return table.numbers(names, rule="a number or empty", valid=is_valid, fix=fix, decimal=decimal)


def joined(labels: SampleLabels, path: StrPath, named: Mapping[str, Sequence[str]]) -> SampleLabels:
    """The same samples, with the inputs that another table has under their ids."""
    own, likely = labels.account, next(iter(labels.account.headings("id")), None)
    parsed, columns, heading = read_inputs(path, Lookup(labels.taxonomy), None, likely, named, ())
    lines = row_ids(parsed.table, None)  # As answers name the rows of a table without ids.
    is_by_line = not set(lines).isdisjoint(labels.ids)
    if heading is None and not is_by_line:
        raise ValueError(
            f"{path}: features join labels by id, not by row order. Name the id column with "
            f"{option('id')}."
        )
    rows = labels._rows_among(lines if is_by_line else row_ids(parsed.table, heading))
    columns.table = table = parsed.table.take(rows)
    # What the label file uses or ignores is no input here either.
    roles = {h: role for h, role in own.roles.items() if role not in (*INPUT_ROLES, "id")}
    ignored = {h: why for h, why in own.left_out.items() if why == "ignored"}
    columns.roles |= {table.heading(h) if h in table else h: role for h, role in roles.items()}
    columns.left_out |= {table.heading(h) if h in table else h: why for h, why in ignored.items()}
    columns.find_inputs(distinct_targets(labels.targets) if labels.labelled.any() else None)
    layout = f"{own.layout}, joined by id to {path}"
    return replace(
        labels,
        groups=groups_in(table, named) if named.get("group") else labels.groups,
        account=Account(own.path, layout, own.counts, columns.roles, columns.left_out),
        table=table,
        matrix=parsed.matrix if parsed.matrix is None else parsed.matrix[rows],
        matrix_names=parsed.feature_names,
    )


def groups_in(table: Table, named: Mapping[str, Sequence[str]]) -> np.ndarray:
    return np.array(list(map(loosely, table.text(named["group"][0]))))


def read_inputs(
    path: StrPath,
    lookup: Lookup,
    sheet: str | None,
    likely_id: str | None,
    named: Mapping[str, Sequence[str]],
    needed: Sequence[str],
) -> tuple[Parsed, Columns, str | None]:
    """A file whose labels are not wanted, its columns, and the heading of its ids."""
    is_arff = content_suffix(path) == ".arff"  # There a needed attribute stays in the matrix.
    parsed = parse(path, lookup, sheet, (), [*named.get("id", ()), *needed[: not is_arff]])
    if likely_id and likely_id in parsed.table and not named.get("id"):
        named = {**named, "id": [likely_id]}
    columns = Columns(parsed, lookup, named)
    columns.refuse_row_of_sums()
    for heading in map(parsed.table.heading, needed if parsed.matrix is None else ()):
        columns.left_out.pop(heading, None)
        columns.roles.setdefault(heading, columns.kind(heading))
    return parsed, columns, find_id(columns, merging=False)


def row_ids(table: Table, heading: str | None) -> list[str]:
    """The cells of a column, or without one the file's name and each row's line."""
    name = Path(table.path).name
    return table.text(heading) if heading else [f"{name}:{line}" for line in table.lines]


def distinct_targets(targets: sp.csr_array) -> np.ndarray:
    """A number for each sample, which samples share if they have the same labels."""
    return targets @ np.random.default_rng(0).integers(2**48, size=targets.shape[1])
