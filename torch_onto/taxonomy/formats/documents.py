"""YAML and JSON: nested names, records, pairs or paths."""

import re
from typing import Any

from ...io import StrPath, Table, read_yaml
from ...io.files import content_suffix
from ...io.grid import Grid
from ...io.json_tree import read_json
from ...io.spelling import fold
from .codes import are_codes
from .columns import Roles
from .dcase import dcase_groups, dcase_parts, is_dcase
from .nested import nested_parts, refuse_other_mappings
from .obo import obo_graph_parts
from .parts import MAX_BYTES, Parts, Reading, description
from .paths import Tree, path_mark
from .rdf import read_rdf
from .rows import grid_parts, no_evidence
from .stored import is_stored, stored_parts
from .tables import table_parts
from .text import path_lines

_CHILDREN = re.compile(r"child|sub(cat|class|topic|group)|narrower|items|nodes|categories")
_FIELDS = {"parent", "parents", "children", "description"}
# Keys whose nested records are not kinds of the record that holds them.
_PARTS = re.compile(r"(part|parts|haspart)$")


def load_document(path: StrPath) -> Any:
    is_yaml = content_suffix(path) in (".yaml", ".yml")
    return (read_yaml if is_yaml else read_json)(path, limit=MAX_BYTES)


def read_document(reading: Reading) -> Parts:
    document = load_document(reading.path)
    match document:
        case str():
            raise ValueError('This is plain text. Write "parent:", then "- child" lines.')
        case _ if is_stored(document):
            reading.decide("torch-onto's own form")
            return stored_parts(document)
        case _ if is_dcase(document):
            reading.decide("DCASE's coarse and fine tags")
            return dcase_parts(dcase_groups(document))
        case {"@context": _} | {"@graph": _} | [{"@id": _}, *_]:
            return read_rdf(reading)
        case {"graphs": [{"nodes": list()}, *_] as graphs}:
            return obo_graph_parts(graphs, reading)
        case {"nodes": list(), "edges": [{"sub": _}, *_]}:
            return obo_graph_parts([document], reading)
    if records := _records(document, reading):
        return _record_parts(records, reading)
    if rows := _rows(document, reading):
        reading.header = bool(reading.header)
        return grid_parts(Grid.of(reading.path, rows), reading)
    if _is_text_list(document) and (mark := path_mark(document, slashes=reading.format == "paths")):
        return path_lines(document, mark, reading)
    reading.decide("nested names")
    if reading.format == "children":
        return nested_parts(document, reading.repeats or "same")
    parts = nested_parts(document, reading.repeats)
    refuse_other_mappings(document, reading.repeats)
    return parts


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _rows(document: Any, reading: Reading) -> list[list[str]] | None:
    """Lists of strings, or a flat mapping's pairs, whose direction the rows must then show."""
    if isinstance(document, list):
        return document if all(map(_is_text_list, document)) else None
    if not isinstance(document, dict) or not any(document.values()):
        return None
    if all(isinstance(value, str | None) for value in document.values()):
        lists = [value for value in document.values() if value and "," in value]
        if 2 * len(lists) > len(document) and not are_codes(document) and reading.parent is None:
            raise ValueError('"parent: a, b" would be one child. Write "parent: [a, b]".')
        return [[key, value or ""] for key, value in document.items()]
    if reading.parent is not None and all(_is_text_list(own or []) for own in document.values()):
        return [[key, value] for key, own in document.items() for value in own or [""]]
    return None


def _is_record(value: Any, reading: Reading) -> bool:
    if not isinstance(value, dict):
        return False
    texts = [key for key, field in value.items() if isinstance(field, str)]
    roles = Roles.of(texts)
    # A nested taxonomy may well have the label "product name", or "class".
    named = [key for key in roles.names if fold(key) in ("name", "label", "title", "displayname")]
    chosen = {reading.id, reading.name, *(reading.levels or ())} & {*texts}
    return bool(roles.ids or named or chosen or roles.paths or len(roles.headings) > 1)


