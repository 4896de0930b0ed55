"""The forms of ``y``: from each to a taxonomy and targets, and from probabilities back to it."""

import warnings
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.linalg import spsolve
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ..._arrays import is_numeric, is_sparse, to_numpy
from ...taxonomy import Taxonomy
from ...taxonomy.formats.paths import path_mark, path_parts, split_path


@dataclass(frozen=True, eq=False)
class TargetForm:
    """The form that ``y`` had, and that answers take.

    ``"classes"`` is one of ``values`` for each sample, and ``"levels"`` one of its rows.
    ``"label"`` is any one of the taxonomy's labels. ``"matrix"`` is 0 or 1 for each of ``values``.
    """

    kind: Literal["classes", "levels", "label", "matrix"]
    values: np.ndarray
    labels: list[str]
    """The taxonomy's label for each of ``values``."""
    headings: list[Any] | None = None
    """Those of the data frame, if ``y`` was one."""

    @classmethod
    def of_all_labels(cls, taxonomy: Taxonomy, *, one_label: bool) -> "TargetForm":
        return cls("label" if one_label else "matrix", np.array(taxonomy.labels), taxonomy.labels)

    def columns(self, probabilities: np.ndarray, taxonomy: Taxonomy) -> np.ndarray:
        """``predict_proba``, from the probabilities of all labels."""
        if self.kind == "classes":
            return self._of_classes(probabilities, taxonomy)
        return (
            probabilities[:, taxonomy.indices(self.labels)]
            if self.headings and self.kind == "matrix"
            else probabilities
        )

    def answers(self, probabilities: np.ndarray, head: Any) -> Any:
        """``predict``, from the probabilities of all labels."""
        taxonomy = head.taxonomy
        if self.kind == "label":
            return self.values[
                taxonomy.indices([*chain(*_decide(head, probabilities, one_label=True))])
            ]
        if self.kind == "matrix":
            chosen = taxonomy.encode_sparse(_decide(head, probabilities)).toarray().astype(int)
            answers = self.columns(chosen, taxonomy)
        else:
            answers = self.values[self._of_classes(probabilities, taxonomy).argmax(axis=1)]
        return pd.DataFrame(answers, columns=self.headings) if self.headings else answers

    def marks(self, y: Any, taxonomy: Taxonomy) -> Any:
        """A new ``y`` as ``taxonomy`` takes it. A class that is not in it has no label."""
        if self.kind not in ("classes", "levels") or is_sparse(y):
            return y
        y = y[self.headings] if self.headings and hasattr(y, "columns") else y
        if _is_nested(y) or np.shape(y)[1:] != self.values.shape[1:]:
            return y
        known = dict(zip(map(_names, self.values), self.labels, strict=True))
        samples = map(_names, np.asarray(y, dtype=object))
        return [known.get(own) or [name for name in own if name in taxonomy] for own in samples]

    def _of_classes(self, probabilities: np.ndarray, taxonomy: Taxonomy) -> np.ndarray:
        """A label's probability includes those of the classes below it, which are taken out."""
        labels, positions, spellings = np.unique(
            self.labels, return_inverse=True, return_counts=True
        )
        columns = taxonomy.indices(labels.tolist())
        own = probabilities[:, columns]
        if taxonomy.heights[columns].any():
            implies = taxonomy.encode_sparse(labels.tolist())[:, columns].astype(own.dtype)
            own = spsolve(implies.T, own.T).T.reshape(own.shape)
        own = (own.clip(min=1e-30) / spellings.astype(own.dtype))[:, positions]
        return own / own.sum(axis=1, keepdims=True)


def _decide(head: Any, probabilities: np.ndarray, one_label: bool = False) -> Any:
    import torch

    if head.multi_label and not one_label:
        return head.taxonomy.decode(probabilities)
    return [[head.taxonomy.labels[i]] for i in head.likeliest(torch.from_numpy(probabilities))]


class Targets(NamedTuple):
    taxonomy: Taxonomy
    marks: Any
    """What ``taxonomy.complete`` takes. A sample that nobody has labelled has no label here."""
    form: TargetForm
    is_labelled: np.ndarray | None = None
    """``None`` if every sample is."""


def read_targets(y: Any, taxonomy: Taxonomy | None) -> Targets:
    """Read ``y`` in any of its forms. Without a taxonomy, ``y`` gives one."""
    if y is None:
        raise ValueError("OntologyClassifier requires y to be passed, but the target y is None.")
    if hasattr(y, "columns"):
        if not all(map(pd.api.types.is_numeric_dtype, y.dtypes)) or (y > 1).any(axis=None):
            return _of_classes(y.to_numpy(object), taxonomy, y.columns.tolist())
        if all(isinstance(heading, str) for heading in y.columns):
            taxonomy, labels = _resolved(y.columns.tolist(), taxonomy)
            form = TargetForm("matrix", y.columns.to_numpy(object), labels, y.columns.tolist())
            return Targets(taxonomy, y.set_axis(labels, axis=1), form)
    if not (is_sparse(y) or isinstance(y, list | tuple)):
        y = to_numpy(y) if hasattr(y, "__array__") else list(y)
    if is_numeric(y) and np.ndim(y) == 2:
        if np.shape(y)[1] > 1 or (taxonomy is not None and len(taxonomy) == 1):
            return _of_matrix(y, taxonomy)
        y = column_or_1d(y, warn=True)
    if taxonomy is None and getattr(y, "ndim", 1) == 2:
        return _of_classes(y.astype(object), None)
    if getattr(y, "ndim", 1) == 2 or _is_nested(y):
        return _of_lists(y, taxonomy)
    # NumPy would turn a NaN among strings into "nan".
    return _of_classes(
        np.asarray(y, dtype=object if pd.isna(pd.Series(y)).any() else None), taxonomy
    )


