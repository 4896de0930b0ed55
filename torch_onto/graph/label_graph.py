"""A normalized, sparse graph over labels."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from .._arrays import to_numpy
from .._pyg import quiet_pyg
from ..taxonomy import Taxonomy
from .counting import count_cooccurrence, counts_in_parts
from .steps import (
    binarize,
    checked_matrix,
    conditional_probability,
    ml_gcn_normalize,
    normalize,
    reweight,
)
from .targets import Labels, as_taxonomy, own_labels

if TYPE_CHECKING:
    from torch_geometric.data import Data

type Form = Literal["paper", "ml-gcn"]
type Direction = Literal["both", "down", "up"]


class LabelGraph:
    """Which labels pass messages to which, and how strongly.

    The ``from_*`` methods normalize once. The constructor takes a matrix exactly as it is.

    Args:
        matrix: ``[labels, labels]``, dense or sparse. Row i gathers what label i receives.
        labels: The labels in order, or their taxonomy. Heads check them against their own.

    Example:
        >>> y = [["dog", "engine"]] * 2 + [["engine"]] * 8 + [["siren"]] * 2
        >>> LabelGraph.from_cooccurrence(y, tau=0.4, p=0.2).to_dense()
        tensor([[1.0000, 0.0000, 0.0000],
                [0.2236, 0.8000, 0.0000],
                [0.0000, 0.0000, 1.0000]])
    """

    def __init__(self, matrix: Any, *, labels: Labels | None = None) -> None:
        self._matrix = checked_matrix(matrix)
        taxonomy = None if labels is None else as_taxonomy(labels)
        if taxonomy is not None:
            taxonomy.check_width([len(self)] * 2, "the graph")
        #: The labels in order, if they are known.
        self.labels = None if taxonomy is None else taxonomy.labels
        #: Their readable names.
        self.names = None if taxonomy is None else taxonomy.names

    @classmethod
    def from_adjacency(
        cls,
        adjacency: Any,
        *,
        p: float | None = None,
        form: Form = "paper",
        labels: Labels | None = None,
    ) -> LabelGraph:
        """Reweight and normalize an adjacency matrix.

        Args:
            adjacency: ``[labels, labels]``. Row i marks the labels that i receives from.
            p: The neighbours' share: by default 0.2 for the paper and 0.25 for ML-GCN.
            form: ``"paper"`` for the audio paper's equations, or ``"ml-gcn"`` for those of ML-GCN's
                released code.
            labels: The labels in order, or their taxonomy.

        Returns:
            The normalized graph.
        """
        share = {} if p is None else {"p": p}
        if form == "paper":
            return cls(normalize(reweight(adjacency, **share)), labels=labels)
        if form == "ml-gcn":
            return cls(ml_gcn_normalize(adjacency, **share), labels=labels)
        raise ValueError(f'form must be "paper" or "ml-gcn", but is {form!r}.')

    @classmethod
    def from_cooccurrence(
        cls,
        y: Any,
        *,
        tau: float = 0.2,
        p: float | None = None,
        form: Form = "paper",
        labels: Labels | None = None,
        sharded: bool = False,
    ) -> LabelGraph:
        """Let label i receive from j when at least ``tau`` of j's samples also have i.

        Args:
            y: The training targets, as for :func:`count_cooccurrence`.
            tau: The threshold, from 0 to 1.
            p: As for :meth:`from_adjacency`.
            form: As for :meth:`from_adjacency`.
            labels: The columns. Without them, a list of label names is put in sorted order.
            sharded: As for :func:`count_cooccurrence`.

        Returns:
            The normalized graph.
        """
        labels = own_labels(y) if labels is None and not sharded else labels
        adjacency = _frequent_pairs(y, labels, tau, sharded)
        return cls.from_adjacency(adjacency, p=p, form=form, labels=labels)

    @classmethod
    def from_taxonomy(
        cls,
        taxonomy: Taxonomy,
        y: Any = None,
        *,
        direction: Direction = "both",
        tau: float = 0.2,
        p: float | None = None,
        form: Form = "paper",
    ) -> LabelGraph:
        """Connect parents and children, and with ``y`` also the labels that occur together.

        Args:
            taxonomy: The labels and their edges.
            y: The training targets, as for :func:`count_cooccurrence`.
            direction: ``"both"``, ``"down"`` for messages from parent to child only, or ``"up"``.
            tau: As for :meth:`from_cooccurrence`.
            p: As for :meth:`from_adjacency`.
            form: As for :meth:`from_adjacency`.

        Returns:
            The normalized graph.
        """
        parents, children = taxonomy.edge_index
        down = _matrix(parents, children, np.ones(len(parents)), len(taxonomy))
        choices = {"both": down + down.T, "down": down, "up": down.T}
        if direction not in choices:
            raise ValueError(f'direction must be "both", "down" or "up", but is {direction!r}.')
        adjacency = choices[direction]
        if y is not None:
            adjacency = adjacency.maximum(_frequent_pairs(y, taxonomy, tau))
        return cls.from_adjacency(adjacency, p=p, form=form, labels=taxonomy)

    @classmethod
    def per_level(
        cls,
        taxonomy: Taxonomy,
        y: Any,
        *,
        tau: float = 0.2,
        p: float | None = None,
        form: Form = "paper",
    ) -> list[LabelGraph]:
        """Build one co-occurrence graph for each level of the taxonomy.

        Args:
            taxonomy: The labels and their levels.
            y: The training targets, as for :func:`count_cooccurrence`.
            tau: As for :meth:`from_cooccurrence`.
            p: As for :meth:`from_adjacency`.
            form: As for :meth:`from_adjacency`.

        Returns:
            The graphs, from the roots down.
        """
        adjacency = _frequent_pairs(y, taxonomy, tau)
        labels, names = np.array([taxonomy.labels, taxonomy.names], dtype=object)
        return [
            cls.from_adjacency(
                adjacency[level][:, level],
                p=p,
                form=form,
                labels=Taxonomy(labels[level], names=names[level]),
            )
            for level in taxonomy.levels
        ]

    @classmethod
    def from_data(
        cls,
        data: Data,
        *,
        p: float | None = None,
        form: Form = "paper",
        labels: Labels | None = None,
    ) -> LabelGraph:
        """Take PyG's ``edge_index`` (source to target) and, if present, ``edge_weight``.

        What :meth:`to_data` wrote is marked ``normalized``, and is not normalized again.

        Args:
            data: A graph with one node for each label.
            p: As for :meth:`from_adjacency`.
            form: As for :meth:`from_adjacency`.
            labels: The labels in order. By default ``data.labels``, if it has them.

        Returns:
            The normalized graph.
        """
        if data.edge_index is None:
            raise ValueError("The Data object has no edge_index. Set it to a [2, edges] tensor.")
        edge_index = to_numpy(data.edge_index)
        if labels is None and "labels" in data:
            labels = Taxonomy(data.labels, names=data.names if "names" in data else None)
        elif labels is not None and "labels" in data and list(labels) != list(data.labels):
            raise ValueError("labels differs from data.labels. Leave it out, or make them agree.")
        if labels is not None:
            size = len(labels)
        elif "x" in data or "num_nodes" in data:
            size = data.num_nodes or 0
        else:
            size = edge_index.max(initial=-1) + 1
        if edge_index.size and not (edge_index.min() >= 0 and edge_index.max() < size):
            raise ValueError(f"edge_index must hold indices from 0 to {size - 1}, one per label.")
        if data.edge_weight is None:
            weight = np.ones(edge_index.shape[1], dtype=bool)  # A repeated edge is one edge.
        else:
            weight = to_numpy(data.edge_weight).astype(float)
        adjacency = _matrix(edge_index[0], edge_index[1], weight, size)
        if "normalized" in data and data.normalized:
            return cls(adjacency, labels=labels)
        return cls.from_adjacency(adjacency, p=p, form=form, labels=labels)

    @property
    def edge_index(self) -> Tensor:
        """``[2, edges]``: sources, then targets, with self-loops, sorted by target."""
        return torch.from_numpy(np.array(self._matrix.tocoo().coords[::-1], np.int64))

    @property
    def edge_weight(self) -> Tensor:
        """``[edges]``: the normalized weights."""
        return torch.tensor(self._matrix.data, dtype=torch.get_default_dtype())

    def to_dense(self) -> Tensor:
        """Return the matrix ``[labels, labels]``, whose row i gathers what label i receives."""
        return torch.tensor(self.to_scipy().toarray(), dtype=torch.get_default_dtype())

    def to_scipy(self) -> sp.csr_array:
        """Return a copy of the same matrix, as a CSR array."""
        return self._matrix.copy()

    def to_data(self) -> Data:
        """Return the graph as PyG ``Data``. Give ``normalize=False`` to a convolution on it."""
        with quiet_pyg():
            from torch_geometric.data import Data

        return Data(
            edge_index=self.edge_index,
            edge_weight=self.edge_weight,
            num_nodes=len(self),
            normalized=True,
            labels=self.labels,
            names=self.names,
        )

    @property
    def num_edges(self) -> int:
        """The number of edges between different labels."""
        return int(self._matrix.nnz - np.count_nonzero(self._matrix.diagonal()))

    def __len__(self) -> int:
        return int(self._matrix.shape[0])

    def __getstate__(self) -> tuple[Any, ...]:
        # Tensors and lists, which torch.load accepts with weights_only=True.
        weight = torch.from_numpy(self._matrix.data)
        return self.edge_index, weight, len(self), self.labels, self.names

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        edge_index, weight, size, self.labels, self.names = state
        sources, targets = to_numpy(edge_index)
        self._matrix = _matrix(sources, targets, to_numpy(weight), size)

    def __repr__(self) -> str:
        return f"LabelGraph(labels={len(self)}, edges={self.num_edges})"


def _frequent_pairs(y: Any, labels: Labels | None, tau: float, sharded: bool = False) -> Any:
    parts = (
        [count_cooccurrence(y, labels=labels, sharded=True)]
        if sharded
        else counts_in_parts(y, labels)
    )
    return reduce(add, (binarize(conditional_probability(part), tau) for part in parts))


def _matrix(source: np.ndarray, target: np.ndarray, weight: np.ndarray, size: int) -> sp.csr_array:
    return sp.csr_array((weight, (target, source)), shape=(size, size))
