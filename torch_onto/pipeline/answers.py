"""Answers as CSV or JSON lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, TextIO

from .._devices import Device
from ..io.grid import csv_text
from ..samples.lookup import Lookup
from .nearness import Example
from .predictor import Answer, Predictor

_LINES_AT_ONCE = 64


def write_answers(
    model: Any,
    inputs: Any,
    file: TextIO,
    *,
    precision: float | None = None,
    explain: bool = False,
    scores: bool = False,
    timeline: bool = False,
    jsonl: bool = False,
    device: Device = None,
) -> None:
    """Write each input with its labels and their confidence, as ``torch-onto predict`` does.

    Args:
        model: As for :meth:`Predictor.of`.
        inputs: As for :meth:`Predictor.predict`.
        file: An open text file, such as ``sys.stdout``. Answers are written as they are found.
        precision: As for :meth:`Predictor.predict`.
        explain: Add the three nearest training samples.
        scores: Add every label's probability.
        timeline: Write a row for each window of a recording, with its start and end.
        jsonl: Write JSON lines in place of CSV.
        device: Where to compute. By default on a GPU if there is one.
    """
    predictor = Predictor.of(model)
    answers = predictor.answers(
        inputs,
        precision=precision,
        explain=explain,
        scores=scores,
        timeline=timeline,
        device=device,
    )
    if jsonl:
        lines = (f"{json.dumps(record)}\n" for record in _records(predictor, answers))
    else:
        lines = (csv_text([row]) for row in answer_rows(predictor, answers))
    for some in batched(lines, _LINES_AT_ONCE, strict=False):
        file.write("".join(some))
        file.flush()


def answer_rows(predictor: Predictor, answers: Iterable[Answer]) -> Iterator[list[str]]:
    """A header, and then a row for each answer. What release 0.3.0 wrote comes first."""
    taxonomy, form, is_named = predictor.taxonomy, predictor.form, _is_named(predictor)
    lookup = Lookup(taxonomy)
    for number, answer in enumerate(answers):
        labels = answer.taxonomy_labels
        cells = [(heading, str(value)) for heading, value in _place(answer).items()]
        cells.append(("labels", form.cell(lookup, labels)))
        if is_named:
            cells.append(("names", lookup.cell(list(map(taxonomy.name, labels)))))
        if answer.scores is not None:
            cells += zip(taxonomy.labels, map("{:.6f}".format, answer.scores.tolist()), strict=True)
        cells += form.levels(taxonomy, labels).items()
        if answer.confidence is not None:
            cells.append(("confidence", ";".join(map("{:.3f}".format, answer.confidence))))
        for rank, example in enumerate(answer.nearest or (), start=1):
            cells.append((f"nearest {rank}", _in_words(example)))
        if number == 0:
            yield [heading for heading, _ in cells]
        yield [cell for _, cell in cells]


def printable(name: str) -> str:
    r"""A file's name, with any byte that is not UTF-8 written like ``\xe9``."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _records(predictor: Predictor, answers: Iterable[Answer]) -> Iterator[dict[str, Any]]:
    taxonomy, is_named = predictor.taxonomy, _is_named(predictor)
    for answer in answers:
        record = _place(answer) | {"labels": answer.labels}
        if is_named:
            record["names"] = list(map(taxonomy.name, answer.taxonomy_labels))
        if answer.scores is not None:
            rounded = answer.scores.astype(float).round(6).tolist()
            record["scores"] = dict(zip(taxonomy.labels, rounded, strict=True))
        if answer.confidence is not None:
            record["confidence"] = [round(own, 3) for own in answer.confidence]
        if answer.nearest is not None:
            record["nearest"] = [
                each._asdict() | {"id": printable(each.id), "similarity": round(each.similarity, 3)}
                for each in answer.nearest
            ]
        yield record


def _place(answer: Answer) -> dict[str, Any]:
    times = [] if answer.times is None else answer.times.round(2).tolist()
    return {"input": printable(answer.id), **dict(zip(["start", "end"], times, strict=False))}


def _is_named(predictor: Predictor) -> bool:
    taxonomy = predictor.taxonomy
    return predictor.form.layout == "labels" and taxonomy.names != taxonomy.labels


def _in_words(example: Example) -> str:
    start = f"{printable(example.id)} ({'; '.join(map(str, example.labels))})"
    return f"{start}: {example.text}" if example.text else start
