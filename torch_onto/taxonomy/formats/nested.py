"""Nested dicts and lists to labels, edges and names."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

from ..._messages import quoted
from .parts import Parts, Repeats
from .paths import Entry, entry_parts


def nested_parts(tree: Any, repeats: Repeats | None) -> Parts:
    entries = _walk(tree)
    if repeats is None:
        _refuse_adjacency_list(entries)
    return entry_parts(entries, repeats)


def _walk(tree: Any) -> list[Entry]:
    """The entries in reading order. A name that one parent lists twice is one entry."""
    positions: dict[Entry, int] = {}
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
        position = positions.setdefault(Entry(name, parent), len(positions))
        if below is None or (isinstance(below, (str, dict, list)) and not below):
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
                "Make every entry a record, or none."
            )
        else:
            yield from item.items()


def _has_text_field(item: Mapping[str, Any]) -> bool:
    return any(isinstance(item.get(key), str | int) for key in ("id", "name"))


def _refuse_adjacency_list(entries: list[Entry]) -> None:
    parents = {entry.parent for entry in entries}
    groups = {e.name: i for i, e in enumerate(entries) if e.parent is None and i in parents}
    for position, (name, parent, _) in enumerate(entries):
        if parent is not None and position not in parents and groups.get(name, parent) != parent:
            raise ValueError(
                f'"{name}" is listed under "{entries[parent].name}", and again at the top with '
                'children. Pass repeats="same" if they are one label, or repeats="distinct".'
            )