def _records(document: Any, reading: Reading) -> list[dict[str, Any]] | None:
    """The document's records: all of it, under its keys as ids, or beside some metadata."""
    match document:
        case [dict() as first, *rest]:
            # Entries that all have the same keys are records, whatever those keys are.
            are_alike = rest and all(isinstance(x, dict) and x.keys() == first.keys() for x in rest)
            are_records = all(_is_record(item, reading) for item in document)
            return document if are_records or (are_alike and len(first) > 1) else None
        case {"nodes": list(nodes), "links": list(links)} | {
            "nodes": list(nodes),
            "edges": list(links),
        } if all(isinstance(item, dict) for item in nodes + links):
            # The node-link form of networkx and D3, with edges from parent to child.
            return nodes + [{"id": x.get("target"), "parent": x.get("source")} for x in links]
        case _ if not isinstance(document, dict):
            return None
    if _is_record(document, reading) and _child_lists(document) and "version" not in document:
        return [document]
    has_fields = (
        isinstance(value, dict) and (_FIELDS & value.keys() or _is_record(value, reading))
        for value in document.values()
    )
    if all(has_fields):
        return _unkeyed(document)
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    keys = [key for key in lists if any(_is_record(item, reading) for item in lists[key])]
    if len(keys := ["categories"] if "categories" in keys else keys) != 1:  # COCO has several.
        return None
    reading.leave_out((key for key in document if key not in keys), f'beside "{keys[0]}"')
    return [item if isinstance(item, dict) else {"name": item} for item in lists[keys[0]]]


def _unkeyed(records: dict[str, Any]) -> list[dict[str, Any]]:
    """Records that are filed under their ids, as a list."""
    fields = {key: value if isinstance(value, dict) else {} for key, value in records.items()}
    return [own if Roles.of(list(own)).ids else {"id": key, **own} for key, own in fields.items()]


def _child_lists(record: dict[str, Any]) -> dict[str, list[Any]]:
    return {
        key: _unkeyed(value) if isinstance(value, dict) else value
        for key, value in record.items()
        if isinstance(value, list | dict)
        and (_CHILDREN.match(fold(key)) or _PARTS.match(fold(key)))
    }


def _record_parts(records: list[dict[str, Any]], reading: Reading) -> Parts:
    below = (item for record in records for own in _child_lists(record).values() for item in own)
    if not any(isinstance(item, dict) for item in below):
        table = Table.of_records(reading.path, records)
        if parts := table_parts(table, reading):
            return parts
        raise no_evidence(table)
    tree = Tree()
    stack: list[tuple[Any, int | None]] = [(record, None) for record in reversed(records)]
    while stack:
        record, parent = stack.pop()
        record = record if isinstance(record, dict) else {"name": record}
        roles = Roles.of([key for key, value in record.items() if isinstance(value, str) and value])
        ids = [reading.id] if reading.id else roles.ids[:1]
        named = [reading.name] if reading.name else roles.names[:1]
        label = record.get("".join(ids)) or ""
        name = record.get("".join(named)) or label
        if not (name and isinstance(name, str) and isinstance(label, str)):
            raise ValueError(f"A record needs an id or a name, but one has only {list(record)}.")
        texts = [record[key] for key in roles.descriptions + roles.synonyms]
        texts += record["synonyms"] if _is_text_list(record.get("synonyms")) else []
        position, children = tree.add(name, parent, label, description(texts)), _child_lists(record)
        kinds = [key for key in children if not _PARTS.match(fold(key))]
        reading.decide("nested records", id=ids, name=named, children=kinds)
        reading.leave_out(children, "not is-a")
        for key, own in reversed(children.items()):
            stack += [(child, position if key in kinds else None) for child in reversed(own)]
    return tree.parts(reading.repeats)
