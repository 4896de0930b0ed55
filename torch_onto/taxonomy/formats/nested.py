"""Nested dicts and lists of names."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

from ..._messages import option, quoted
from .parts import Parts, Repeats
from .paths import Tree

_FIELDS = ("id", "name", "description", "definition")


def nested_parts(document: Any, repeats: Repeats | None) -> Parts:
    tree, enclosing = Tree(), {id(document)}
    stack: list[tuple[int | None, str, Any, Any]] = [(None, "", document, _items(document))]
    while stack:
        parent, above, _, items = stack[-1]
        if (item := next(items, None)) is None:
            enclosing.discard(id(stack.pop()[2]))
            continue
        name, below = item
        if not isinstance(name, str) or not name.strip():
            place = f'under "{above}"' if above else "at the top"
            raise ValueError(
                f"A label must be a string that is not empty, but {place} is {name!r}."
            )
        position = tree.add(name, parent)
        if below is None or (isinstance(below, (str, dict, list)) and not below):
            continue
        if id(below) in enclosing:
            raise ValueError(f'A taxonomy cannot have a cycle: "{name}" contains itself.')
        enclosing.add(id(below))
        stack.append((position, name, below, _items(below)))
    if repeats is None:
        _refuse_adjacency_list(list(tree.positions))
    return tree.parts(repeats)


def _items(node: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(node, Set):
        node = sorted(node, key=str)  # A set's own order changes from run to run.
    for item in node if isinstance(node, list | tuple) else [node]:
        if not isinstance(item, Mapping):
            yield item, None
        elif len(item) > 1 and any(isinstance(item.get(key), str | int) for key in _FIELDS):
            raise ValueError(
                f"An entry with the keys {quoted(item)} is a record, not a group of labels. "
                "Make every entry a record, or none."
            )
        else:
            yield from item.items()


def _refuse_adjacency_list(entries: list[tuple[str, int | None, str]]) -> None:
    parents = {parent for _, parent, _ in entries}
    groups = {name: i for i, (name, up, _) in enumerate(entries) if up is None and i in parents}
    for position, (name, parent, _) in enumerate(entries):
        if parent is not None and position not in parents and groups.get(name, parent) != parent:
            raise ValueError(
                f'"{name}" is listed under "{entries[parent][0]}", and again at the top with '
                f"children. Pass {option('repeats', 'same')} if they are one label, or "
                f"{option('repeats', 'distinct')}."
            )
