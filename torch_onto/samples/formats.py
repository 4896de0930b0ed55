"""Label files of every format, as tables. A format is known by what the file holds."""

import io
import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..io import StrPath, Table, read_text
from ..io.arff import Arff
from ..io.files import content_suffix
from ..io.grid import SEPARATORS, WORKBOOKS, Grid, read_workbook, split_cells
from ..io.json_tree import read_json
from ..io.numbers import is_number
from ..io.spelling import fold
from ..io.table import MAX_TITLE_LINES
from .arff import parse_arff
from .header import headed_table, is_heading_word
from .headings import FILE_NAME, suggested_role
from .lookup import Lookup
from .parsed import Parsed

_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)")
_LIBSVM = re.compile(r"([-+\d.,\s]*\s)?(qid:\d+\s+)?\d+:[-+.\de]+(\s+\d+:\S+)*\s*(#.*)?")
_STUDIO_BOOKKEEPING = ("id", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_RAVEN_BOOKKEEPING = ("Selection", "View", "Channel", "File Offset (s)")
_RAVEN = ("Begin Time (s)", "End Time (s)")


def parse(
    path: StrPath, lookup: Lookup, sheet: str | None, chosen: Sequence[str], aside: Sequence[str]
) -> Parsed:
    """Read a file once. The user named ``chosen`` as its labels, and ``aside`` as other columns."""
    suffix = content_suffix(path)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _recognized(_json(read_json(path), path, lookup))
    if suffix in WORKBOOKS:
        grid = read_workbook(path, sheet)
    else:
        text = read_text(path)
        if suffix == ".arff":
            return parse_arff(Arff(text, path), lookup, chosen, aside)
        start = [line for line in text[: 2**20].split("\n")[:MAX_TITLE_LINES] if line.strip()]
        first = "".join(start[:1])
        has_header = any(map(is_heading_word, re.split(f"[{SEPARATORS}]", first[:1000])))
        if not has_header and (_FASTTEXT.search(first) or any(map(_FASTTEXT.match, start))):
            return _fasttext(text, path)
        if 2 * sum(bool(_LIBSVM.fullmatch(line)) for line in start) >= max(len(start), 1):
            return _libsvm(text, path)
        grid = _grid(text, path, lookup, chosen or aside)
    return _recognized(headed_table(grid, lookup, chosen or aside))


def _grid(text: str, path: StrPath, lookup: Lookup, named: Sequence[str]) -> Grid:
    grid = split_cells(text, None, path)
    if "\\" in text:  # Audacity gives a label's frequencies a line of their own.
        rows = ([] if row[0] == "\\" and is_number(row[-1]) else row for row in grid.rows)
        grid = Grid.of(path, rows, grid.lines)
    firsts = [row[0] for row in grid.rows[:MAX_TITLE_LINES]]
    if firsts and any(grid.rows[0][1:]) and any(map(is_heading_word, grid.rows[0])):
        return grid
    for mark in ", ":  # The first cell may hold the start of the labels: "a.wav,dog;cat".
        rests = (cell.partition(mark)[2].strip() for cell in firsts if not lookup.knows_all(cell))
        if 2 * sum(map(lookup.knows_all, rests)) > len(firsts):
            by_spaces = (line.split(None, 1) for line in text.split("\n"))
            return split_cells(text, mark, path) if mark == "," else Grid.of(path, by_spaces)
    if len(firsts) > 1 and not any(grid.rows[0][1:]):
        is_text = suggested_role(firsts[0]) == "text" or firsts[0] in named
        is_list = suggested_role(firsts[0]) == "label" and lookup.knows_all(firsts[1])
        if (is_text or is_list) and not any(map(is_heading_word, grid.rows[1])):
            return split_cells(text, "\0", path)  # One column, whose cells keep their commas.
    return grid


def _recognized(parsed: Parsed) -> Parsed:
    """Apply what Raven and Label Studio mean by their columns."""
    table = parsed.table
    if all(heading in table for heading in _RAVEN):
        return _raven(table)
    if not ("annotation_id" in table and "annotator" in table and "id" in table):
        return parsed
    is_open = (table.column("annotation_id") == "") & (table.column("id") != "")
    answers = (table.cells[is_open] == "").all(0)
    table.cells[np.ix_(is_open, answers)] = "?"
    media = [h for h in table.header if all(map(FILE_NAME.fullmatch, table.column(h)))]
    roles = {table.heading((media or ["id"])[0]): "id", table.heading("annotator"): "annotator"}
    unused = [table.heading(heading) for heading in _STUDIO_BOOKKEEPING if heading in table]
    return Parsed(table, "a Label Studio export", roles, dict.fromkeys(unused, "bookkeeping"))


def _raven(table: Table) -> Parsed:
    """Begin Time counts through a whole sequence of files, and File Offset from a file's start."""
    begin, end = map(table.heading, _RAVEN)
    # Raven repeats a selection in each view.
    key = [h for h in table.header if fold(h) == "selection" or suggested_role(h) == "file"]
    if "View" in table and "Selection" in table:
        views: dict[tuple[str, ...], dict[str, list[int]]] = {}
        for row, (view, *own) in enumerate(table.columns(["View", begin, end, *key]).tolist()):
            views.setdefault(tuple(own), {}).setdefault(view, []).append(row)
        firsts = (next(iter(rows_by_view.values())) for rows_by_view in views.values())
        table = table.take(sorted(chain.from_iterable(firsts)))
    unused = [table.heading(heading) for heading in _RAVEN_BOOKKEEPING if heading in table]
    if "File Offset (s)" in table:
        start, stop, offset = table.numbers([begin, end, "File Offset (s)"]).T
        for heading, times in {begin: offset, end: (offset + stop - start).round(9)}.items():
            table.column(heading)[:] = list(map("{:.9f}".format, times))
    roles = {begin: "start", end: "end"}
    return Parsed(table, "a Raven selection table", roles, dict.fromkeys(unused, "bookkeeping"))


def _fasttext(text: str, path: StrPath) -> Parsed:
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    rows = [["\n".join(_FASTTEXT.findall(n)), _FASTTEXT.sub("", n).strip()] for n in lines.values()]
    table = Table(path, ["label", "text"], np.array(rows, object), list(lines))
    return Parsed(table, "fastText", {"label": "label", "text": "text"})


def _libsvm(text: str, path: StrPath) -> Parsed:
    """Feature ``i`` is column ``i``, so that files agree whether they count from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    # The extreme classification data sets start with their numbers of rows, features and labels.
    text = re.sub(r"\A\d+ \d+ \d+ *(?=\n)", "", text).replace(", ", ",")
    lines = [n for n, line in enumerate(text.split("\n"), 1) if line.partition("#")[0].strip()]
    try:
        x, y = load_svmlight_file(io.BytesIO(text.encode()), multilabel=True, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f'{path}: each line must be like "0,2 1:0.5 3:1", but {error}') from None
    cells = [[",".join(f"{label:.15g}" for label in labels)] for labels in y]
    table = Table(path, ["label"], np.array(cells, object), lines)
    layout = f"libsvm, with {x.shape[1]:,} columns of sparse features"
    return Parsed(table, layout, {"label": "label"}, matrix=sp.csr_array(x))


def _json(document: Any, path: StrPath, lookup: Lookup) -> Parsed:
    layout, records = "JSON records", document
    try:
        if isinstance(document, dict) and {"images", "categories"} <= document.keys():
            layout = "COCO"
            records = _coco(document, lookup)
        elif isinstance(document, dict):
            lists = [own for own in document.values() if _are_records(own)]
            records = lists[0] if len(lists) == 1 else list(map(_keyed, document.items()))
        elif _are_records(document) and {"data", "annotations"} <= document[0].keys():
            layout = "a Label Studio export"
            records = [record for task in document for record in _annotations(task)]
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} starts as {layout}, but is not whole ({error!r}).") from None
    if not _are_records(records):
        raise ValueError(f"{path} must hold a list of records, or each id's labels.")
    records = [{key: _cell(key, own) for key, own in each.items()} for each in records]
    return Parsed(Table.of_records(path, records), layout)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _keyed(item: tuple[str, Any]) -> dict[str, Any]:
    return {"id": item[0], **(item[1] if isinstance(item[1], dict) else {"labels": item[1]})}


def _cell(key: str, value: Any) -> Any:
    """A list of words is a text. An empty list, unlike a missing one, says "no label"."""
    if not isinstance(value, list):
        return value
    if suggested_role(key) == "text" and all(isinstance(word, str) for word in value):
        return " ".join(value)
    return json.dumps(value)


def _coco(document: dict[str, Any], lookup: Lookup) -> list[dict[str, Any]]:
    """A category is found by its name, or by its id if the taxonomy gives that id no other name."""
    categories, taxonomy = {}, lookup.taxonomy
    for id, name in ((each["id"], each["name"]) for each in document["categories"]):
        by_id = id in taxonomy and taxonomy.name(id) == (name if lookup.knows(name) else id)
        categories[id] = id if by_id else name
    labels: dict[str, list[str]] = {image["id"]: [] for image in document["images"]}
    for annotation in document.get("annotations", ()):
        for part in annotation.get("segments_info", [annotation]):  # Panoptic files nest them.
            labels[annotation["image_id"]].append(categories[part["category_id"]])
    return [
        {
            "file": image.get("file_name") or image["coco_url"],
            "labels": sorted(set(labels[image["id"]])) if "annotations" in document else "?",
        }
        for image in document["images"]
    ]


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    """A Label Studio task, as the rows that its CSV export has."""
    shared, records = {**task["data"], "id": task["id"]}, []
    for number, annotation in enumerate(task["annotations"]):
        answers: dict[str, list[Any]] = {}
        for result in filter(lambda result: "value" in result, annotation["result"]):
            answers.setdefault(result.get("from_name", "label"), []).append(result["value"])
        if not annotation.get("was_cancelled"):
            who = annotation.get("completed_by", str(number))
            records.append({**shared, **answers, "annotation_id": str(number), "annotator": who})
    return records or [{**shared, "annotation_id": "", "annotator": ""}]
