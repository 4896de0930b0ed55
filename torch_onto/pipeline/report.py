"""An evaluation as files: tables, and an HTML page that needs no network and runs no script."""

import base64
import json
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from .. import plot
from ..io.grid import csv_text
from ..plot.style import Outline, png
from .answers import answer_records, answer_rows, printable
from .evaluation import Evaluation, shown

FILES = ("metrics.json", "per-label.csv", "predictions.csv", "report.html")

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
  padding: 0 1rem }
img { max-width: 100%; max-height: 58rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; white-space: pre-wrap }
thead th { position: sticky; top: 0; background: #fff }
"""
_VALIDATION = (
    "These figures are from a model that never saw these samples, and whose settings and "
    "thresholds were chosen without them. The saved model then learned from them too."
)


def write_report(
    evaluation: Evaluation, folder: Path, data: Path, settings: dict[str, Any] | None = None
) -> None:
    """Write ``FILES`` into a folder."""
    taxonomy = evaluation.predictor.taxonomy
    records = answer_records(taxonomy, evaluation.ids, evaluation.answers)
    texts = [
        json.dumps(evaluation.summary, indent=2) + "\n",
        csv_text(evaluation.label_rows()),
        csv_text(answer_rows(taxonomy, records)),
        html_report(evaluation, printable(data.resolve().name), settings or {}),
    ]
    for name, text in zip(FILES, texts, strict=True):
        (folder / name).write_bytes(text.encode(errors="backslashreplace"))


def html_report(evaluation: Evaluation, title: str, settings: dict[str, Any]) -> str:
    body = "\n".join(_sections(evaluation, escape(title), settings))
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style>\n{body}\n</html>\n"
    )


def _sections(evaluation: Evaluation, title: str, settings: dict[str, Any]) -> Iterator[str]:
    taxonomy, y, trained_on = evaluation.predictor.taxonomy, evaluation.y, evaluation.trained_on
    yield f"<h1>{'Evaluation' if trained_on is None else 'Validation'} on {title}</h1>"
    if trained_on is not None:
        yield f"<p>{_VALIDATION}</p>"
    yield _table([["figure", "value"], *([k, shown(v)] for k, v in evaluation.summary.items())])
    if evaluation.summary["micro average precision"] is not None:
        yield _picture(
            "Precision and recall", plot.precision_recall(evaluation.scores, y, taxonomy)
        )
        yield _picture("Confusion", plot.confusion(evaluation.answers, y, taxonomy))
    yield _picture("The taxonomy", plot.taxonomy_tree(taxonomy))
    if trained_on is not None and evaluation.predictor.head.multi_label and trained_on.max() > 0:
        yield _picture("Co-occurrence in training", plot.cooccurrence(trained_on, taxonomy))

    header, *rows = (row[1:] for row in evaluation.label_rows())
    depths, occurs = np.minimum(taxonomy.depths, 12), evaluation.per_label["samples"] > 0
    order = [label for label in Outline.of(taxonomy).order if occurs[label]]
    yield f"<h2>Labels</h2><p>The {len(order):,} of {len(taxonomy):,} that these samples have.</p>"
    yield _table([header, *(["    " * depths[i] + rows[i][0], *rows[i][1:]] for i in order)])
    if chosen := [[k, shown(v)] for k, v in settings.items() if v not in (None, [])]:
        yield "<h2>Settings</h2>" + _table([["setting", "value"], *chosen])


def _table(rows: list[list[str]]) -> str:
    def line(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "\n".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead>\n{body}</table>"


def _picture(title: str, figure: Any) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png(figure)).decode()}"
    return f'<h2>{title}</h2><img alt="{title}" src="{source}">'
