"""What the edges mean for targets and scores."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from .._arrays import (
    check_negatives,
    from_columns,
    from_flat_columns,
    is_numeric,
    is_sparse,
    signed_targets,
    sparse_targets,
    to_csr,
    to_numpy,
)
from .._messages import option, quoted, repeated
from .closure import Closure
from .dag import dominators, neighbours
from .structure import Structure

if TYPE_CHECKING:
    from torch import Tensor

type Samples = Iterable[Iterable[str] | str]

MAX_OUTCOMES = 1_000_000


class Semantics(Structure):
    """A label implies its ancestors: with ``multi_parent="any"``, those on all its paths."""

    def encode(self, samples: Samples, *, partial: bool = False) -> Tensor:
        """Turn each sample's labels into a row of 0s and 1s, with all that they imply.

        Where a label has one of several parents and the sample does not say which, those parents
        are -1 (unknown).

        Args:
            samples: Each sample's labels, or one label for each.
            partial: Also mark the descendants of a sample's most specific labels as unknown, so
                that "some animal" does not rule out "dog".

        Returns:
            Float targets ``[samples, labels]``.
        """
        import torch

        targets = self.complete(samples, partial=partial)
        targets.data = targets.data.astype(np.float32)
        return torch.from_numpy(targets.toarray())

    def encode_sparse(self, samples: Samples) -> sp.csr_array:
        """Give the 1s of :meth:`encode` as a sparse matrix, for label sets too large for it.

        Args:
            samples: Each sample's labels, or one label for each.

        Returns:
            A boolean CSR array ``[samples, labels]``.
        """
        return self.implied.up(self.marks(samples) == 1)

    def complete(self, samples: Any, *, partial: bool = False) -> sp.csr_array:
        """Give all of :meth:`encode` as a sparse matrix, from targets in any form.

        Args:
            samples: Anything that :meth:`marks` takes.
            partial: As for :meth:`encode`.

        Returns:
            A CSR array ``[samples, labels]`` of 1 (present) and -1 (unknown).
        """
        marks = self.marks(samples)
        if self.implied is self.possible and not partial and (marks.data == 1).all():
            return self.implied.up(marks).astype(np.int8)  # Nothing is unknown.
        present, unknown = self.implied.up(marks == 1), marks < 0
        if self.implied is not self.possible:
            choices = self.parent_matrix > self.implied.parents
            has_choice = sp.diags_array(np.diff(choices.indptr) > 0, dtype=bool)
            unknown = unknown + (present @ has_choice > present @ choices.T)
        unknown = self.possible.up(unknown) if unknown.nnz else unknown
        if partial:
            unknown = unknown + self.possible.down(self.possible.lowest(present))
        return signed_targets(present, unknown)

    def marks(self, samples: Any) -> sp.csr_array:
        """Read targets as they are, without adding what they imply.

        Args:
            samples: Each sample's labels, a matrix of targets, or a frame with labels as headings.
                A matrix of nothing but -1 and +1 is refused, because -1 means unknown.

        Returns:
            A CSR array ``[samples, labels]`` of 1 (present) and -1 (unknown).
        """
        if isinstance(samples, str):
            raise TypeError(f'Expected a list of samples, such as [["{samples}"]], not a string.')
        if hasattr(samples, "columns"):
            placed = from_columns(self._columns_of_frame(samples)[:, None].tolist(), len(self))
            return _marks(samples.to_numpy(float, na_value=np.nan)) @ placed
        if is_numeric(samples):
            marks = _marks(samples)
            self.check_width(marks.shape, "the matrix")
            return marks
        labels, ptr = _flattened(samples)
        try:
            return from_flat_columns(self.indices(labels), ptr, len(self))
        except (TypeError, ValueError):
            self._refuse_first_fault(labels, ptr)
            raise

    def _refuse_first_fault(self, labels: list[str], ptr: np.ndarray) -> None:
        for number, (start, stop) in enumerate(pairwise(ptr)):
            try:
                self.indices(labels[start:stop])
            except (TypeError, ValueError) as error:
                raise ValueError(f"Sample {number}: {error}") from None

    def align(self, frame: Any) -> np.ndarray:
        """Put a data frame's columns in the order of the labels, matching them by name.

        Args:
            frame: A column for each label, headed by the label or by its name.

        Returns:
            ``[samples, labels]``, with NaN for what is missing.
        """
        columns = self._columns_of_frame(frame)
        if len(columns) != len(self):
            raise ValueError(f"The data frame needs one column for each of the {len(self)} labels.")
        return frame.to_numpy(float, na_value=np.nan)[:, columns.argsort()]

    def _columns_of_frame(self, frame: Any) -> np.ndarray:
        headings = list(map(str, frame.columns))
        if list(frame.columns) == list(range(len(self))) and not all(h in self for h in headings):
            return np.arange(len(self))  # The numbers that pandas gives to unnamed columns.
        columns = self.indices(headings)
        if twice := repeated(self._labels_at(columns)):
            raise ValueError(f"The data frame has several columns for {quoted(twice)}. Keep one.")
        return columns

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain lists and strings, which torch.load accepts with weights_only=True.
        return type(self), tuple(self.parts())

    def coherent(self, scores: Any) -> Any:
        """Raise each label's score to the highest among its descendants.

        With ``multi_parent="any"``, a label raises only its likeliest parent.

        Args:
            scores: Logits or probabilities ``[..., labels]``.

        Returns:
            The same shape. A tensor gives a tensor that gradients flow through, and anything else
            gives an array.
        """
        import torch

        if not isinstance(scores, torch.Tensor):
            return self.coherent(torch.from_numpy(np.array(to_numpy(scores)))).numpy()
        self.check_width(scores.shape, "scores")
        scores = self.implied.raised(scores)
        if self.implied is not self.possible:
            scores = self.possible.raised_through_best_parents(scores)
        return scores

    def decode(self, scores: Any, *, threshold: Any = 0.5) -> list[Any]:
        """List each sample's most specific labels whose probability reaches ``threshold``.

        Args:
            scores: Probabilities ``[samples, labels]``, or ``[labels]`` for one flat list.
            threshold: One number, or one for each label.

        Returns:
            A list of labels for each sample. A label that another implies is not listed.
        """
        values = checked_probabilities(self, scores, "decode")
        if values.ndim > 2:
            return [self.decode(part, threshold=threshold) for part in values]
        if not isinstance(threshold, float) and np.ndim(threshold):
            threshold = to_numpy(threshold)
            self.check_width(threshold.shape, "threshold")
        lowest = self.implied.lowest(to_csr(np.atleast_2d(values) >= threshold).astype(bool))
        found = self._labels_at(lowest.sorted_indices().indices.tolist())
        rows = [found[start:stop] for start, stop in pairwise(lowest.indptr.tolist())]
        return rows[0] if values.ndim == 1 else rows

    def outcomes(self) -> sp.csr_array:
        """List each set of labels that a single-label sample can have.

        That is a leaf with its ancestors or, with ``multi_parent="any"``, with one of its paths.

        Returns:
            A boolean CSR array ``[outcomes, labels]``.
        """
        if self.implied is self.possible:
            return self.encode_sparse(self._labels_at(self.leaves))
        counts = [1] * len(self)
        for label in np.argsort(self.depths, kind="stable").tolist():
            counts[label] = sum(counts[p] for p in neighbours(self.parent_matrix, label)) or 1
        if sum(counts[leaf] for leaf in self.leaves) > MAX_OUTCOMES:
            raise ValueError(
                f"There are over {MAX_OUTCOMES:,} paths to leaves. "
                f"Use {option('multi_label', True)}."
            )
        paths, stack = [], [[leaf] for leaf in reversed(self.leaves)]
        while stack:
            path = stack.pop()
            parents = neighbours(self.parent_matrix, path[-1])
            stack += [[*path, parent] for parent in reversed(parents)]
            paths += [] if parents else [path]
        return from_columns(paths, len(self))

    @cached_property
    def possible(self) -> Closure:
        """The closure over every edge: the ancestors that a label may have."""
        return Closure(self.parent_matrix, self.depths)

    @cached_property
    def implied(self) -> Closure:
        """The closure over the ancestors that a label is sure to have."""
        if self.multi_parent == "all" or np.diff(self.parent_matrix.indptr).max() <= 1:
            return self.possible
        return Closure(dominators(self.parent_matrix, self.depths), self.depths)


def _marks(matrix: Any) -> sp.csr_array:
    marks = sparse_targets(matrix)
    if marks.nnz == np.prod(marks.shape) and not is_sparse(matrix):
        check_negatives(to_numpy(matrix))
    return marks


def _flattened(samples: Samples) -> tuple[list[str], np.ndarray]:
    """All the samples' labels, and where each sample's start."""
    labels: list[str] = []
    ptr = [0]
    try:
        for sample in samples:
            labels.extend((sample,) if isinstance(sample, str) else sample)
            ptr.append(len(labels))
    except TypeError as error:
        raise ValueError(f"Sample {len(ptr) - 1}: {error}") from None
    return labels, np.array(ptr)


def checked_probabilities(taxonomy: Structure, scores: Any, taker: str) -> np.ndarray:
    values = to_numpy(scores)
    taxonomy.check_width(values.shape, "scores")
    if values.size and not (values.min() >= 0 and values.max() <= 1):
        raise ValueError(
            f"{taker} takes probabilities, but the scores run from {values.min():g} to "
            f"{values.max():g}. For logits, apply head.probabilities or a sigmoid first."
        )
    return values
