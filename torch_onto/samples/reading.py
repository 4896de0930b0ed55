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
from ..io.files import content_suffix, files_under, visible_files
from ..taxonomy import Taxonomy
from ..taxonomy.formats.arff import arff_parts
from ..taxonomy.formats.paths import split_path
from .arff import parse_arff
from .columns import Columns
from .form import LabelForm
from .formats import parse
from .id_column import find_id
from .label_columns import by_annotator, find_labels
from .labels import SampleLabels, distinct_targets, groups_in, joined, read_inputs, row_ids
from .lookup import Lookup
from .own_labels import own_form
from .parsed import Parsed
from .paths import Placed, form_of, placed, row_paths, taxonomy_of
from .targets import numbered, row_marks, row_times, summed, voted

Votes = Literal["majority", "any", "all"]

_NO_LABELS = Taxonomy(["\0"])
"""With it, the readers recognize no cell as a label."""
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}


@paused_collection()
def read_labels(
    path: StrPath,
    taxonomy: Taxonomy | None = None,
    *,
    id: str | None = None,
    label: str | Sequence[str] | None = None,
    annotator: str | None = None,
    group: str | None = None,
    text: str | Sequence[str] | None = None,
    category: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    inputs: StrPath | None = None,
    votes: Votes = "majority",
    partial: bool = False,
    empty: Literal["absent", "unlabelled"] | None = "absent",
    sheet: str | None = None,
    suffixes: Collection[str] | None = None,
    form: LabelForm | None = None,
) -> SampleLabels:
    r"""Read samples and their labels from a file, or from a folder with a folder for each class.

    A column gets a role only if its cells bear it out, and the result's ``account`` lists the
    roles. :doc:`labels` describes the layouts and formats.

    Args:
        path: The file or folder.
        taxonomy: The labels, which are found by id, name or path. By default it comes from the
            file's paths, level columns or classes, or from the nested folders.
        id: The heading of the samples' ids or file names. Rows with one id are one sample.
        label: The heading of the labels, or several.
        annotator: The heading of who gave the row.
        group: The heading of what must stay on one side of a split, such as the recording.
        text: The heading of the texts, or several.
        category: Headings of codes that look like numbers or dates.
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
        form: The ``form`` of the training labels from which ``taxonomy`` came. The file is then
            read in the same way, and a path that the taxonomy lacks is ``unseen``, not an error.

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
    if taxonomy is None and content_suffix(path) == ".arff":
        taxonomy = _declared_taxonomy(Arff(read_text(path), path))
    is_own = taxonomy is None or (form is not None and form.gave_taxonomy)
    lookup = Lookup(taxonomy or _NO_LABELS)
    # These may name columns of either file.
    either = {"ignore": ignore, "text": text, "category": category, "group": group, "id": id}
    shared = {role: _listed(headings) for role, headings in either.items()}
    if Path(path).is_dir():
        if group is not None and inputs is None:
            raise ValueError(f"{option('group')} names a column, but {path} is a folder.")
        labels, here = _read_folders(Path(path), taxonomy, is_own, partial, suffixes), {}
    else:
        named = {"annotator": _listed(annotator), "label": _listed(label)}
        aside = named["annotator"] + ([] if inputs else list(chain(*shared.values())))
        parsed = parse(path, lookup, sheet, named["label"], aside)
        here = {r: [h for h in shared[r] if not inputs or h in parsed.table] for r in shared}
        options = (votes, partial, empty)
        if is_own:
            labels = _by_paths(parsed, taxonomy, form, here | named, options)
        else:
            labels = _with_form(_labelled(parsed, lookup, here | named, *options), lookup)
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
    taxonomy = taxonomy or _declared_taxonomy(arff)
    lookup = Lookup(taxonomy)
    parsed = parse_arff(arff, lookup, (), ())
    labels = _labelled(parsed, lookup, {})
    return ArffSamples(to_numpy(labels.matrix), labels.y, taxonomy, parsed.feature_names or [])


def _declared_taxonomy(arff: Arff) -> Taxonomy:
    if arff.class_column is None:
        raise ValueError(
            f"{arff.path} has no hierarchical class. Give its labels with {option('taxonomy')}."
        )
    with errors_at(arff.path):
        return Taxonomy(*arff_parts(arff, None))


def _by_paths(
    parsed: Parsed,
    taxonomy: Taxonomy | None,
    known: LabelForm | None,
    named: dict[str, list[str]],
    options: tuple[str, bool, str | None],
) -> SampleLabels:
    """Read the labels without the help of a taxonomy, and make one of them if there is none."""
    table, columns = parsed.table, Columns(parsed, Lookup(_NO_LABELS), named)
    if (table.cells[:, 0] == table.cells[-1, 0]).sum() == 1:
        columns.refuse_row_of_sums()
    flags = columns.having("label")
    if len(flags) > 1 and all(map(columns.holds_marks, flags)):
        return _labelled(parsed, Lookup(taxonomy or Taxonomy(flags)), named, *options)
    are_names = parsed.layout == "COCO" or parsed.matrix is not None
    form = own_form(columns, known, may_be_paths=not are_names)
    paths = row_paths(table, form)
    taxonomy = taxonomy or taxonomy_of(paths, table.path)
    parsed, named = parsed._replace(left_out=columns.left_out), named | {"label": [*form.headings]}
    labels = _labelled(parsed, Lookup(taxonomy), named, *options, placed(paths, taxonomy))
    return replace(labels, form=form)


def _with_form(labels: SampleLabels, lookup: Lookup) -> SampleLabels:
    """Note whether a column spelled the labels of a given taxonomy as paths."""
    headings = labels.account.headings("label")
    if len(headings) != 1 or labels.table is None:
        return labels
    cells = set(labels.table.column(headings[0])) - {""}
    if 2 * sum(map(lookup.knows, cells)) >= len(cells):
        return labels
    form = form_of(sorted(cells))
    steps = [split_path(cell, form.mark) for cell in cells if form.mark in cell]
    # "dog/cat" lists two labels.
    is_path = form.mark.strip() != "/" or all(lookup.implies(s[-1], s[0]) for s in steps)
    is_written_out = form.layout == "paths" and form.mark.strip() != "|" and is_path
    return replace(labels, form=form) if is_written_out else labels


def _labelled(
    parsed: Parsed,
    lookup: Lookup,
    named: dict[str, list[str]],
    votes: str = "majority",
    partial: bool = False,
    empty: str | None = "absent",
    paths: Placed | None = None,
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
    listed, unseen = paths or (None, {})
    marks, is_blank, is_open = (
        row_marks(columns, listed) if parsed.marks is None else (parsed.marks, nothing, nothing)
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
    if is_empty.any() and columns.having("label"):
        sizes["with empty label cells"] = int(is_empty.sum())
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
        unseen={ids[row]: own for row, own in unseen.items()},
    )


def _read_folders(
    root: Path,
    taxonomy: Taxonomy | None,
    is_own: bool,
    partial: bool,
    suffixes: Collection[str] | None,
) -> SampleLabels:
    found = files_under([root], suffixes) if suffixes else visible_files(root)
    files = [file.relative_to(root) for file in found]
    if loose := [file for file in files if len(file.parts) == 1]:
        warnings.warn(
            f"{root}: {quoted(loose)} are in no class's folder, and are left out.", stacklevel=3
        )
    if not (files := [file for file in files if len(file.parts) > 1]):
        raise ValueError(f"{root} has no files in folders. Give each class a folder of samples.")
    ids, paths = [file.as_posix() for file in files], [[file.parent.parts] for file in files]
    if taxonomy is None:
        tops = sorted({file.parts[0] for file in files})
        if set(map(str.casefold, tops)) <= _SPLITS:
            raise ValueError(f"{root} is split into {quoted(tops)}. Give one of these folders.")
        taxonomy = taxonomy_of(paths, root, merging=False)
    marks, unseen = placed(paths, taxonomy) if is_own else _by_name(root, files, Lookup(taxonomy))
    return SampleLabels(
        taxonomy,
        ids,
        taxonomy.complete(marks, partial=partial),
        account=Account(str(root), "a folder for each class", {"samples": len(files)}),
        form=LabelForm("paths", "/", gave_taxonomy=True) if is_own else LabelForm(),
        unseen={ids[row]: own for row, own in unseen.items()},
    )


def _by_name(root: Path, files: list[Path], lookup: Lookup) -> Placed:
    by_folder = {}
    for folder in dict.fromkeys(file.parent for file in files):
        with errors_at(root / folder):
            by_folder[folder] = lookup.columns(folder.parts)
    return Placed(from_columns([by_folder[file.parent] for file in files], len(lookup.labels)), {})


def _listed(headings: str | Sequence[str] | None) -> list[str]:
    return [headings] if isinstance(headings, str) else list(headings or ())
