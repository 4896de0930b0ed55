"""What Raven and Label Studio, and our own answers, mean by their columns."""

import re
from itertools import chain
from typing import Any

import numpy as np

from ..io import Table
from ..io.spelling import fold
from .headings import FILE_NAME, suggested_role
from .parsed import Parsed

_STUDIO_BOOKKEEPING = ("id", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_RAVEN_BOOKKEEPING = ("Selection", "View", "Channel", "File Offset (s)")
_ID = re.compile(rf"\S*\d\S*|.+:\d+|{FILE_NAME.pattern}", re.IGNORECASE)
_ANSWER_BOOKKEEPING = re.compile(r"names|confidence|truth|nearest \d+")
_RAVEN = ("Begin Time (s)", "End Time (s)")


def with_known_roles(parsed: Parsed) -> Parsed:
    """A table of one of these tools with the roles that it implies, and any other as it is."""
    table = parsed.table
    if all(heading in table for heading in _RAVEN):
        return _raven(table)
    if table.header[:2] == ["input", "labels"] and all(map(_ID.fullmatch, table.column("input"))):
        unused = list(filter(_ANSWER_BOOKKEEPING.fullmatch, table.header))
        left_out = dict.fromkeys(unused, "bookkeeping")
        return Parsed(table, "a table of answers", {"input": "id"}, left_out)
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


def label_studio_records(tasks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows that its CSV export has: one for each annotation, or for a task that has none."""
    rows, questions = [], set[str]()
    for task in tasks:
        kept = [each for each in task["annotations"] if not each.get("was_cancelled")]
        for number, annotation in enumerate(kept):
            answers: dict[str, Any] = {}
            for result in filter(lambda result: "value" in result, annotation["result"]):
                answers.setdefault(result.get("from_name", "label"), []).append(result["value"])
            questions.update(answers)
            who = annotation.get("completed_by", str(number))
            rows.append((task, {**answers, "annotation_id": str(number), "annotator": who}))
        if not kept:
            rows.append((task, {"annotation_id": "", "annotator": ""}))
    # What was imported under a question's name is no annotator's answer.
    return [
        {key: own for key, own in task["data"].items() if key not in questions}
        | {"id": task["id"], **answers}
        for task, answers in rows
    ]
