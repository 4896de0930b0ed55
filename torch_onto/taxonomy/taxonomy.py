"""The one owner of label order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from .._arrays import UNKNOWN, to_numpy
from .._messages import errors_at, quoted, repeated, suggestion
from ..io import StrPath, read_yaml
from .dag import doubling_jumps, longest_paths
from .dcase import dcase_groups, dcase_parts, is_dcase
from .nested import Repeats, nested_parts

if TYPE_CHECKING:
    from torch import Tensor

Samples = Iterable[Iterable[str] | str]


class Taxonomy:
    """Labels in a fixed order, and the is-a edges between them: a tree, a forest or a DAG.

    Args:
        labels: Unique strings: the column order of every tensor.
        edges: ``(parent, child)`` pairs of labels. A label is each of its parents.
        names: Readable names in the order of ``labels``. They may repeat.

    Example:
        >>> tax = Taxonomy.from_edges([("animal", "dog"), ("vehicle", "car")])
        >>> tax.labels
        ['animal', 'dog', 'vehicle', 'car']
        >>> tax.encode([["dog"]])
        tensor([[1., 1., 0., 0.]])
        >>> tax.decode([[0.4, 0.9, 0.7, 0.1]])
        [['dog', 'vehicle']]
    """

    def __init__(
        self,
        labels: Iterable[str],
        edges: Iterable[tuple[str, str]] = (),
        names: Iterable[str] | None = None,
    ) -> None:
        self._labels = _strings(labels, "label")
        self._names = self._labels if names is None else _strings(names, "name")
        self._index = {label: index for index, label in enumerate(self._labels)}
        if not self._labels:
            raise ValueError("A taxonomy needs at least one label.")
        if len(self._index) < len(self):
            raise ValueError(f"Labels must be unique, but {quoted(repeated(self))} repeat.")
        if len(self._names) != len(self):
            raise ValueError(f"{len(self)} labels need as many names, not {len(self._names)}.")
        ends = [self.index(label) for edge in dict.fromkeys(_pairs(edges)) for label in edge]
        #: ``[2, edges]``: the indices of parents, then of children.
        self.edge_index = np.array(ends, dtype=np.int64).reshape(-1, 2).T.copy()
        #: Each label's level: its longest distance from a root.
        self.depths = np.array(longest_paths(self._labels, self.edge_index))

    @classmethod
    def from_edges(
        cls, edges: Iterable[tuple[str, str]], *, names: Mapping[str, str] | None = None
    ) -> Taxonomy:
        """Build from ``(parent, child)`` pairs, with labels in order of first appearance."""
        pairs = _pairs(edges)
        if isinstance(edges, set | frozenset):
            pairs.sort()  # A set's own order changes from run to run.
        labels = list(dict.fromkeys(label for pair in pairs for label in pair))
        return cls(labels, pairs, [names.get(label, label) for label in labels] if names else None)

    @classmethod
    def from_dict(cls, tree: Any, *, repeats: Repeats | None = None) -> Taxonomy:
        """Build from nested dicts and lists of names, in reading order.

        A name in several places gives distinct labels (``"animal/Other"``, ``"vehicle/Other"``),
        or with ``repeats="same"`` one label with several parents.
        """
        return cls(*nested_parts(tree, repeats))

    @classmethod
    def read(cls, path: StrPath, *, repeats: Repeats | None = None) -> Taxonomy:
        """Read a YAML file: nested as for :meth:`from_dict`, or DCASE's ``coarse`` and ``fine``."""
        if Path(path).suffix.lower() not in (".yaml", ".yml"):
            raise ValueError(
                f"{path}: Taxonomy.read opens .yaml and .yml files. For another format, pass its "
                "(parent, child) pairs to Taxonomy.from_edges."
            )
        document = read_yaml(path)
        with errors_at(path):
            if is_dcase(document):
                return cls(*dcase_parts(dcase_groups(document)))
            if isinstance(document, str):
                raise ValueError('This is plain text. Write "parent:", then "- child" lines.')
            return cls.from_dict(document, repeats=repeats)

    @property
    def labels(self) -> list[str]:
        """Unique strings: the column order of every tensor."""
        return list(self._labels)

    @property
    def names(self) -> list[str]:
        """Readable names, in the order of :attr:`labels`."""
        return list(self._names)

    @property
    def edges(self) -> list[tuple[str, str]]:
        """``(parent, child)`` pairs of labels."""
        return [(self._labels[p], self._labels[c]) for p, c in self.edge_index.T.tolist()]

    @property
    def levels(self) -> list[list[int]]:
        """The column indices of each level, from the roots (level 0) down."""
        order = np.argsort(self.depths, kind="stable")
        return [part.tolist() for part in np.split(order, np.bincount(self.depths).cumsum()[:-1])]

    @property
    def leaves(self) -> list[int]:
        """The column indices of the labels without children."""
        return np.setdiff1d(np.arange(len(self)), self.edge_index[0]).tolist()

    def index(self, label: str) -> int:
        """The column of a label, or of a name that only one label has."""
        if label in self._index:
            return self._index[label]
        owners = self._labels_by_name.get(label, [])
        if len(owners) > 1:
            raise ValueError(f'"{label}" is the name of {quoted(owners)}. Use one of these labels.')
        if not owners:
            hint = suggestion(label, self._labels + self._names)
            raise ValueError(f'"{label}" is not in the taxonomy.{hint}')
        return self._index[owners[0]]

    def encode(self, samples: Samples, *, partial: bool = False) -> Tensor:
        """Turn each sample's labels into a row of 0s and 1s, ancestors included.

        With ``partial``, the descendants of a sample's most specific labels are -1 (unknown)
        rather than 0: "some animal" does not rule out "dog".
        """
        import torch

        present = self.encode_sparse(samples)
        y = torch.from_numpy(present.astype(np.float32).toarray())
        if partial:
            below = self._most_specific(present)
            for jump in self._jumps:
                below = below + below @ jump.T
            y[torch.from_numpy((below > present).toarray())] = UNKNOWN
        return y

    def encode_sparse(self, samples: Samples) -> sp.csr_array:
        """:meth:`encode` as a boolean SciPy matrix, for label sets too large to hold densely."""
        if isinstance(samples, str):
            raise TypeError(f'Expected a list of samples, such as [["{samples}"]], not a string.')
        columns: list[int] = []
        ptr = [0]
        for sample in samples:
            try:
                columns.extend(map(self.index, [sample] if isinstance(sample, str) else sample))
            except (TypeError, ValueError) as error:
                raise ValueError(f"Sample {len(ptr) - 1}: {error}") from None
            ptr.append(len(columns))
        shape = (len(ptr) - 1, len(self))
        present = sp.csr_array((np.ones(len(columns), dtype=bool), columns, ptr), shape=shape)
        present.sum_duplicates()
        return self._with_ancestors(present)

    def coherent(self, scores: Any) -> Any:
        """Raise each label's score to the highest among its descendants.

        ``scores`` is ``[..., labels]``, logits or probabilities. A tensor gives a tensor that
        gradients flow through; anything else gives an array.
        """
        import torch

        if not isinstance(scores, torch.Tensor):
            return self.coherent(torch.from_numpy(np.array(to_numpy(scores)))).numpy()
        self.check_width(scores.shape, "scores")
        for pairs in self._jump_pairs:
            descendants, ancestors = torch.as_tensor(pairs, device=scores.device)
            below = scores.gather(-1, descendants.expand(*scores.shape[:-1], -1))
            scores = scores.scatter_reduce(-1, ancestors.expand_as(below), below, "amax")
        return scores

    def decode(self, scores: Any, *, threshold: float = 0.5) -> list[Any]:
        """List each sample's most specific labels whose probability reaches ``threshold``.

        ``scores`` is ``[samples, labels]``, or ``[labels]`` for one flat list.
        """
        values = to_numpy(scores)
        self.check_width(values.shape, "scores")
        if values.ndim != 2:
            if values.ndim == 1:
                return self.decode(values[None], threshold=threshold)[0]
            return [self.decode(part, threshold=threshold) for part in values]
        if values.size and not (values.min() >= 0 and values.max() <= 1):
            raise ValueError(
                f"decode takes probabilities, but the scores run from {values.min():g} to "
                f"{values.max():g}. For logits, apply head.probabilities or a sigmoid first."
            )
        chosen = self._most_specific(self._with_ancestors(sp.csr_array(values >= threshold)))
        chosen.sort_indices()
        found = [self._labels[column] for column in chosen.indices.tolist()]
        return [found[chosen.indptr[row] : chosen.indptr[row + 1]] for row in range(len(values))]

    def check_width(self, shape: Sequence[int], what: str) -> None:
        """Refuse a shape whose last dimension is not one column per label."""
        if len(shape) == 0 or shape[-1] != len(self):
            raise ValueError(
                f"The taxonomy has {len(self)} labels, but {what} has shape {list(shape)}. "
                "Give it one column per label, in the order of taxonomy.labels."
            )

    def _with_ancestors(self, present: sp.csr_array) -> sp.csr_array:
        for jump in self._jumps:
            present = present + present @ jump
        return present

    def _most_specific(self, present: sp.csr_array) -> sp.csr_array:
        return present > present @ self._jumps[0] if self._jumps else present

    @cached_property
    def _jumps(self) -> list[sp.csr_array]:
        return doubling_jumps(self.edge_index, len(self))

    @cached_property
    def _jump_pairs(self) -> list[np.ndarray]:
        return [np.array(jump.nonzero(), dtype=np.int64) for jump in self._jumps]

    @cached_property
    def _labels_by_name(self) -> dict[str, list[str]]:
        owners: dict[str, list[str]] = {}
        for label, name in zip(self._labels, self._names, strict=True):
            owners.setdefault(name, []).append(label)
        return owners

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[str]:
        return iter(self._labels)

    def __contains__(self, label: object) -> bool:
        return label in self._index

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Taxonomy)
            and (self._labels, self._names) == (other._labels, other._names)
            and set(self.edges) == set(other.edges)
        )

    def __hash__(self) -> int:
        return hash(self._labels)

    def __repr__(self) -> str:
        edges, levels = self.edge_index.shape[1], self.depths.max() + 1
        return f"Taxonomy(labels={len(self)}, edges={edges}, levels={levels})"


def _strings(values: Iterable[str], what: str) -> tuple[str, ...]:
    if isinstance(values, str | set | frozenset):
        raise TypeError(f"The {what}s need an order: pass a list, not a {type(values).__name__}.")
    texts = tuple(values)
    for position, text in enumerate(texts):
        if not isinstance(text, str) or not text.strip():
            raise ValueError(
                f"A {what} must be a string that is not empty, but {what} {position} is {text!r}."
            )
    return tuple(map(str, texts))


def _pairs(edges: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    pairs = []
    for position, edge in enumerate(edges):
        if isinstance(edge, str) or len(edge) != 2:
            raise ValueError(f"An edge is a (parent, child) pair, but edge {position} is {edge!r}.")
        pairs.append((edge[0], edge[1]))
    return pairs
