"""YAML and JSON: nested names, records, pairs or paths."""

from dataclasses import replace
from typing import Any

from ..._messages import errors_at
from ...io import StrPath, Table, read_yaml
from ...io.files import content_suffix
from ...io.grid import Grid
from ...io.json_tree import read_json
from ...io.spelling import fold
from .columns import Roles
from .dcase import dcase_groups, dcase_parts, is_dcase
from .edges import edge_parts
from .nested import nested_parts
from .parts import MAX_BYTES, Options, Parts
from .paths import Entry, entry_parts, path_mark, path_parts, split_path
from .rows import grid_parts
from .stored import is_stored, stored_parts
from .tables import table_parts

_CHILDREN = (
    "child",
    "subcat",
    "subclass",
    "subtopic",
    "subgroup",
    "narrower",
    "items",
    "nodes",
    "categories",
)
# Keys whose nested records are not kinds of the record that holds them.
_NOT_IS_A = {"part", "parts", "haspart"}


def load_document(path: StrPath) -> Any:
    is_yaml = content_suffix(path) in (".yaml", ".yml")
    return (read_yaml if is_yaml else read_json)(path, limit=MAX_BYTES)


def read_document(path: StrPath, options: Options) -> Parts:
    document = load_document(path)
    if not is_stored(document) and (records := _records(document, options)):
        return _record_parts(records, path, options)
    if isinstance(document, list) and document and all(map(_is_text_list, document)):
        return grid_parts(
            Grid.of(path, document),
            replace(options, header=bool(options.header)),
        )
    with errors_at(path):
        if is_stored(document):
            return stored_parts(document)
        if is_dcase(document):
            return dcase_parts(dcase_groups(document))
        if isinstance(document, str):
            raise ValueError('This is plain text. Write "parent:", then "- child" lines.')
        if _is_text_list(document) and (mark := path_mark(document)):
            return path_parts((split_path(text, mark) for text in document), options.repeats)
        if _maps_children_to_parents(document, options):
            rows = [[parent, child] if parent else [child] for child, parent in document.items()]
            return edge_parts(rows, 0)
        if options.format == "children":
            return nested_parts(document, "same")
        return nested_parts(document, options.repeats)


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _maps_children_to_parents(document: Any, options: Options) -> bool:
    """``{"dog": "animal", "cat": "animal"}``: only a parent is the value of several keys."""
    if not isinstance(document, dict) or not all(
        isinstance(v, str | None) for v in document.values()
    ):
        return False
    values = list(filter(None, document.values()))
    return options.parent == 1 or (options.parent is None and len(set(values)) < len(values))


def _is_record(value: Any, options: Options) -> bool:
    if not isinstance(value, dict):
        return False
    texts = [key for key, field in value.items() if isinstance(field, str)]
    roles = Roles.of(texts)
    # A nested taxonomy may well have the label "product name", or "class".
    named = [key for key in roles.names if fold(key) in ("name", "label", "title", "displayname")]
    chosen = {options.id, options.name, *(options.levels or ())} & {*texts}
    return bool(roles.ids or named or chosen or roles.paths or len(roles.headings) > 1)


def _records(document: Any, options: Options) -> list[dict[str, Any]] | None:
    """The document's records: all of it, under its keys as ids, or beside some metadata."""
    if isinstance(document, list):
        return document if all(_is_record(item, options) for item in document) else None
    if not isinstance(document, dict):
        return None
    if links := _node_links(document):
        return links
    if _is_record(document, options) and _child_lists(document) and "version" not in document:
        return [document]
    if all(isinstance(value, dict) and _has_fields(value, options) for value in document.values()):
        return _unkeyed(document)
    lists = {key: document[key] for key in _nested_keys(document, options)}
    if len(lists) > 1 and "categories" in lists:  # COCO's layout.
        return lists["categories"]
    return next(iter(lists.values())) if len(lists) == 1 else None


def _unkeyed(records: dict[str, Any]) -> list[dict[str, Any]]:
    """Records that are filed under their ids, as a list."""
    fields = (value if isinstance(value, dict) else {} for value in records.values())
    return [
        own if Roles.of(list(own)).ids else {"id": key, **own}
        for key, own in zip(records, fields, strict=True)
    ]


def _has_fields(value: dict[str, Any], options: Options) -> bool:
    return _is_record(value, options) or bool({"parent", "parents", "children"} & value.keys())


def _node_links(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The node-link form of networkx and D3, with edges from parent to child."""
    nodes, links = document.get("nodes"), document.get("links", document.get("edges"))
    if not (isinstance(nodes, list) and isinstance(links, list)):
        return None
    if not all(isinstance(item, dict) for item in nodes + links):
        return None
    return nodes + [{"id": link.get("target"), "parent": link.get("source")} for link in links]


def _nested_keys(record: dict[str, Any], options: Options) -> list[str]:
    return [
        key
        for key, value in record.items()
        if isinstance(value, list) and any(_is_record(item, options) for item in value)
    ]


def _child_lists(record: dict[str, Any]) -> dict[str, list[Any]]:
    return {
        key: _unkeyed(value) if isinstance(value, dict) else value
        for key, value in record.items()
        if isinstance(value, list | dict)
        and (fold(key).startswith(_CHILDREN) or fold(key) in _NOT_IS_A)
    }


def _record_parts(records: list[dict[str, Any]], path: StrPath, options: Options) -> Parts:
    below = (item for record in records for own in _child_lists(record).values() for item in own)
    if any(isinstance(item, dict) for item in below):
        with errors_at(path):
            return entry_parts(_nested_entries(records, options), options.repeats)
    if parts := table_parts(Table.of_records(path, records), options):
        return parts
    raise ValueError(f"{path}: no field of its records names a parent. Choose one with parent=.")


def _nested_entries(records: list[dict[str, Any]], options: Options) -> list[Entry]:
    entries: dict[Entry, int] = {}
    stack: list[tuple[Any, int | None]] = [(record, None) for record in reversed(records)]
    while stack:
        record, parent = stack.pop()
        record = record if isinstance(record, dict) else {"name": record}
        roles = Roles.of([key for key, value in record.items() if isinstance(value, str) and value])
        label = record.get(options.id or next(iter(roles.ids), ""))
        name = record.get(options.name or next(iter(roles.names), "")) or label
        if not isinstance(name, str) or not isinstance(label, str | None):
            raise ValueError(f"A record needs an id or a name, but one is {str(record)[:80]}.")
        position = entries.setdefault(Entry(name, parent, label), len(entries))
        for key, children in reversed(_child_lists(record).items()):
            above = None if fold(key) in _NOT_IS_A else position
            stack += [(child, above) for child in reversed(children)]
    return list(entries)
