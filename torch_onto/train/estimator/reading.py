"""From ``y``, in any of its forms, to a taxonomy and each sample's labels."""

import warnings
from functools import reduce
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ..._arrays import is_numeric, is_sparse, to_numpy
from ..._messages import quoted
from ...taxonomy import Taxonomy
from ...taxonomy.formats.paths import path_mark, path_parts, split_path
from .targets import TargetForm

type Names = tuple[str, ...]


class Targets(NamedTuple):
    taxonomy: Taxonomy
    marks: Any
    """What ``taxonomy.complete`` takes, with a row for every sample."""
    form: TargetForm
    is_labelled: np.ndarray
    """False for a sample that nobody has labelled. Its row of ``marks`` is empty."""


def read_targets(y: Any, taxonomy: Taxonomy | None) -> Targets:
    """Read ``y`` in any of its forms. Without a taxonomy, ``y`` gives one."""
    if y is None:
        raise ValueError("OntologyClassifier requires y to be passed, but the target y is None.")
    if hasattr(y, "columns") and _holds_levels(y):
        return _of_levels(y.to_numpy(object), taxonomy, y.columns.tolist())
    if hasattr(y, "columns") and all(isinstance(heading, str) for heading in y.columns):
        taxonomy, labels = _resolved(y.columns.tolist(), taxonomy)
        form = TargetForm("matrix", y.columns.to_numpy(object), labels, y.columns.tolist())
        return Targets(taxonomy, y.set_axis(labels, axis=1), form, np.ones(len(y), dtype=bool))
    if not (is_sparse(y) or isinstance(y, list | tuple | str)):
        y = to_numpy(y) if hasattr(y, "__array__") else list(y)
    if is_numeric(y) and np.ndim(y) == 2:
        is_column = np.shape(y)[1] == 1 and (taxonomy is None or len(taxonomy) > 1)
        if not is_column:
            return _of_matrix(y, taxonomy)
        y = column_or_1d(y, warn=True)
    if taxonomy is None and getattr(y, "ndim", 1) == 2:
        return _of_levels(y.astype(object), None, None)
    return _of_lists(y, taxonomy) if any(map(is_list_like, y)) else _of_classes(y, taxonomy)


def read_again(y: Any, taxonomy: Taxonomy, form: TargetForm) -> Targets:
    """Read a later ``y`` as the first was read. A class that the model lacks is no label."""
    if form.kind not in ("classes", "levels") or is_sparse(y):
        return read_targets(y, taxonomy)
    if form.headings and hasattr(y, "columns") and set(y.columns) == set(form.headings):
        y = y[form.headings]
    cells = np.asarray(y, dtype=object)
    if cells.shape[1:] != form.values.shape[1:] or any(map(is_list_like, cells.flat)):
        return read_targets(y, taxonomy)
    known = dict(zip(map(_names, form.values), form.labels, strict=True))
    samples = list(map(_names, cells))
    marks = [known.get(own) or [name for name in own if name in taxonomy] for own in samples]
    return Targets(taxonomy, marks, form, np.array(list(map(bool, samples))))


def _of_matrix(y: Any, taxonomy: Taxonomy | None) -> Targets:
    samples, width = np.shape(y)
    if taxonomy is None:
        taxonomy = Taxonomy(map(str, range(width)))
        form = TargetForm("matrix", np.arange(width), taxonomy.labels)
    else:
        form = TargetForm.of_all_labels(taxonomy, one_label=False)
    return Targets(taxonomy, y, form, np.ones(samples, dtype=bool))


def _of_lists(y: Any, taxonomy: Taxonomy | None) -> Targets:
    samples = list(map(_names, y))
    if taxonomy is None and _are_paths(samples):
        taxonomy, labels = _resolved(paths := sorted(filter(None, set(samples))), None)
        label_at = dict(zip(paths, labels, strict=True))
        marks: list[Any] = [label_at.get(own, ()) for own in samples]
    else:
        taxonomy, labels = _resolved(names := sorted(set(chain(*samples))), taxonomy)
        label_of = dict(zip(names, labels, strict=True))
        marks = [[label_of[name] for name in own] for own in samples]
    is_labelled = np.array([is_list_like(own) or not pd.isna(own) for own in y])
    return Targets(
        taxonomy, marks, TargetForm.of_all_labels(taxonomy, one_label=False), is_labelled
    )


def _of_levels(cells: np.ndarray, taxonomy: Taxonomy | None, headings: Any) -> Targets:
    samples = list(map(_names, cells))
    rows = dict(zip(samples, np.where(pd.isna(cells), np.array(None), cells), strict=True))
    paths = sorted(filter(None, rows))
    taxonomy, labels = _resolved(paths, taxonomy)
    form = TargetForm("levels", np.array([rows[path] for path in paths]), labels, headings)
    return _one_each(samples, taxonomy, form)


