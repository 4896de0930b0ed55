"""Labels, their order and their edges, and the questions that those alone answer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import chain

import numpy as np
import scipy.sparse as sp

from .._messages import quoted, repeated, suggestion
from .dag import adjacency, longest_paths, neighbours, reachable
from .formats.parts import MultiParent, Parts


class Structure:
    """The base of :class:`Taxonomy`. Wherever it takes a label, a unique name serves too."""

    def __init__(
        self,
        labels: Iterable[str],
        edges: Iterable[Sequence[str]] = (),
        names: Iterable[str] | None = None,
        multi_parent: MultiParent = "all",
        descriptions: Iterable[str] | None = None,
    ) -> None:
        self._labels = _strings(labels, "label")
        self._names = self._labels if names is None else _strings(names, "name")
        self._index = dict(zip(self._labels, range(len(self)), strict=True))
        if not self._labels:
            raise ValueError("A taxonomy needs at least one label.")
        if len(self._index) < len(self):
            raise ValueError(f"Labels must be unique, but {quoted(repeated(self))} repeat.")
        if len(self._names) != len(self):
            raise ValueError(f"{len(self)} labels need as many names, not {len(self._names)}.")
        self._descriptions = _descriptions(descriptions, len(self))
        if multi_parent not in ("all", "any"):
            raise ValueError(f'multi_parent must be "all" or "any", but is {multi_parent!r}.')
        #: Whether a label with several parents is ``"all"`` of them, or ``"any"`` one.
        self.multi_parent = multi_parent
        ends = self.indices(list(chain.from_iterable(checked_edges(edges)))).reshape(-1, 2)
        firsts = np.unique(ends[:, 0] * len(self) + ends[:, 1], return_index=True)[1]
        #: ``[2, edges]``: the indices of parents, then of children.
        self.edge_index = ends[np.sort(firsts)].T.copy()
        self._children = adjacency(self.edge_index, len(self))
        #: Each label's level: its longest distance from a root.
        self.depths = longest_paths(self._labels, self._children)

    @property
    def labels(self) -> list[str]:
        """Unique strings: the column order of every tensor."""
        return list(self._labels)

    @property
    def names(self) -> list[str]:
        """Readable names, in the order of :attr:`labels`."""
        return list(self._names)

    @property
    def descriptions(self) -> list[str]:
        """Each label's definition and synonyms as one text, or ``""`` if it has none."""
        return list(self._descriptions)

    @property
    def edges(self) -> list[tuple[str, str]]:
        """``(parent, child)`` pairs of labels."""
        return list(zip(*map(self._labels_at, self.edge_index.tolist()), strict=True))

    @property
    def levels(self) -> list[list[int]]:
        """The column indices of each level, from the roots (level 0) down."""
        order = np.argsort(self.depths, kind="stable")
        return [part.tolist() for part in np.split(order, np.bincount(self.depths).cumsum()[:-1])]

    @property
    def roots(self) -> list[int]:
        """The column indices of the labels without parents."""
        return np.flatnonzero(self.depths == 0).tolist()

    @property
    def leaves(self) -> list[int]:
        """The column indices of the labels without children."""
        return np.flatnonzero(np.diff(self._children.indptr) == 0).tolist()

    @cached_property
    def heights(self) -> np.ndarray:
        """Each label's longest distance to a leaf."""
        return longest_paths(self._labels, self.parent_matrix)

    @cached_property
    def parent_matrix(self) -> sp.csr_array:
        """Boolean ``[labels, labels]``: each row marks that label's parents."""
        return self._children.T.tocsr()

    def index(self, label: str) -> int:
        """Return a label's column.

        Args:
            label: A label, or a name that only one label has.
        """
        if label in self._index:
            return self._index[label]
        owners = self._labels_by_name.get(label, [])
        if len(owners) > 1:
            raise ValueError(f'"{label}" is the name of {quoted(owners)}. Use one of these labels.')
        if not owners:
            hint = suggestion(label, self._labels + self._names)
            raise ValueError(f'"{label}" is not in the taxonomy.{hint}')
        return self._index[owners[0]]

    def indices(self, labels: Sequence[str]) -> np.ndarray:
        """Return the column of each label, as an array of shape ``[len(labels)]``.

        Args:
            labels: Labels, or names that only one label has.
        """
        try:
            return np.fromiter(map(self._index.__getitem__, labels), np.int64, len(labels))
        except KeyError:
            return np.fromiter(map(self.index, labels), np.int64, len(labels))

    def name(self, label: str) -> str:
        """Return a label's readable name.

        Args:
            label: A label, or a name that only one label has.
        """
        return self._names[self.index(label)]

    def parents(self, label: str) -> list[str]:
        """Return the labels directly above a label.

        Args:
            label: A label, or a name that only one label has.
        """
        return self._labels_at(neighbours(self.parent_matrix, self.index(label)))

    def children(self, label: str) -> list[str]:
        """Return the labels directly below a label.

        Args:
            label: A label, or a name that only one label has.
        """
        return self._labels_at(neighbours(self._children, self.index(label)))

    def ancestors(self, label: str) -> list[str]:
        """Return the labels above a label on any path, the nearest first.

        Args:
            label: A label, or a name that only one label has.
        """
        return self._labels_at(reachable(self.parent_matrix, self.index(label))[1:])

    def descendants(self, label: str) -> list[str]:
        """Return the labels below a label on any path, the nearest first.

        Args:
            label: A label, or a name that only one label has.
        """
        return self._labels_at(reachable(self._children, self.index(label))[1:])

    def lowest_common_ancestor(self, label: str, *others: str) -> str | None:
        """Return the deepest label that is, or is above, each of these, or else ``None``.

        A tie goes to the earliest column.

        Args:
            label: A label, or a name that only one label has.
            *others: More of them.
        """
        lines = (reachable(self.parent_matrix, self.index(each)) for each in (label, *others))
        common = sorted(set.intersection(*map(set, lines)))
        return self._labels[max(common, key=self.depths.item)] if common else None

    def tree(self, *, levels: int | None = None) -> str:
        """Return a drawing in text. What is below a label with several parents is drawn once.

        Args:
            levels: How many levels to draw. By default all.
        """
        lines, drawn = [], set()
        stack = [(root, "", "", 1) for root in reversed(self.roots)]
        while stack:
            index, branch, indent, level = stack.pop()
            label, name = self._labels[index], self._names[index]
            below = neighbours(self._children, index)
            is_cut = bool(below) and (index in drawn or level == levels)
            text = name if name == label else f"{name} [{label}]"
            text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
            lines.append(f"{branch}{text}{' ...' if is_cut else ''}")
            if not is_cut:
                drawn.add(index)
                for child in reversed(below):
                    fork, trunk = ("└── ", "    ") if child == below[-1] else ("├── ", "│   ")
                    stack.append((child, indent + fork, indent + trunk, level + 1))
        return "\n".join(lines)

    def parts(self) -> Parts:
        """Return the arguments with which ``Taxonomy(*parts)`` builds it again."""
        return Parts(self.labels, self.edges, self.names, self.multi_parent, self.descriptions)

    def check_width(self, shape: Sequence[int], what: str) -> None:
        """Raise a ``ValueError`` unless a shape's last dimension has one column per label.

        Args:
            shape: The shape to check.
            what: What has that shape, for the message.
        """
        if len(shape) == 0 or shape[-1] != len(self):
            raise ValueError(
                f"The taxonomy has {len(self)} labels, but {what} has shape {list(shape)}. "
                "Give it one column per label, in the order of taxonomy.labels."
            )

    def _labels_at(self, indices: Iterable[int]) -> list[str]:
        return list(map(self._labels.__getitem__, indices))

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
            isinstance(other, Structure)
            and (self._labels, self._names) == (other._labels, other._names)
            and self.multi_parent == other.multi_parent
            and (self._children != other._children).nnz == 0
        )

    def __hash__(self) -> int:
        return hash(self._labels)

    def __repr__(self) -> str:
        edges, levels = self.edge_index.shape[1], self.depths.max() + 1
        either = ', multi_parent="any"' if self.multi_parent == "any" else ""
        return f"{type(self).__name__}(labels={len(self)}, edges={edges}, levels={levels}{either})"


