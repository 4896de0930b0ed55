"""An evaluation as files: tables, and an HTML page that needs no network and runs no script."""

import base64
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import count, repeat
from pathlib import Path
from typing import Any

import numpy as np

from .. import plot
from ..io.grid import csv_text
from ..metrics import confusion_counts
from ..plot.style import Outline, png
from ..samples.lookup import Lookup
from ..taxonomy import Taxonomy
from .answers import answer_rows, printable
from .calibration import LEAST_SAMPLES
from .evaluation import Evaluation, shown
from .nearness import start_of_text
from .predictor import Answer
from .survey import Survey

FILES = ("metrics.json", "per-label.csv", "predictions.csv", "report.html")

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
  padding: 0 1rem }
img { max-width: 100%; max-height: 76rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; border-bottom: 1px solid #ddd; text-align: right }
td { vertical-align: top; white-space: nowrap }
.text { text-align: left; white-space: pre-wrap; overflow-wrap: anywhere; min-width: 6rem }
h2 { margin: 2.2rem 0 .5rem }
.note { color: #555; font-size: .9em }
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
_ACCURACY = (
    "Accuracy is the share of the samples that get exactly their labels, among those that have a "
    "label on that level. Level 1 is the top."
)
_BASELINES = {
    "nearest neighbour": "The nearest neighbour copies the most similar training sample's labels.",
    "commonest answer": "The commonest answer ignores the input.",
}
_ACCEPTANCE = (
    "This is what <code>predict --precision</code> does with these samples, by cuts that were "
    "chosen without them. The last column is the share of its answers that were right. Where too "
    "few samples bear a precision out, all are left empty."
)
_UNCALIBRATED = (
    "The model has no confidence for its answers. It gets one when it is trained on enough "
    f"labelled samples to hold {LEAST_SAMPLES} out."
)
_SUREST = (
    "It was surest of these wrong answers. Often the label is what is wrong, and "
    "<code>torch-onto audit</code> looks for more of those."
)
_MEANINGS = {
    "with unseen labels": "Samples with a label that the model lacks. They count as wrong.",
    "hierarchical precision": "The share of the labels given, with all above them, that are true.",
    "hierarchical recall": "The share of the true labels, with all above them, that were given.",
    "hierarchical F1": "The harmonic mean of those two. A near miss earns part of the credit.",
    "micro average precision": "How well the scores put true labels above false ones. 1 is best.",
    "macro average precision": "The same for each label, averaged, so that rare ones count fully.",
    "in average precision": "The random part of the samples that those two come from.",
}
_CONFUSED_LABELS, _DRAWN_LABELS, _SHOWN_MISTAKES = 40, 60, 10
_CONFUSION = (
    f"How many samples of each row's label got each column's, for up to {_CONFUSED_LABELS} of the "
    "commonest labels. The colour is their share of the row. Relatives stand side by side."
)
_CURVES = (
    "As a label is given more freely, more of its samples are found and fewer answers are right."
)
_TREE = (
    f"Each label with its F1, for up to {_DRAWN_LABELS} of the commonest. Red ones need attention."
)
_PER_LABEL = (
    "Precision is the share of a label's answers that are right, recall is the share of its "
    "samples that got it, and F1 is their harmonic mean."
)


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
        settings = settings or {}
        # The user may have filled in an earlier one.
        names = (f"to-label{f'-{number}' * (number > 1)}.csv" for number in count(1))
        to_label = next(name for name in names if not ((beside or folder) / name).exists())
        title = printable(data.resolve().name)
        texts = [
            json.dumps(self.summary, indent=2) + "\n",
            csv_text(main.label_rows()),
            csv_text(_prediction_rows(self.evaluation, self.survey)),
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
            sections.append("<h2>Settings</h2>" + _table([["setting", "value"], *chosen], 0, 1))
        return (
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(title)}</title><style>{_STYLE}</style>\n"
            + "\n".join(sections)
            + "\n</html>\n"
        )


def _prediction_rows(evaluation: Evaluation | None, survey: Survey | None) -> list[list[str]]:
    main: Any = evaluation or survey
    confidences = (evaluation and evaluation.confidences) or repeat(None)
    answers = map(Answer, main.ids, main.answers, main.answers, confidences)
    rows = list(answer_rows(main.predictor, answers))
    if evaluation is None:
        return rows
    truths = ["truth", *_truth_cells(evaluation)]
    return [[*row, truth] for row, truth in zip(rows, truths, strict=True)]


def _truth_cells(evaluation: Evaluation) -> Iterator[str]:
    form, lookup = evaluation.predictor.form, Lookup(evaluation.predictor.taxonomy)
    for row, truth in zip(evaluation.rows.tolist(), evaluation.truths, strict=True):
        unseen = map(form.mark.join, evaluation.samples.unseen.get(row, ()))
        yield ";".join(unseen) or form.cell(lookup, truth)


def _evaluation_sections(evaluation: Evaluation, title: str) -> Iterator[str]:
    taxonomy, trained_on = evaluation.predictor.taxonomy, evaluation.trained_on
    yield f"<h1>{'Evaluation' if trained_on is None else 'Validation'} on {title}</h1>"
    yield f"<p>{len(evaluation.rows):,} samples. {'' if trained_on is None else _VALIDATION}</p>"
    yield from _accuracy(evaluation)
    yield from _acceptance(evaluation)
    yield from _mistakes(evaluation)

    figures = evaluation.summary
    explained = [[k, shown(figures[k]), v] for k, v in _MEANINGS.items() if k in figures]
    yield "<h2>Other figures</h2>" + _table([["figure", "value", "meaning"], *explained], 0, 2)
    occurs = evaluation.per_label["samples"] > 0
    if figures["micro average precision"] is not None:
        marks = evaluation.candidates.marks
        matrix = plot.confusion(marks, evaluation.y, taxonomy, most=_CONFUSED_LABELS)
        yield _picture("Confusion", matrix, _CONFUSION)
        curves = plot.precision_recall(evaluation.scores, evaluation.y[evaluation.ranked], taxonomy)
        yield _picture("Precision and recall", curves, _CURVES)
    yield _picture("The taxonomy", _scored_tree(taxonomy, evaluation.per_label), _TREE)
    if trained_on is not None and evaluation.predictor.head.multi_label and trained_on.max() > 0:
        yield _picture("Co-occurrence in training", plot.cooccurrence(trained_on, taxonomy))

    yield "<h2>Labels</h2>"
    yield f"<p>The {occurs.sum():,} of {len(taxonomy):,} that these samples have. {_PER_LABEL}</p>"
    yield _table(_outlined(evaluation.label_rows(), taxonomy, occurs), 0)


def _accuracy(evaluation: Evaluation) -> Iterator[str]:
    methods = {"this model": evaluation.candidates.marks, **evaluation.baselines}
    columns = list(map(evaluation.accuracies, methods.values()))
    names = [name.partition(" at ")[2] or "the whole answer" for name in columns[0]]
    rows = zip(names, *(map(_percent, own.values()) for own in columns), strict=True)
    yield "<h2>How often is it right?</h2>" + _table([["", *methods], *map(list, rows)], 0)
    notes = [_ACCURACY, *(_BASELINES[name] for name in evaluation.baselines)]
    yield f'<p class="note">{" ".join(notes)}</p>'


def _acceptance(evaluation: Evaluation) -> Iterator[str]:
    yield "<h2>How much can be accepted unchecked?</h2>"
    if evaluation.confidences is None:
        yield f"<p>{_UNCALIBRATED}</p>"
        return
    header = ["precision asked for", "given a leaf", "given a parent", "left empty", "right"]
    rows = [
        [f"{precision:.0%}", *map(_percent, (at_leaf, answered - at_leaf, 1 - answered, right))]
        for precision, (answered, at_leaf, right) in evaluation.acceptance.items()
    ]
    yield _table([header, *rows], 0) + f'<p class="note">{_ACCEPTANCE}</p>'
    if answers := _judged_answers(evaluation):
        _, _, confidence, is_right = zip(*answers, strict=True)
        yield _image("Precision and confidence", plot.precision_coverage(confidence, is_right))


def _mistakes(evaluation: Evaluation) -> Iterator[str]:
    taxonomy, samples = evaluation.predictor.taxonomy, evaluation.samples
    wrong = [
        (row, label, own) for row, label, own, right in _judged_answers(evaluation) if not right
    ]
    rows, truths = [["sample", "true", "answer", "confidence"]], evaluation.truths
    for place, label, confidence in sorted(wrong, key=lambda own: -own[2])[:_SHOWN_MISTAKES]:
        row = evaluation.rows[place]
        sample = ": ".join(filter(None, [printable(samples.ids[row]), start_of_text(samples, row)]))
        true = [path[-1] for path in samples.unseen.get(row, ())] or map(
            taxonomy.name, truths[place]
        )
        rows.append([sample, ", ".join(true), taxonomy.name(label), shown(confidence)])
    counts = confusion_counts(evaluation.candidates.marks, evaluation.y, taxonomy).tocoo()
    names, totals = [*taxonomy.names, "(none)"], counts.sum(axis=1)
    pairs = [
        [
            names[counts.row[i]],
            names[counts.col[i]],
            f"{counts.data[i]:.0f} of {totals[counts.row[i]]:.0f}",
        ]
        for i in np.argsort(-counts.data, kind="stable")
        if counts.row[i] != counts.col[i] and counts.data[i] >= 1
    ]
    yield "<h2>What are its worst mistakes?</h2>"
    if wrong:
        yield f"<p>{_SUREST}</p>" + _table(rows, 0, 1, 2)
    if pairs:
        yield "<p>These mistakes are the commonest.</p>"
        yield _table([["true", "answer", "samples"], *pairs[:_SHOWN_MISTAKES]], 0, 1)
    if evaluation.summary["accuracy"] == 1:
        yield "<p>It made none on these samples.</p>"


def _judged_answers(evaluation: Evaluation) -> list[tuple[int, str, float, bool]]:
    """Each label given whose truth is known: its row, itself, its confidence, and its truth."""
    taxonomy, confidences = evaluation.predictor.taxonomy, evaluation.confidences
    given = [
        (row, label, confidences[row][place] if confidences else np.nan)
        for row, answer in enumerate(evaluation.answers)
        for place, label in enumerate(answer)
    ]
    if not given:
        return []
    rows, labels, _ = zip(*given, strict=True)
    truths = evaluation.y[list(rows), taxonomy.indices(labels)].tolist()
    return [(*own, truth == 1) for own, truth in zip(given, truths, strict=True) if truth >= 0]


def _scored_tree(taxonomy: Taxonomy, per_label: dict[str, np.ndarray]) -> Any:
    """The commonest labels and those above them: as many as can be read."""
    commonest = np.lexsort((taxonomy.depths, -per_label["samples"]))[:_DRAWN_LABELS]
    part = taxonomy.prune(np.array(taxonomy.labels)[commonest].tolist())
    return plot.taxonomy_tree(part, per_label["F1"][taxonomy.indices(part.labels)])


def _percent(share: float) -> str:
    return "" if np.isnan(share) else f"{share:.1%}"


def _survey_sections(survey: Survey, to_label: str) -> Iterator[str]:
    taxonomy, rest = survey.predictor.taxonomy, survey.samples.unlabelled
    yield _table([["samples", "count"], *([k, f"{v:,}"] for k, v in survey.summary.items())], 0)
    yield "<h2>What to label next</h2>"
    yield f"<p>{_TO_LABEL.format(len(survey.next_to_label), to_label)}</p>"
    firsts = [
        [", ".join(map(taxonomy.name, survey.answers[row])), start_of_text(rest, row)]
        for row in survey.next_to_label[:10]
    ]
    yield _table([["the model's guess", "sample"], *firsts], 0, 1)
    header, *rows = survey.label_rows()
    unused = [row[2] for row in rows].count("0")
    yield "<h2>What each label attracted</h2>"
    yield f"<p>{_ATTRACTED.format(unused, len(taxonomy))}</p>"
    yield _table(_outlined([header, *rows], taxonomy, np.ones(len(taxonomy), dtype=bool)), 0, 2)


def _outlined(label_rows: list[list[str]], taxonomy: Taxonomy, kept: Any) -> list[list[str]]:
    """The rows of the kept labels in the order of an outline, with indented names and no ids."""
    header, *rows = (row[1:] for row in label_rows)
    depths, order = np.minimum(taxonomy.depths, 12), Outline.of(taxonomy).order
    return [header, *(["    " * depths[i] + rows[i][0], *rows[i][1:]] for i in order if kept[i])]


def _table(rows: list[list[str]], *texts: int) -> str:
    """The columns at ``texts`` hold words, and the others figures."""

    def line(cells: Iterable[str], tag: str) -> str:
        kinds = [' class="text"' if column in texts else "" for column in range(len(rows[0]))]
        own = (f"<{tag}{k}>{escape(cell)}</{tag}>" for cell, k in zip(cells, kinds, strict=True))
        return f"<tr>{''.join(own)}</tr>"

    body = "\n".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead>\n{body}</table>"


def _picture(title: str, figure: Any, note: str = "") -> str:
    return f'<h2>{title}</h2><p class="note">{note}</p>{_image(title, figure)}'


def _image(title: str, figure: Any) -> str:
    return (
        f'<img alt="{title}" src="data:image/png;base64,{base64.b64encode(png(figure)).decode()}">'
    )
