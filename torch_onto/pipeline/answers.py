"""Predictions as rows of a table, or as records."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .predictor import Predictor


def answer_records(
    predictor: Predictor,
    ids: list[str],
    scores: np.ndarray,
    times: np.ndarray | None = None,
    *,
    all_scores: bool = False,
) -> Iterator[dict[str, Any]]:
    taxonomy = predictor.taxonomy
    labels = taxonomy.labels
    is_named = taxonomy.names != labels
    for row, (id, answers) in enumerate(zip(ids, predictor.decode(scores), strict=True)):
        record: dict[str, Any] = {"input": id}
        if times is not None:
            record |= dict(zip(["start", "end"], times[row].round(2).tolist(), strict=True))
        record["labels"] = answers
        if is_named:
            record["names"] = list(map(taxonomy.name, answers))
        if all_scores:
            rounded = scores[row].astype(float).round(6).tolist()
            record["scores"] = dict(zip(labels, rounded, strict=True))
        yield record


def answer_rows(*arguments: Any, **options: Any) -> Iterator[list[str]]:
    """A header, and then :func:`answer_records` with a column for each score."""
    for number, record in enumerate(answer_records(*arguments, **options)):
        scores = record.pop("scores", {})
        if number == 0:
            yield [*record, *scores]
        cells = (";".join(v) if isinstance(v, list) else str(v) for v in record.values())
        yield [*cells, *(f"{score:.6f}" for score in scores.values())]
