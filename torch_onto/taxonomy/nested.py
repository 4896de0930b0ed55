"""Nested dicts and lists to labels, edges and names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import Any, Literal, NamedTuple

from .._messages import quoted

Repeats = Literal["distinct", "same"]


class Parts(NamedTuple):
    """What a reader hands to ``Taxonomy``."""

    labels: list[str]
    edges: list[tuple[str, str]]
    names: list[str]


class _Entry(NamedTuple):
    name: str
    parent: int | None


def nested_parts(tree: Any, repeats: Repeats | None) -> Parts:
    if repeats not in (None, "distinct", "same"):
        raise ValueError(f'repeats must be "distinct" or "same", but is {repeats!r}.')
    entries = _walk(tree)
    if repeats is None:
        _refuse_adjacency_list(entries)
    counts = Counter(entry.name for entry in entries)
    labels: list[str] = []
    for name, parent in entries:
        if repeats == "same" or parent is None or counts[name] == 1:
            labels.append(name)
        else:
            labels.append(f"{labels[parent]}/{name}")
    edges = [(labels[e.parent], labels[i]) for i, e in enumerate(entries) if e.parent is not None]
    if repeats == "same":
        return Parts(list(counts), edges, list(counts))
    return Parts(labels, edges, [entry.name for entry in entries])


def _walk(tree: Any) -> list[_Entry]:
    """The entries in reading order. A name that one parent lists twice is one entry."""
    positions: dict[_Entry, int] = {}
    stack: list[tuple[int | None, Any, Iterator[tuple[Any, Any]]]] = [(None, tree, _items(tree))]
    enclosing = {id(tree)}
    while stack:
        parent, _, items = stack[-1]
        item = next(items, None)
        if item is None:
            enclosing.discard(id(stack.pop()[1]))
            continue
        name, below = item
        if not isinstance(name, str) or not name.strip():
            place = "at the top" if parent is None else f'under "{list(positions)[parent].name}"'
            raise ValueError(
                f"A label must be a string that is not empty, but {place} is {name!r}."
            )
        position = positions.setdefault(_Entry(name, parent), len(positions))
        if below is None or (isinstance(below, str) and not below):
            continue
        if id(below) in enclosing:
            raise ValueError(f'A taxonomy cannot have a cycle: "{name}" contains itself.')
        enclosing.add(id(below))
        stack.append((position, below, _items(below)))
    return list(positions)


def _items(node: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(node, Set):
        node = sorted(node, key=str)  # A set's own order changes from run to run.
    for item in node if isinstance(node, list | tuple) else [node]:
        if not isinstance(item, Mapping):
            yield item, None
        elif len(item) > 1 and {"id", "name"} & item.keys() and _has_text_field(item):
            raise ValueError(
                f"An entry with the keys {quoted(item)} is a record, not a group of labels. "
                "Pass the records' (parent, child) pairs to Taxonomy.from_edges."
            )
        else:
            yield from item.items()


def _has_text_field(item: Mapping[str, Any]) -> bool:
    return any(isinstance(item.get(key), str | int) for key in ("id", "name"))


def _refuse_adjacency_list(entries: list[_Entry]) -> None:
    parents = {entry.parent for entry in entries}
    groups = {e.name: i for i, e in enumerate(entries) if e.parent is None and i in parents}
    for position, (name, parent) in enumerate(entries):
        if parent is not None and position not in parents and groups.get(name, parent) != parent:
            raise ValueError(
                f'"{name}" is listed under "{entries[parent].name}", and again at the top with '
                'children. Pass repeats="same" if they are one label, or repeats="distinct".'
            )
