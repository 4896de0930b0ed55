"""Nested dicts and lists of names."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

from ..._messages import option, quoted
from ...io.numbers import is_number
from .codes import CODE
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


def refuse_other_mappings(document: Any, repeats: Repeats | None) -> None:
    """A file may map labels to numbers, definitions or parents, which are not their children."""
    nodes = [document]
    for node in nodes:
        values = list(node.values()) if isinstance(node, dict) else node
        nodes += [value for value in values if isinstance(value, dict | list)]
        if isinstance(node, dict) and (key := _key_of_attribute(node)):
            raise ValueError(
                f'"{key}" has {quoted(_names(node[key]), most=3)}, which may describe it or be '
                f"below it. Write children as lists, or pass {option('format', 'children')}."
            )
    tops = document.values() if isinstance(document, dict) else ()
    groups = [value for value in tops if value and isinstance(value, list)]
    members = {name for group in groups for name in _names(group)}
    if not repeats and len(groups) > max(len(members), 2):
        raise ValueError(
            f"{len(groups)} keys list just {quoted(sorted(members), most=3)}. Pass "
            f"{option('parent', 1)} if those are their parents, or {option('repeats', 'distinct')} "
            "if they are their children."
        )


def _key_of_attribute(mapping: dict[str, Any]) -> str | None:
    """A key that has a lone number, or the first if all have lone values or just number theirs."""
    lone = {key: value for key, value in mapping.items() if isinstance(value, str) and value}
    is_index = all(key == str(n) and mapping[key] for n, key in enumerate(mapping)) and not any(
        name.isdecimal() for value in mapping.values() for name in _names(value)
    )
    if len(mapping) > 1 and (len(lone) == len(mapping) or is_index):
        return next(iter(mapping))
    return next((key for key in lone if is_number(lone[key]) and not CODE.fullmatch(key)), None)


def _names(node: Any) -> list[str]:
    return [name for name, _ in _items(node)]
