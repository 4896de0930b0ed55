"""A file or a folder of samples to their targets."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._arrays import from_columns, signed_targets, to_numpy
from .._messages import errors_at, option, quoted
from ..io import Account, StrPath, read_text
from ..io.arff import Arff
from ..io.collection import paused_collection
from ..io.files import files_under, visible_files
from ..taxonomy import Taxonomy
from ..taxonomy.formats.arff import arff_parts
from .arff import parse_arff
from .columns import Columns
from .formats import parse
from .id_column import find_id
from .label_columns import by_annotator, find_labels
from .labels import SampleLabels, distinct_targets, groups_in, joined, read_inputs, row_ids
from .lookup import Lookup
from .parsed import Parsed
from .targets import numbered, row_marks, row_times, summed, voted

Votes = Literal["majority", "any", "all"]


@paused_collection()
def read_labels(
    path: StrPath,
    taxonomy: Taxonomy,
    *,
    id: str | None = None,
    label: str | Sequence[str] | None = None,
    annotator: str | None = None,
    group: str | None = None,
    text: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] = (),
    inputs: StrPath | None = None,
    votes: Votes = "majority",
    partial: bool = False,
    empty: Literal["absent", "unlabelled"] | None = "absent",
    sheet: str | None = None,
    suffixes: Collection[str] | None = None,
) -> SampleLabels:
    r"""Read samples and their labels from a file, or from a folder with a folder for each class.

    A column gets a role only if its cells bear it out, and the result's ``account`` lists the
    roles. :doc:`labels` describes the layouts and formats.

    Args:
        path: The file or folder.
        taxonomy: The labels, which are found by id, name or path.
        id: The heading of the samples' ids or file names. Rows with one id are one sample.
        label: The heading of the labels, or several.
        annotator: The heading of who gave the row.
        group: The heading of what must stay on one side of a split, such as the recording.
        text: The heading of the texts, or several.
        ignore: Headings that are neither labels nor inputs.
        inputs: A second table, which has the samples' features or texts under their ids.
        votes: How many of a sample's annotators must give a label. A tied majority is unknown.
        partial: As for :meth:`Taxonomy.encode`.
        empty: Whether an empty label cell says that the sample has no label, or that nobody has
            labelled it. With ``"unlabelled"``, the file need not have a column of labels.
            ``None`` is ``"unlabelled"`` for a file that gives no label at all, and otherwise
            ``"absent"``.
        sheet: The sheet of a workbook.
        suffixes: In a folder, count only such files as samples, as in ``[".wav"]``.

    Returns:
        The samples' ids, targets and inputs.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "pets.csv")
        ...     _ = path.write_text("weight,label\n31.5,dog\n4.2,cat\n")
        ...     labels = read_labels(path, tax)
        >>> labels.y.tolist(), labels.features().tolist()
        ([[1.0, 1.0, 0.0], [1.0, 0.0, 1.0]], [[31.5], [4.2]])
    """
    if votes not in ("majority", "any", "all"):
        raise ValueError(f'votes must be "majority", "any" or "all", but is {votes!r}.')
    if empty not in ("absent", "unlabelled", None):
        raise ValueError(f'empty must be "absent", "unlabelled" or None, but is {empty!r}.')
    lookup = Lookup(taxonomy)
    # These may name columns of either file.
    either = {"ignore": ignore, "text": text, "group": group, "id": id}
    shared = {role: _listed(headings) for role, headings in either.items()}
    if Path(path).is_dir():
        if group is not None and inputs is None:
            raise ValueError(f"{option('group')} names a column, but {path} is a folder.")
        labels, here = _read_folders(Path(path), lookup, partial, suffixes), {}
    else:
        named = {"annotator": _listed(annotator), "label": _listed(label)}
        aside = named["annotator"] + ([] if inputs else list(chain(*shared.values())))
        parsed = parse(path, lookup, sheet, named["label"], aside)
        here = {r: [h for h in shared[r] if not inputs or h in parsed.table] for r in shared}
        labels = _labelled(parsed, lookup, here | named, votes, partial, empty)
    if inputs is None:
        return labels
    rest = {role: [h for h in own if h not in here.get(role, ())] for role, own in shared.items()}
    return joined(labels, inputs, rest)


@paused_collection()
def read_unlabelled(
    path: StrPath,
    taxonomy: Taxonomy,
    *,
    columns: Sequence[str] = (),
    id: str | None = None,
    sheet: str | None = None,
) -> SampleLabels:
    """Read samples to predict for. Each row is one, and any labels in the file are not read.

    Args:
        path: A file in any format that :func:`read_labels` takes.
        taxonomy: The model's taxonomy.
        columns: The headings that the model needs.
        id: The heading of the ids, if the file has that column.
        sheet: The sheet of a workbook.

    Returns:
        The samples' ids and inputs. None is ``labelled``.
    """
    parsed, found, heading = read_inputs(path, Lookup(taxonomy), sheet, id, {}, columns)
    found.find_inputs(None)
    ids = row_ids(parsed.table, heading if heading and parsed.table.column(heading).all() else None)
    targets = sp.csr_array((len(ids), len(taxonomy)), dtype=np.int8)
    account = Account(str(path), parsed.layout, {"samples": len(ids)}, found.roles, found.left_out)
    labels = SampleLabels(taxonomy, ids, targets, account=account, table=parsed.table)
    labels.empty[:], labels.labelled[:] = True, False
    return replace(labels, matrix=parsed.matrix, matrix_names=parsed.feature_names)


class ArffSamples(NamedTuple):
    """What :func:`read_arff` found."""

    x: np.ndarray
    """``[samples, features]``. Missing values are NaN, and a nominal attribute is one-hot."""
    y: np.ndarray
    """``[samples, labels]``: 1 for the labels and their ancestors, and -1 for unknown."""
    taxonomy: Taxonomy
    feature_names: list[str]


@paused_collection()
def read_arff(path: StrPath, taxonomy: Taxonomy | None = None) -> ArffSamples:
    """Read an ARFF file as dense arrays. :func:`read_labels` keeps sparse rows sparse.

    Args:
        path: The file.
        taxonomy: By default that of the file's hierarchical class. Pass one split's to give
            the others its columns. A file with a 0/1 attribute for each label needs it.

    Returns:
        The features, the targets, the taxonomy and the features' names.
    """
    arff = Arff(read_text(path), path)
    if taxonomy is None:
        if arff.class_column is None:
            raise ValueError(f"{path} has no hierarchical class. Pass the taxonomy of its labels.")
        with errors_at(path):
            taxonomy = Taxonomy(*arff_parts(arff, None))
    lookup = Lookup(taxonomy)
    parsed = parse_arff(arff, lookup, (), ())
    labels = _labelled(parsed, lookup, {})
    return ArffSamples(to_numpy(labels.matrix), labels.y, taxonomy, parsed.feature_names or [])


def _labelled(
    parsed: Parsed,
    lookup: Lookup,
    named: dict[str, list[str]],
    votes: str = "majority",
    partial: bool = False,
    empty: str | None = "absent",
) -> SampleLabels:
    if parsed.layout == "a table" and not named.get("label"):
        parsed = parsed._replace(table=by_annotator(parsed.table, lookup))
    table, columns = parsed.table, Columns(parsed, lookup, named)
    columns.refuse_row_of_sums()
    if not columns.having("label"):
        columns.roles |= dict.fromkeys(find_labels(columns), "label")
    if not columns.having("label") and empty == "absent":
        raise ValueError(
            f"{table.path}: none of the columns {quoted(table.header)} clearly holds labels of "
            f"the taxonomy. Name the right one with {option('label')}, or read samples that nobody "
            f"has labelled with {option('empty', 'unlabelled')}."
        )
    columns.find_parts()
    ids = row_ids(table, find_id(columns, merging=parsed.matrix is None))
    timed = columns.having("start") + columns.having("end")
    times = row_times(table, timed) if timed else np.zeros((len(table), 0))
    opinion, opinion_firsts = sample, firsts = numbered(ids, *times.T.tolist())
    for heading in columns.having("annotator"):
        opinion, opinion_firsts = numbered(sample.tolist(), table.column(heading).tolist())

    nothing = np.zeros(len(table), bool)
    marks, is_blank, is_open = (
        row_marks(columns) if parsed.marks is None else (parsed.marks, nothing, nothing)
    )
    are_blanks_open = empty == "unlabelled" or (empty is None and is_blank.all())
    counts = ~(is_blank if are_blanks_open else is_open)
    marks = marks if counts.all() else sp.csr_array(marks.multiply(counts[:, None]))
    if len(opinion_firsts) < len(table):
        marks = signed_targets(*(summed(opinion, mask) > 0 for mask in (marks == 1, marks < 0)))
    targets = lookup.taxonomy.complete(marks, partial=partial)
    voters = np.bincount(sample[opinion_firsts], np.bincount(opinion, counts) > 0)
    if columns.having("annotator"):
        targets = voted(targets, sample[opinion_firsts], voters, votes)

    if len(firsts) < len(table):
        for heading in columns.free():
            if (table.column(heading) != table.column(heading)[firsts][sample]).any():
                columns.left_out[heading] = "they differ between the rows of a sample"
    sizes = {"samples": len(firsts)} | ({"rows": len(table)} if len(firsts) < len(table) else {})
    columns.table = table = table.take(firsts) if len(firsts) < len(table) else table
    columns.find_inputs(distinct_targets(targets) if voters.any() else None)
    is_empty = np.bincount(sample, ~is_blank) == 0
    sizes |= {"with empty label cells": int(is_empty.sum())} if is_empty.any() else {}
    return SampleLabels(
        lookup.taxonomy,
        ids if len(ids) == len(firsts) else [ids[row] for row in firsts],
        targets,
        times[firsts] if timed else None,
        groups_in(table, named) if named.get("group") else None,
        is_empty,
        voters > 0,
        Account(str(table.path), parsed.layout, sizes, columns.roles, columns.left_out),
        table,
        parsed.matrix if parsed.matrix is None else parsed.matrix[firsts],
        parsed.feature_names,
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
    if not (files := [file for file in files if len(file.parts) > 1]):
        raise ValueError(f"{root} has no files in folders. Give each class a folder of samples.")
    by_folder = {}
    for folder in dict.fromkeys(file.parent for file in files):
        with errors_at(root / folder):
            by_folder[folder] = lookup.columns(folder.parts)
    marks = from_columns([by_folder[file.parent] for file in files], len(lookup.labels))
    return SampleLabels(
        lookup.taxonomy,
        [file.as_posix() for file in files],
        lookup.taxonomy.complete(marks, partial=partial),
        account=Account(str(root), "a folder for each class", {"samples": len(files)}),
    )


def _listed(headings: str | Sequence[str] | None) -> list[str]:
    return [headings] if isinstance(headings, str) else list(headings or ())
