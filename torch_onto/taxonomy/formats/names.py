"""Names and descriptions from a mapping or a second file."""

from collections.abc import Mapping

from ..._messages import quoted
from ...io import StrPath, read_text
from ...io.files import content_suffix
from ...io.grid import WORKBOOKS, read_workbook, split_cells
from .columns import Roles
from .documents import load_document
from .ncbi import read_scientific_names
from .parts import Names, Parts


def with_names(parts: Parts, names: Names, descriptions: Names) -> Parts:
    if names and not isinstance(names, Mapping) and content_suffix(names) == ".dmp":
        names, synonyms = read_scientific_names(names)
        descriptions = descriptions or synonyms
    for role, given in {"names": names, "descriptions": descriptions}.items():
        if given is not None:
            new = given if isinstance(given, Mapping) else _read(given, parts.labels, role)
            parts = parts.with_texts(role, new)
    return parts


def _read(path: StrPath, labels: list[str], role: str) -> dict[str, str]:
    """A mapping in JSON or YAML, a table with a column of labels, or "label text" lines."""
    if content_suffix(path) in (".json", ".yaml", ".yml"):
        document = load_document(path)
        items = document.items() if isinstance(document, dict) else ()
        tables = [[[key, *(value if isinstance(value, list) else [value])] for key, value in items]]
    elif content_suffix(path) in WORKBOOKS:
        tables = [read_workbook(path, None).rows]
    else:
        text = read_text(path)
        by_spaces = [line.strip().split(None, 1) for line in text.split("\n")]
        tables = [split_cells(text, None, path).rows, by_spaces]
    # The reading that covers the most labels is the right one.
    known = set(labels)
    if texts := max((_beside(rows, c, known, role) for rows in tables for c in range(3)), key=len):
        return texts
    raise ValueError(
        f"{path} has none of the labels, which are such as {quoted(labels, most=3)}. Give each "
        "label and its text on one line."
    )


def _beside(rows: list[list[str]], column: int, known: set[str], role: str) -> dict[str, str]:
    header = list(map(str, next((row for row in rows[:5] if len(row) > 1), [])))
    headed = map(header.index, getattr(Roles.of(header), role) if known.isdisjoint(header) else ())
    other = next((index for index in headed if index != column), column + 1)
    return {
        row[column]: text
        for row in rows
        if len(row) > max(column, 1) and isinstance(row[column], str) and row[column] in known
        if isinstance(text := row[other] if other < len(row) else row[column - 1], str) and text
    }
