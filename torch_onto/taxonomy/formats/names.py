"""Readable names from a second file."""

from collections.abc import Mapping, Sequence

from ..._messages import quoted
from ...io import StrPath, read_text
from ...io.files import content_suffix
from ...io.grid import WORKBOOKS, read_grid
from .columns import Roles
from .documents import load_document


def read_names(path: StrPath, labels: Sequence[str]) -> Mapping[str, str]:
    """A mapping in JSON or YAML, a table with a column of labels, or "label name" lines."""
    known = set(labels)
    if content_suffix(path) in (".json", ".yaml", ".yml"):
        document = load_document(path)
        items = document.items() if isinstance(document, dict) else ()
        tables = [[[key, *(value if isinstance(value, list) else [value])] for key, value in items]]
    else:
        tables = [read_grid(path).rows]
        if content_suffix(path) not in WORKBOOKS:
            tables.append([line.strip().split(None, 1) for line in read_text(path).split("\n")])
    # The reading that names the most labels is the right one.
    readings = [_by_column(rows, column, known) for rows in tables for column in range(3)]
    names = max(readings, key=len)
    if not names:
        raise ValueError(
            f"{path} names none of the labels, which are such as {quoted(labels, most=3)}. Give "
            "each label and its name on one line."
        )
    return names


def _by_column(rows: list[list[str]], column: int, known: set[str]) -> dict[str, str]:
    headings = next((row for row in rows[:5] if len(row) > 1), [])
    named = [headings.index(heading) for heading in Roles.of(list(map(str, headings))).names]
    beside = next(
        (index for index in named if index != column and known.isdisjoint(headings)), column + 1
    )
    return {
        row[column]: name
        for row in rows
        if len(row) > max(column, 1) and row[column] in known
        if isinstance(name := row[beside] if beside < len(row) else row[column - 1], str) and name
    }
