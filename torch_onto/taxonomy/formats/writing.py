"""A taxonomy as the text of a simple format."""

import json
from collections.abc import Callable

import yaml

from ...io.grid import csv_text
from .parts import Parts
from .stored import stored_document


def _json(parts: Parts) -> str:
    return json.dumps(stored_document(parts), indent=1, ensure_ascii=False) + "\n"


def _yaml(parts: Parts) -> str:
    return yaml.safe_dump(stored_document(parts), allow_unicode=True, sort_keys=False)


def _table(parts: Parts, separator: str) -> str:
    """A row for each label and parent. The last column is there only if it says "any"."""
    rows = [["id", "name", "parent", "multi_parent"]] + [
        [label["id"], label["name"], parent, parts.multi_parent]
        for label in stored_document(parts)["labels"]
        for parent in label["parents"] or [""]
    ]
    return csv_text((row[: 3 + (parts.multi_parent == "any")] for row in rows), separator)


def _paths(parts: Parts) -> str:
    """A line for each label: "id - A > B > C", or the path alone if labels are their names."""
    labels = stored_document(parts)["labels"]
    by_id, lines = {label["id"]: label for label in labels}, []
    has_ids = any(
        label["id"].rpartition("/")[2] != label["name"].rpartition("/")[2] for label in labels
    )
    for label in labels:
        path = [label]
        while path[-1]["parents"]:
            path.append(by_id[path[-1]["parents"][0]])
        text = " > ".join(step["name"] for step in reversed(path))
        lines.append(f"{label['id']} - {text}\n" if has_ids else f"{text}\n")
    return "".join(lines)


WRITERS: dict[str, Callable[[Parts], str]] = {
    ".csv": lambda parts: _table(parts, ","),
    ".json": _json,
    ".tsv": lambda parts: _table(parts, "\t"),
    ".txt": _paths,
    ".yaml": _yaml,
    ".yml": _yaml,
}
