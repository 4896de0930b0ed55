"""New versions of a taxonomy, and the difference between two."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from .._messages import quoted
from .dag import reachable
from .structure import Structure, checked_edges


@dataclass(frozen=True)
class Difference:
    """What changed between two versions of a taxonomy. It is false if nothing did.

    Args:
        added: The labels that only the newer version has.
        removed: The labels that only the older one has.
        renamed: The old and new name of each label whose name changed.
        moved: The old and new parents of each label whose parents changed.
    """

    added: list[str]
    removed: list[str]
    renamed: dict[str, tuple[str, str]]
    moved: dict[str, tuple[list[str], list[str]]]

    def __bool__(self) -> bool:
        return any((self.added, self.removed, self.renamed, self.moved))

    def __str__(self) -> str:
        lines = [f'added "{label}"' for label in self.added]
        lines += [f'removed "{label}"' for label in self.removed]
        lines += [
            f'renamed "{label}" from "{a}" to "{b}"' for label, (a, b) in self.renamed.items()
        ]
        lines += [
            f'moved "{label}" from {quoted(old) or "the top"} to {quoted(new) or "the top"}'
            for label, (old, new) in self.moved.items()
        ]
        return "\n".join(lines) or "no difference"


class Editing(Structure):
    """Each edit returns a new taxonomy, in which the labels that stay keep their order."""

    def add(
        self,
        label: str,
        parents: str | Iterable[str] = (),
        *,
        name: str | None = None,
        description: str = "",
    ) -> Self:
        """Return a version with a new label as its last column.

        Args:
            label: The new label's id.
            parents: Its parent or parents. Without any it is a root.
            name: Its readable name. By default the id.
            description: Its description.
        """
        if label in self:
            raise ValueError(f'"{label}" is in the taxonomy already. Use move or rename.')
        edges = self.edges + [(parent, label) for parent in self._resolved(parents)]
        return self._with(edges, [label], [name or label], [description])

    def extend(
        self,
        edges: Iterable[Sequence[str]],
        *,
        names: Mapping[str, str] | None = None,
        descriptions: Mapping[str, str] | None = None,
    ) -> Self:
        """Return a version with more edges. A cycle is an error.

        Args:
            edges: ``(parent, child)`` pairs. A child may be a new label.
            names: Readable names for the new labels.
            descriptions: Their descriptions.
        """
        pairs = checked_edges(edges)
        children = dict.fromkeys(child for _, child in pairs)
        new = [c for c in children if c not in self and c not in self._labels_by_name]
        shown = [(names or {}).get(label, label) for label in new]
        texts = [(descriptions or {}).get(label, "") for label in new]
        return self._with(chain(self.edges, pairs), new, shown, texts)

    def move(self, label: str, parents: str | Iterable[str]) -> Self:
        """Return a version in which a label has other parents.

        Args:
            label: The label to move, with all that is below it.
            parents: Its new parent or parents. With none it becomes a root.
        """
        [label] = self._resolved(label)
        edges = [edge for edge in self.edges if edge[1] != label]
        edges += [(parent, label) for parent in self._resolved(parents)]
        return self._with(edges, [], [], [])

    def rename(self, label: str, name: str) -> Self:
        """Return a version in which a label has another name.

        Args:
            label: The label, whose id stays.
            name: Its new readable name.
        """
        names = self.names
        names[self.index(label)] = name
        return type(self)(*self.parts()._replace(names=names))

    def remove(self, labels: str | Iterable[str]) -> Self:
        """Return a version without some labels, whose children go to their parents.

        Args:
            labels: The label or labels to remove.
        """
        gone = sorted(set(self._resolved(labels)), key=lambda label: self.depths[self.index(label)])
        heirs: dict[str, set[str]] = {}
        for label in gone:
            heirs[label] = {heir for p in self.parents(label) for heir in heirs.get(p, [p])}
        edges = [(heir, c) for p, c in self.edges for heir in sorted(heirs.get(p, [p]))]
        return self._only({*self} - {*gone}, edges)

    def subtree(self, label: str) -> Self:
        """Return the taxonomy of a label and its descendants.

        Args:
            label: The new root.
        """
        return self._only({*self._resolved(label), *self.descendants(label)}, self.edges)

    def prune(self, used: Iterable[str | Iterable[str]]) -> Self:
        """Return the taxonomy of the labels in use and their ancestors.

        Args:
            used: A list of labels, or each sample's list of them.
        """
        samples = [used] if isinstance(used, str) else used
        starts = (self.index(label) for sample in samples for label in self._resolved(sample))
        kept = set(self._labels_at(reachable(self.parent_matrix, *starts)))
        return self._only(kept, self.edges)

    def diff(self, newer: Structure) -> Difference:
        """Return the changes that lead from this version to another.

        Args:
            newer: The other version, whose labels are matched by id.
        """
        old, new = (dict(zip(each.labels, each.names, strict=True)) for each in (self, newer))
        common = [label for label in old if label in new]
        rewired = {child for _, child in set(self.edges) ^ set(newer.edges)}
        return Difference(
            added=[label for label in new if label not in old],
            removed=[label for label in old if label not in new],
            renamed={c: (old[c], new[c]) for c in common if old[c] != new[c]},
            moved={c: (self.parents(c), newer.parents(c)) for c in common if c in rewired},
        )

    def _resolved(self, labels: str | Iterable[str]) -> list[str]:
        return self._labels_at(map(self.index, [labels] if isinstance(labels, str) else labels))

    def _only(self, kept: set[str], edges: list[tuple[str, str]]) -> Self:
        labels = [label for label in self if label in kept]
        inside = [edge for edge in edges if kept.issuperset(edge)]
        texts = [self._descriptions[index] for index in self.indices(labels)]
        return type(self)(labels, inside, map(self.name, labels), self.multi_parent, texts)

    def _with(
        self, edges: Iterable[Sequence[str]], new: list[str], names: list[str], texts: list[str]
    ) -> Self:
        names, texts = self.names + names, self.descriptions + texts
        return type(self)(self.labels + new, edges, names, self.multi_parent, texts)
