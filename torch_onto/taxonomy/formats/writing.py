"""A taxonomy as the text of a simple format."""

import json
from collections.abc import Callable
from itertools import compress

import yaml

from ...io.grid import csv_text
from .codes import CODE
from .parts import Parts, description
from .stored import stored_document


def _json(parts: Parts) -> str:
    return json.dumps(stored_document(parts), indent=1, ensure_ascii=False) + "\n"


def _yaml(parts: Parts) -> str:
    return yaml.safe_dump(stored_document(parts), allow_unicode=True, sort_keys=False)


def _table(parts: Parts, separator: str) -> str:
    """A row for each label and parent. The last two columns are there only if they are needed."""
    rows = [["id", "name", "parent", "multi_parent", "description"]] + [
        [x["id"], x["name"], parent, parts.multi_parent, description([x.get("description", "")])]
        for x in stored_document(parts)["labels"]
        for parent in x["parents"] or [""]
    ]
    kept = [True, True, True, parts.multi_parent == "any", any(parts.descriptions or ())]
    return csv_text((compress(row, kept) for row in rows), separator)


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
        mark = "-" if CODE.fullmatch(label["id"]) else ":"
        lines.append(f"{label['id']} {mark} {text}\n" if has_ids else f"{text}\n")
    return "".join(lines)


WRITERS: dict[str, Callable[[Parts], str]] = {
    ".csv": lambda parts: _table(parts, ","),
    ".json": _json,
    ".tsv": lambda parts: _table(parts, "\t"),
    ".txt": _paths,
    ".yaml": _yaml,
    ".yml": _yaml,
}