def _of_matrix(y: Any, taxonomy: Taxonomy | None) -> Targets:
    if taxonomy is not None:
        return Targets(taxonomy, y, TargetForm.of_all_labels(taxonomy, one_label=False))
    columns = np.arange(np.shape(y)[1])
    taxonomy = Taxonomy(map(str, columns))
    return Targets(taxonomy, y, TargetForm("matrix", columns, taxonomy.labels))


def _of_lists(y: Any, taxonomy: Taxonomy | None) -> Targets:
    is_labelled = np.array([np.ndim(own) > 0 or not pd.isna(own) for own in y])
    samples = list(map(_names, y))
    if taxonomy is None and _are_paths(samples):
        taxonomy = Taxonomy(*path_parts(sorted(set(samples)), None))
    else:
        names = sorted(set(chain(*samples)))
        taxonomy, labels = _resolved(names, taxonomy)
        label_of = dict(zip(names, labels, strict=True))
        samples = [tuple(map(label_of.__getitem__, own)) for own in samples]
    return Targets(
        taxonomy, samples, TargetForm.of_all_labels(taxonomy, one_label=False), is_labelled
    )


def _of_classes(y: np.ndarray, taxonomy: Taxonomy | None, headings: Any = None) -> Targets:
    """One class for each sample: a value, or a row with a cell for each level."""
    if y.ndim == 2:
        rows = dict(zip(samples := list(map(_names, y)), y, strict=True))
        names: list[Any] = sorted(filter(None, rows))
        values, is_labelled = (
            np.array([rows[own] for own in names]),
            np.array([*map(bool, samples)]),
        )
        values[pd.isna(values)] = None
    else:
        is_labelled, samples = ~pd.isna(y), list(map(_names, y))
        known = np.asarray(y[is_labelled].tolist())
        assert_all_finite(known, input_name="y")
        check_classification_targets(known)
        values = np.unique(known)
        names = [name for [name] in map(_names, values)]
    is_coded = (
        taxonomy is not None and values.dtype.kind in "iu" and not set(names) <= set(taxonomy)
    )
    given, keys = taxonomy, map(_names, values)
    if taxonomy is not None and is_coded:
        taxonomy, names = _decoded(values, taxonomy)
    taxonomy, labels = _resolved(names, taxonomy)
    label_of = dict(zip(keys, labels, strict=True))
    form = TargetForm("classes" if y.ndim == 1 else "levels", values, labels, headings)
    if y.ndim == 1 and given is not None and not is_coded and not is_labelled.all():
        form = TargetForm.of_all_labels(taxonomy, one_label=True)
    return Targets(taxonomy, [label_of.get(own, ()) for own in samples], form, is_labelled)


def _decoded(codes: np.ndarray, taxonomy: Taxonomy) -> tuple[Taxonomy | None, list[str]]:
    """scikit-learn's ensembles hand over each class as its position among the sorted classes."""
    leaves = sorted(np.array(taxonomy.labels)[taxonomy.leaves].tolist())
    if codes.min() >= 0 and codes.max() + 1 == len(leaves):
        return taxonomy, [leaves[code] for code in codes]
    warnings.warn(
        f"The classes are integers from {codes.min()} to {codes.max()}, which are neither labels "
        f"nor the positions of the taxonomy's {len(leaves)} leaves, so the taxonomy is not used. "
        "If some leaves have no sample, pass taxonomy.prune(y).",
        stacklevel=5,
    )
    return None, list(map(str, codes))


def _resolved(names: list[Any], taxonomy: Taxonomy | None) -> tuple[Taxonomy, list[str]]:
    """The taxonomy, and its label for each label, name, ``"a > b"`` or tuple of names."""
    if not names:
        raise ValueError("No sample has a label, so there is nothing to learn.")
    paths = names
    if isinstance(names[0], str):
        mark = path_mark([name for name in names if taxonomy is None or name not in taxonomy])
        is_whole = [not mark or name in (taxonomy or ()) for name in names]
        paths = [
            [n] if whole else split_path(n, mark or "")
            for n, whole in zip(names, is_whole, strict=True)
        ]
    taxonomy = taxonomy or Taxonomy(*path_parts(paths, None))
    labels, all_names = taxonomy.labels, taxonomy.names
    below = {(parent, all_names[child]): child for parent, child in taxonomy.edge_index.T.tolist()}

    def label_at(path: Any) -> str:
        label = taxonomy.index(path[0])
        for name in path[1:]:
            parent, label = label, below.get((label, name)) or taxonomy.index(name)
            if (parent, all_names[label]) not in below and labels[parent] not in taxonomy.ancestors(
                labels[label]
            ):
                raise ValueError(f'"{name}" is not below "{labels[parent]}" in the taxonomy.')
        return labels[label]

    return taxonomy, list(map(label_at, paths))


def _names(sample: Any) -> tuple[str, ...]:
    """A sample's filled cells as text. pandas turns 2 into 2.0, so that is "2"."""
    cells = sample if pd.api.types.is_list_like(sample) else [sample]
    texts = (
        f"{c:.0f}" if isinstance(c, float) and c.is_integer() else str(c)
        for c in cells
        if not pd.isna(c)
    )
    return tuple(filter(None, texts))


def _is_nested(y: Any) -> bool:
    return getattr(y, "ndim", 1) == 1 and any(map(pd.api.types.is_list_like, y))


def _are_paths(samples: list[tuple[str, ...]]) -> bool:
    """Whether each name always follows the same one, as it does on paths from a root."""
    steps = {step for own in set(samples) for step in pairwise([None, *own])}
    return len(steps) == len({name for _, name in steps}) and max(map(len, samples)) > 1
