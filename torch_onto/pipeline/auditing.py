"""Checking a user's labels against models that never saw them."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from .._devices import Device
from .._messages import option
from ..io import StrPath, atomic_path
from ..io.files import check_writable, refuse_existing
from ..io.grid import csv_text
from ..metrics import ConfusedPair, audit_labels
from ..samples.lookup import Lookup
from ..taxonomy import Taxonomy
from .answers import printable
from .evaluation import shown
from .folds import fold_rows
from .learning import Learner
from .nearness import start_of_text
from .predictor import Predictor
from .reading import read_samples
from .samples import Samples
from .settings import Settings

_FILES = ("mislabelled.csv", "confused-labels.csv")
_COLUMNS = [
    "input",
    "given",
    "suggested",
    "probability of given",
    "probability of suggested",
    "text",
]
_PRINTED_PAIRS = 10


@dataclass(frozen=True, eq=False)
class Audit:
    """What :func:`audit` returns. ``print`` sums it up."""

    mislabelled: pd.DataFrame
    """The samples that are probably mislabelled, the most suspect first."""
    confused: pd.DataFrame
    """The pairs of labels that the data does not tell apart, the worst first."""
    scores: np.ndarray
    """``[samples, labels]``: each sample's probabilities, from a model that never saw it."""
    unjudged: list[str]
    """The ids of the samples whose label no other fold has."""

    def csv(self) -> str:
        """Write ``mislabelled`` as CSV."""
        return _csv(self.mislabelled)

    def __str__(self) -> str:
        lines = [f"{len(self.mislabelled):,} of {len(self.scores):,} samples look mislabelled."]
        if self.unjudged:
            lines.append(f"{len(self.unjudged):,} cannot be judged, as their labels are too rare.")
        lines.append(f"Pairs of labels that the data does not tell apart: {len(self.confused):,}")
        lines += [
            f'  "{label}" and "{other}": {samples:,} samples, AUC {auc:.2f}'
            for label, other, samples, auc in self.confused[:_PRINTED_PAIRS].to_numpy()
        ]
        if len(self.confused) > _PRINTED_PAIRS:
            lines.append(f"  and more, which {option('out')} writes to {_FILES[1]}")
        return "\n".join(lines)


def audit(
    data: StrPath,
    taxonomy: Taxonomy | StrPath | None = None,
    labels: StrPath | None = None,
    *,
    out: StrPath | None = None,
    folds: int = 5,
    overwrite: bool = False,
    device: Device = None,
    verbose: bool = True,
    **options: Any,
) -> Audit:
    """Find probably wrong labels, as ``torch-onto audit`` does.

    Each sample is scored by a model that learned from the other folds, and related samples share a
    fold. :func:`~torch_onto.metrics.audit_labels` then judges the labels.

    Args:
        data: As for :func:`read_samples`.
        taxonomy: As for :func:`read_samples`.
        labels: As for :func:`read_samples`.
        out: A folder for ``mislabelled.csv`` and ``confused-labels.csv``.
        folds: How many models to train.
        overwrite: Whether to replace those files.
        device: Where to compute. By default on a GPU if there is one.
        verbose: Show what was read, and progress, on standard error.
        **options: Those of :class:`Settings`. Here ``members`` is 1 by default.

    Returns:
        The suspect samples and the confused labels.
    """
    settings = Settings(members=options.pop("members", 1), **options)
    if out is not None:
        check_writable(Path(out, _FILES[0]))
        refuse_existing([] if overwrite else [Path(out, name) for name in _FILES])
    samples = read_samples(data, taxonomy, labels, **options)
    if verbose:
        print(samples, file=sys.stderr)
    learner = Learner(samples, samples.taxonomy, settings, device)
    scores, is_judged = out_of_fold_scores(learner, folds, verbose)
    found = _findings(samples, scores, is_judged, learner.options["multi_label"])
    if out is not None:
        with atomic_path(Path(out, _FILES[0])) as scratch:
            for name, table in zip(_FILES, (found.mislabelled, found.confused), strict=True):
                scratch.with_name(name).write_bytes(_csv(table).encode(errors="backslashreplace"))
    return found


def out_of_fold_scores(learner: Learner, folds: int, verbose: bool) -> tuple[np.ndarray, Any]:
    """The scores, and whether the model that gave them had examples of the sample's labels."""
    samples, every = learner.samples, np.arange(len(learner.samples))
    present, count = samples.targets == 1, len(np.unique(samples.related)) if len(samples) else 0
    if not 2 <= folds <= count:
        raise ValueError(
            f"{option('folds')} must be at least 2 and at most the number of unrelated labelled "
            f"samples, which is {count}, but is {folds}."
        )
    parts = fold_rows(samples, every, folds, learner.settings.seed)
    scores, is_judged = np.zeros(present.shape, np.float32), np.ones(len(every), dtype=bool)
    for held in tqdm(parts, "folds", leave=False, disable=None if verbose else True):
        model, encoded = learner.fitted_on(kept := np.setdiff1d(every, held))
        scores[held] = Predictor(model).scores(encoded, held, device=learner.device)
        is_judged[held] = ~(present[held] @ (present[kept].sum(axis=0) == 0))
    return scores, is_judged


def _findings(samples: Samples, scores: np.ndarray, is_judged: Any, multi_label: bool) -> Audit:
    taxonomy, judged = samples.taxonomy, np.flatnonzero(is_judged)
    if not len(judged):
        raise ValueError("No label is in more than one fold, so none can be checked. Label more.")
    found = audit_labels(scores[judged], samples.targets[judged], taxonomy, multi_label=multi_label)
    lookup, names, rows = Lookup(taxonomy), np.array(taxonomy.labels, dtype=object), []
    given = taxonomy.implied.lowest(samples.targets == 1)
    for place in found.suspects:
        row = judged[place]
        both = names[given[[row]].indices].tolist(), found.suggested[place]
        cells = [samples.form.cell(lookup, own) for own in both]
        chances = [float(scores[row, taxonomy.indices(own)].min(initial=1)) for own in both]
        rows.append([printable(samples.ids[row]), *cells, *chances, start_of_text(samples, row)])
    pairs = [
        [samples.form.cell(lookup, [label]), samples.form.cell(lookup, [other]), *figures]
        for label, other, *figures in found.confused
    ]
    return Audit(
        pd.DataFrame(rows, columns=_COLUMNS),
        pd.DataFrame(pairs, columns=ConfusedPair._fields),
        scores,
        [samples.ids[row] for row in np.flatnonzero(~is_judged)],
    )


def _csv(table: pd.DataFrame) -> str:
    return csv_text([table.columns, *(map(shown, row) for row in table.itertuples(index=False))])