def _of_classes(y: Any, given: Taxonomy | None) -> Targets:
    samples = list(map(_names, y))
    classes = np.asarray([value for value, own in zip(y, samples, strict=True) if own])
    assert_all_finite(classes, input_name="y")
    if classes.dtype.kind != "U":  # It would take one example of each name for a regression.
        check_classification_targets(classes)
    is_partly_labelled, classes = len(classes) < len(samples), np.unique(classes)
    names = [name for [name] in map(_names, classes)]
    if given is not None and classes.dtype.kind in "iu" and not set(names) <= set(given):
        names, given = _decoded(classes, given)
    taxonomy, labels = _resolved(names, given)
    targets = _one_each(samples, taxonomy, TargetForm("classes", classes, labels))
    if is_partly_labelled and given is not None and classes.dtype.kind == "U":
        # The unlabelled samples may have labels that the others do not show.
        return targets._replace(form=TargetForm.of_all_labels(taxonomy, one_label=True))
    return targets


def _one_each(samples: list[Names], taxonomy: Taxonomy, form: TargetForm) -> Targets:
    label_of = dict(zip(map(_names, form.values), form.labels, strict=True))
    marks = [label_of.get(own, ()) for own in samples]
    return Targets(taxonomy, marks, form, np.array(list(map(bool, samples))))


def _decoded(codes: np.ndarray, taxonomy: Taxonomy) -> tuple[list[str], Taxonomy | None]:
    """scikit-learn's ensembles hand over each class as its position among the sorted classes."""
    leaves = sorted(np.array(taxonomy.labels)[taxonomy.leaves].tolist())
    if codes.min() >= 0 and codes.max() + 1 == len(leaves):
        return [leaves[code] for code in codes], taxonomy
    warnings.warn(
        f"The classes are integers from {codes.min()} to {codes.max()}, which are neither labels "
        f"nor the positions of the taxonomy's {len(leaves)} leaves, so the taxonomy is not used. "
        "If some leaves have no sample, pass taxonomy.prune(y).",
        stacklevel=5,
    )
    return list(map(str, codes)), None


def _resolved(names: list[Any], taxonomy: Taxonomy | None) -> tuple[Taxonomy, list[str]]:
    """The taxonomy, and its label for each label, name, ``"a > b"`` or tuple of names."""
    if not names:
        raise ValueError("No sample has a label, so there is nothing to learn.")
    paths = names
    if isinstance(names[0], str):
        unknown = [name for name in names if name not in (taxonomy or ())]
        mark = path_mark(unknown)
        split = {name: split_path(name, mark) for name in unknown if mark}
        paths = [split.get(name) or [name] for name in names]
    tree = taxonomy or Taxonomy(*path_parts(paths, None))
    labels, own_names = tree.labels, tree.names
    children = {(parent, own_names[child]): child for parent, child in tree.edge_index.T.tolist()}

    def below(parent: int, name: str) -> int:
        if (parent, name) in children:
            return children[parent, name]
        if labels[parent] not in tree.ancestors(name):
            raise ValueError(f'"{name}" is not below "{labels[parent]}" in the taxonomy.')
        return tree.index(name)

    return tree, [labels[reduce(below, path[1:], tree.index(path[0]))] for path in paths]


def _names(sample: Any) -> Names:
    """A sample's filled cells as text. pandas turns 2 into 2.0, so that is "2"."""
    return tuple(filter(None, map(_name, sample if is_list_like(sample) else [sample])))


def _name(cell: Any) -> str:
    if not isinstance(cell, str) and pd.isna(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _holds_levels(frame: Any) -> bool:
    """Names are levels. Numbers are too if they cannot be targets, and each has one parent."""
    counts = frame.nunique().tolist()[:2]
    pairs = len(frame.iloc[:, :2].dropna().drop_duplicates())
    if all(map(is_numeric_dtype, frame.dtypes)):
        return pairs == counts[-1] and bool((frame > 1).any(axis=None))
    if pairs == counts[0] > counts[-1] and frame.iloc[:, :2].notna().all(axis=None):
        raise ValueError(
            f"Levels must go from coarse to fine, but {quoted(frame.columns[:1])} is finer than "
            f"{quoted(frame.columns[1:2])}. Reorder the columns of y."
        )
    return True


def _are_paths(samples: list[Names]) -> bool:
    """Whether the lists follow a hierarchy: each name always comes after the same one."""
    steps = {step for own in set(samples) for step in pairwise([None, *own])}
    names = {name for _, name in steps}
    return len(steps) == len(names) and any(parent is not None for parent, _ in steps)
