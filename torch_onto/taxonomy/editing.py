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
    """What changed between two versions, whose labels are matched by id. It is false if nothing."""

    added: list[str]
    removed: list[str]
    renamed: dict[str, tuple[str, str]]
    """Each label's old name and its new one."""
    moved: dict[str, tuple[list[str], list[str]]]
    """Each label's old parents and its new ones."""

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
        """With a new label, as the last column."""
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
        """With more ``(parent, child)`` edges. A child may be new; a cycle is an error."""
        pairs = checked_edges(edges)
        children = dict.fromkeys(child for _, child in pairs)
        new = [c for c in children if c not in self and c not in self._labels_by_name]
        shown = [(names or {}).get(label, label) for label in new]
        texts = [(descriptions or {}).get(label, "") for label in new]
        return self._with(chain(self.edges, pairs), new, shown, texts)

    def move(self, label: str, parents: str | Iterable[str]) -> Self:
        """With the label, and all below it, under other parents."""
        [label] = self._resolved(label)
        edges = [edge for edge in self.edges if edge[1] != label]
        edges += [(parent, label) for parent in self._resolved(parents)]
        return self._with(edges, [], [], [])

    def rename(self, label: str, name: str) -> Self:
        """With another readable name for the label, whose id stays."""
        names = self.names
        names[self.index(label)] = name
        return type(self)(*self.parts()._replace(names=names))

    def remove(self, labels: str | Iterable[str]) -> Self:
        """Without these labels. Their children go to their parents."""
        gone = sorted(set(self._resolved(labels)), key=lambda label: self.depths[self.index(label)])
        heirs: dict[str, set[str]] = {}
        for label in gone:
            heirs[label] = {heir for p in self.parents(label) for heir in heirs.get(p, [p])}
        edges = [(heir, c) for p, c in self.edges for heir in sorted(heirs.get(p, [p]))]
        return self._only({*self} - {*gone}, edges)

    def subtree(self, label: str) -> Self:
        """The label and its descendants."""
        return self._only({*self._resolved(label), *self.descendants(label)}, self.edges)

    def prune(self, used: Iterable[str | Iterable[str]]) -> Self:
        """The labels in use and their ancestors. ``used`` lists labels, or each sample's."""
        samples = [used] if isinstance(used, str) else used
        starts = (self.index(label) for sample in samples for label in self._resolved(sample))
        kept = set(self._labels_at(reachable(self.parent_matrix, *starts)))
        return self._only(kept, self.edges)

    def diff(self, newer: Structure) -> Difference:
        """What turns this version into ``newer``."""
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