def checked_edges(edges: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    pairs = list(edges)
    if not set(map(type, pairs)) <= {tuple, list} or set(map(len, pairs)) - {2}:
        for position, edge in enumerate(pairs):
            if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) != 2:
                raise ValueError(
                    f"An edge is a (parent, child) pair, but edge {position} is {edge!r}."
                )
    return pairs


def _descriptions(values: Iterable[str] | None, count: int) -> tuple[str, ...]:
    if isinstance(values, str | Mapping | Set):
        raise TypeError(f"The descriptions need to be a list, not a {type(values).__name__}.")
    if values is None:
        return ("",) * count
    texts = tuple(values)
    if len(texts) != count or not all(issubclass(kind, str) for kind in set(map(type, texts))):
        raise ValueError(f'{count} labels need as many descriptions: strings, with "" for none.')
    return tuple(map(str, texts))


def _strings(values: Iterable[str], what: str) -> tuple[str, ...]:
    if isinstance(values, str | set | frozenset):
        raise TypeError(f"The {what}s need an order: pass a list, not a {type(values).__name__}.")
    texts = tuple(values)
    if set(map(type, texts)) == {str} and all(map(str.strip, texts)):
        return texts
    for position, text in enumerate(texts):
        if not isinstance(text, str) or not text.strip():
            raise ValueError(
                f"A {what} must be a string that is not empty, but {what} {position} is {text!r}."
            )
    return tuple(map(str, texts))
