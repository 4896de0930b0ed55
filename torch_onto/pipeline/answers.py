"""Answers as CSV or JSON lines."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np

from .._devices import Device
from .._messages import option
from ..io.grid import csv_text
from ..samples.lookup import Lookup
from ..taxonomy import Taxonomy
from .predictor import Predictor


def write_answers(
    model: Any,
    inputs: Any,
    file: TextIO,
    *,
    scores: bool = False,
    timeline: bool = False,
    jsonl: bool = False,
    device: Device = None,
) -> None:
    """Write each input with its most specific labels, as ``torch-onto predict`` does.

    Args:
        model: As for :meth:`Predictor.of`.
        inputs: As for :meth:`Predictor.predict`.
        file: An open text file, such as ``sys.stdout``.
        scores: Add every label's probability.
        timeline: Write a row for each window of a recording, with its start and end.
        jsonl: Write JSON lines in place of CSV.
        device: Where to compute. By default on a GPU if there is one.
    """
    predictor = Predictor.of(model)
    if timeline and predictor.checked_inputs().holds != "recordings":
        raise ValueError(
            f"{option('timeline', True)} is for recordings, but this model does not take audio."
        )
    samples = predictor.read(inputs)
    if timeline:
        ids = [samples.ids[owner] for owner in samples.owners]
        found, times = predictor.window_scores(samples, device=device), samples.times
    else:
        ids, found, times = samples.ids, predictor.scores(samples, device=device), None
    answers, taxonomy = predictor.decode(found), predictor.taxonomy
    records = answer_records(taxonomy, ids, answers, found if scores else None, times)
    if jsonl:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    else:
        file.write(csv_text(answer_rows(taxonomy, records)))
    file.flush()


def answer_records(
    taxonomy: Taxonomy,
    ids: list[str],
    answers: list[list[str]],
    scores: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> Iterator[dict[str, Any]]:
    labels = taxonomy.labels
    is_named = taxonomy.names != labels
    for row, (id, answer) in enumerate(zip(ids, answers, strict=True)):
        record: dict[str, Any] = {"input": printable(id)}
        if times is not None:
            record |= dict(zip(["start", "end"], times[row].round(2).tolist(), strict=True))
        record["labels"] = answer
        if is_named:
            record["names"] = list(map(taxonomy.name, answer))
        if scores is not None:
            rounded = scores[row].astype(float).round(6).tolist()
            record["scores"] = dict(zip(labels, rounded, strict=True))
        yield record


def answer_rows(taxonomy: Taxonomy, records: Iterator[dict[str, Any]]) -> Iterator[list[str]]:
    """A header, and then a row for each record, with a column for each score."""
    lookup = Lookup(taxonomy)
    for number, record in enumerate(records):
        scores = record.pop("scores", {})
        if number == 0:
            yield [*record, *scores]
        cells = (lookup.cell(v) if isinstance(v, list) else str(v) for v in record.values())
        yield [*cells, *(f"{score:.6f}" for score in scores.values())]


def printable(name: str) -> str:
    r"""A file's name, with any byte that is not UTF-8 written like ``\xe9``."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
