"""The project's own form of a taxonomy, which keeps everything."""

from itertools import zip_longest
from typing import Any

from ...io.stored import StoredFormat
from .parts import Parts

FORMAT = StoredFormat("taxonomy", version=2)


def stored_document(parts: Parts) -> dict[str, Any]:
    parents: dict[str, list[str]] = {label: [] for label in parts.labels}
    for parent, child in parts.edges:
        parents[child].append(parent)
    labels = [
        {"id": label, "name": name, "parents": parents[label]} | ({"description": t} if t else {})
        for label, name, t in zip_longest(
            parts.labels, parts.names or parts.labels, parts.descriptions or ()
        )
    ]
    return {
        "format": FORMAT.title,
        "version": FORMAT.version,
        "multi_parent": parts.multi_parent,
        "labels": labels,
    }


def is_stored(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT.title


def stored_parts(document: dict[str, Any]) -> Parts:
    try:
        FORMAT.check_version(int(document["version"]), "It")
        records = document["labels"]
        edges = [(parent, each["id"]) for each in records for parent in each.get("parents") or ()]
        names = [each.get("name", each["id"]) for each in records]
        texts = [each.get("description") or "" for each in records]
        labels = [each["id"] for each in records]
        return Parts(labels, edges, names, document["multi_parent"], texts)
    except (KeyError, TypeError, AttributeError):
        raise ValueError(
            'This form needs "version", "multi_parent" and "labels", each label with an "id".'
        ) from None
