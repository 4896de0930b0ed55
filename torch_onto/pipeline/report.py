"""An evaluation as files: tables, and an HTML page that needs no network and runs no script."""

import base64
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from .. import plot
from ..io.grid import csv_text
from ..plot.style import Outline, png
from ..taxonomy import Taxonomy
from .answers import answer_records, answer_rows, printable
from .evaluation import Evaluation, shown
from .survey import Survey

FILES = ("metrics.json", "per-label.csv", "predictions.csv", "report.html")

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
  padding: 0 1rem }
img { max-width: 100%; max-height: 58rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; white-space: pre-wrap }
.texts th:last-child, .texts td:last-child { text-align: left }
thead th { position: sticky; top: 0; background: #fff }
"""
_VALIDATION = (
    "These figures are from a model that never saw these samples, and whose settings and "
    "thresholds were chosen without them. The saved model then learned from them too."
)
_UNMEASURED = (
    "Too few samples are labelled to measure how accurate this model is. It has learned from the "
    "labels' names, from their taxonomy and from the samples."
)
_TO_LABEL = (
    "Each of the first {} rows of <code>{}</code> is typical of many samples that the model is "
    "unsure about. Replace the question marks in as many rows as you like, and train on that file. "
    "It holds all the other samples too."
)
_ATTRACTED = (
    "If a label's surest sample does not belong to it, give the label a clearer name, a "
    "description or an example. {:,} of the {:,} labels attracted no unlabelled sample."
)
_SHOWN_CHARACTERS = 160


@dataclass(frozen=True)
class Report:
    """How a model did on labelled samples, what it makes of unlabelled ones, or both."""

    evaluation: Evaluation | None
    survey: Survey | None = None

    @property
    def summary(self) -> dict[str, Any]:
        parts = (part.summary for part in (self.evaluation, self.survey) if part)
        return {name: value for part in parts for name, value in part.items()}

    def write(
        self,
        folder: Path,
        data: Path,
        settings: dict[str, Any] | None = None,
        beside: Path | None = None,
    ) -> None:
        """Write ``FILES`` into a folder, and a table to label whose name ``beside`` lacks."""
        main: Any = self.evaluation or self.survey
        taxonomy, settings = main.predictor.taxonomy, settings or {}
        # The user may have filled in an earlier one.
        names = (f"to-label{f'-{number}' * (number > 1)}.csv" for number in count(1))
        to_label = next(name for name in names if not ((beside or folder) / name).exists())
        title = printable(data.resolve().name)
        texts = [
            json.dumps(self.summary, indent=2) + "\n",
            csv_text(main.label_rows()),
            csv_text(answer_rows(taxonomy, answer_records(taxonomy, main.ids, main.answers))),
            self.html(title, settings, to_label),
        ]
        files = dict(zip(FILES, texts, strict=True))
        if self.survey:
            files[to_label] = csv_text(self.survey.rows_to_label(settings.get("group")))
        for name, text in files.items():
            (folder / name).write_bytes(text.encode(errors="backslashreplace"))

    def html(self, title: str, settings: dict[str, Any], to_label: str = "") -> str:
        if self.evaluation:
            sections = list(_evaluation_sections(self.evaluation, escape(title)))
        else:
            sections = [f"<h1>A model for {escape(title)}</h1><p>{_UNMEASURED}</p>"]
        sections += _survey_sections(self.survey, to_label) if self.survey else []
        if chosen := [[k, shown(v)] for k, v in settings.items() if v not in (None, [])]:
            sections.append("<h2>Settings</h2>" + _table([["setting", "value"], *chosen]))
        return (
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(title)}</title><style>{_STYLE}</style>\n"
            + "\n".join(sections)
            + "\n</html>\n"
        )


def _evaluation_sections(evaluation: Evaluation, title: str) -> Iterator[str]:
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

    occurs = evaluation.per_label["samples"] > 0
    yield "<h2>Labels</h2>"
    yield f"<p>The {occurs.sum():,} of {len(taxonomy):,} that these samples have.</p>"
    yield _table(_outlined(evaluation.label_rows(), taxonomy, occurs))


def _survey_sections(survey: Survey, to_label: str) -> Iterator[str]:
    taxonomy, texts = survey.predictor.taxonomy, survey.samples.unlabelled.values
    yield _table([["samples", "count"], *([k, f"{v:,}"] for k, v in survey.summary.items())])
    yield "<h2>What to label next</h2>"
    yield f"<p>{_TO_LABEL.format(len(survey.next_to_label), to_label)}</p>"
    firsts = [
        [", ".join(map(taxonomy.name, survey.answers[row])), _start_of(texts[row])]
        for row in survey.next_to_label[:10]
    ]
    yield _table([["the model's guess", "sample"], *firsts], "texts")
    header, *rows = survey.label_rows()
    rows, unused = [[*row[:3], _start_of(row[3])] for row in rows], [r[2] for r in rows].count("0")
    yield "<h2>What each label attracted</h2>"
    yield f"<p>{_ATTRACTED.format(unused, len(taxonomy))}</p>"
    yield _table(_outlined([header, *rows], taxonomy, np.ones(len(taxonomy), dtype=bool)), "texts")


def _outlined(label_rows: list[list[str]], taxonomy: Taxonomy, kept: Any) -> list[list[str]]:
    """The rows of the kept labels in the order of an outline, with indented names and no ids."""
    header, *rows = (row[1:] for row in label_rows)
    depths, order = np.minimum(taxonomy.depths, 12), Outline.of(taxonomy).order
    return [header, *(["    " * depths[i] + rows[i][0], *rows[i][1:]] for i in order if kept[i])]


def _start_of(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


def _table(rows: list[list[str]], style: str = "figures") -> str:
    def line(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "\n".join(line(row, "td") for row in rows[1:])
    return f'<table class="{style}"><thead>{line(rows[0], "th")}</thead>\n{body}</table>'


def _picture(title: str, figure: Any) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png(figure)).decode()}"
    return f'<h2>{title}</h2><img alt="{title}" src="{source}">'
