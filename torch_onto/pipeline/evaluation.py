"""How well a model does on labelled samples."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..io.grid import csv_text
from ..metrics import average_precision, hierarchical_f1
from .answers import answer_rows
from .folders import check_folder, refuse_existing, write_json, write_text
from .predictor import Predictor
from .source import Source

FILES = ("metrics.json", "per-label.csv", "predictions.csv", "report.html")


@dataclass(frozen=True)
class Evaluation:
    predictor: Predictor
    ids: list[str]
    scores: np.ndarray
    y: sp.csr_array
    trained_on: sp.csr_array | None = None
    """The training targets, if these samples are the validation split beside them."""

    @cached_property
    def answers(self) -> list[list[str]]:
        return self.predictor.decode(self.scores)

    @cached_property
    def per_label(self) -> dict[str, np.ndarray]:
        """Columns with a row for each label. NaN is what these samples cannot tell."""
        present = self.y == 1
        chosen = self.predictor.taxonomy.encode_sparse(self.answers) > (self.y < 0)
        hits, claims, truths = (m.sum(axis=0) for m in (chosen * present, chosen, present))
        thresholds = self.predictor.thresholds
        with np.errstate(invalid="ignore"):
            return {
                "samples": truths,
                "average precision": self._precision[2],
                "precision": hits / claims,
                "recall": hits / truths,
                "F1": np.where(truths > 0, 2 * hits / (claims + truths), np.nan),
            } | ({} if thresholds is None else {"threshold": thresholds.values})

    @cached_property
    def summary(self) -> dict[str, Any]:
        overall = hierarchical_f1(self.answers, self.y, self.predictor.taxonomy)
        figures = {
            "micro average precision": self._precision[0],
            "macro average precision": self._precision[1],
            "hierarchical precision": overall.precision,
            "hierarchical recall": overall.recall,
            "hierarchical F1": overall.f1,
        }
        known = {name: None if np.isnan(value) else value for name, value in figures.items()}
        return {"samples": len(self.ids), **known}

    def label_rows(self) -> list[list[str]]:
        taxonomy = self.predictor.taxonomy
        columns = [[shown(value) for value in own.tolist()] for own in self.per_label.values()]
        rows = zip(taxonomy.labels, taxonomy.names, *columns, strict=True)
        return [["label", "name", *self.per_label], *map(list, rows)]

    def write(self, out: Path, data: Path, settings: dict[str, Any] | None = None) -> None:
        from .report import html_report

        metrics, labels, predictions, report = (out / name for name in FILES)
        write_json(metrics, self.summary)
        write_text(labels, csv_text(self.label_rows()))
        write_text(predictions, csv_text(answer_rows(self.predictor, self.ids, self.scores)))
        write_text(report, html_report(self, data.resolve().name, settings or {}))

    @cached_property
    def _precision(self) -> tuple[float, float, np.ndarray]:
        try:
            score = average_precision(self.scores, self.y)
        except ValueError:  # So few samples that no label has both a positive and a negative.
            return np.nan, np.nan, np.full(self.y.shape[1], np.nan)
        return score.micro, score.macro, score.per_label


def evaluate_files(
    predictor: Predictor, source: Source, out: Path | None = None, *, overwrite: bool = False
) -> dict[str, Any]:
    """The model's figures on labelled data. ``out`` gets those of each label, and a report."""
    if out is not None:
        check_folder(out)
        refuse_existing([] if overwrite else [out / name for name in FILES])
    samples = source.read(predictor.taxonomy, predictor.checked_inputs())
    scores = predictor.scores(samples.items)
    evaluation = Evaluation(predictor, samples.items.ids, scores, samples.targets)
    if out is not None:
        evaluation.write(out, source.data)
    return evaluation.summary


def shown(value: Any) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    return "" if value is None else str(value)
