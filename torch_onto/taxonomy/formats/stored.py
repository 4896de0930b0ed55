"""The project's own form of a taxonomy, which keeps everything."""

from contextlib import suppress
from typing import Any

from ...io.stored import StoredFormat
from .parts import Parts

FORMAT = StoredFormat("taxonomy", version=2)


def stored_document(parts: Parts) -> dict[str, Any]:
    parents: dict[str, list[str]] = {label: [] for label in parts.labels}
    for parent, child in parts.edges:
        parents[child].append(parent)
    rows = zip(parts.labels, parts.names or parts.labels, strict=True)
    labels = [{"id": label, "name": name, "parents": parents[label]} for label, name in rows]
    for record, text in zip(labels, parts.descriptions or (), strict=False):
        record |= {"description": text} if text else {}
    return {
        "format": FORMAT.title,
        "version": FORMAT.version,
        "multi_parent": parts.multi_parent,
        "labels": labels,
    }


def is_stored(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT.title


def stored_parts(document: dict[str, Any]) -> Parts:
    if str(document.get("version")).isdecimal():
        FORMAT.check_version(int(document["version"]), "It")
        with suppress(KeyError, TypeError, AttributeError):
            records = document["labels"]
            edges = [(str(p), str(x["id"])) for x in records for p in x.get("parents") or ()]
            names = [each.get("name", each["id"]) for each in records]
            texts = [each.get("description") or "" for each in records]
            labels = [each["id"] for each in records]
            return Parts(labels, edges, names, document["multi_parent"], texts)
    raise ValueError('This form needs "version", "multi_parent" and "labels", each with an "id".')
