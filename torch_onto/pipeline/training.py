"""Training from files, into a folder that a killed run can go on from."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._devices import Device, choose_device
from ..io import StrPath
from ..metrics import Thresholds
from ..taxonomy import Taxonomy
from ..train import holdout
from ..train.processes import processes
from ..train.split import split_rows
from .evaluation import Evaluation
from .learning import Learned, Learner
from .predictor import Predictor
from .reading import read_samples, read_taxonomy
from .report import Report
from .runs import Run, check_folder
from .settings import Settings
from .survey import Survey

_TUNING_SHARE = 0.15
_LEAST_TO_JUDGE = 100
"""A fifth of fewer labelled samples would give figures that are mostly luck."""


def train(
    data: StrPath,
    taxonomy: Taxonomy | StrPath,
    out: StrPath,
    labels: StrPath | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    device: Device = None,
    verbose: bool = True,
    **options: Any,
) -> dict[str, Any] | None:
    """Train a model and write it with a report, as ``torch-onto train`` does.

    A first model is judged on held-out samples that had no part in any choice. The model that is
    saved then learns from all samples. Texts need few labels or none: the report then shows what
    each label attracted, and ``to-label.csv`` lists the samples that are most worth labelling.

    Args:
        data: As for :func:`read_samples`.
        taxonomy: The labels, or their file.
        out: The folder for the model, its settings, its metrics and a report.
        labels: As for :func:`read_samples`.
        resume: Go on with the run in ``out``, which must have the same data and options.
        overwrite: Replace the results in ``out``, once the new ones are complete.
        device: Where to compute. By default on a GPU if there is one.
        verbose: Show what was read, and progress, on standard error.
        **options: Those of :class:`Settings`.

    Returns:
        The held-out figures, as for :func:`evaluate`, or only the counts of samples if too few are
        labelled. Under ``torchrun`` they are ``None`` in every process but the first.
    """
    settings, taxonomy = Settings(**options), read_taxonomy(taxonomy)
    check_folder(Path(out), resume=resume, overwrite=overwrite)
    state = processes(choose_device(device))
    with state.main_process_first():  # The others then find the audio features cached.
        samples = read_samples(data, taxonomy, labels, **options)
    if verbose and state.is_main_process:
        print(samples, file=sys.stderr)
    learner = Learner(samples, taxonomy, settings, device)
    kept, tuning, held = _split(learner)

    run = Run(Path(out), samples, taxonomy, settings)
    is_under_way = resume and run.is_under_way()
    figures = run.finished_figures() if resume and not is_under_way else None
    state.wait_for_everyone()
    if figures is not None:
        state.on_main_process(run.clear)()
        return figures if state.is_main_process else None
    if state.is_main_process and not is_under_way:
        run.start()
    state.wait_for_everyone()

    learned = learner.learn(kept, tuning, run.checkpoints, verbose)
    if not state.is_main_process:
        return None
    predictor, evaluation, survey = Predictor(learned.final, samples.kind), None, None
    if len(held):
        predictor, evaluation = _judged(learned, kept, tuning, held, device)
    if samples.unlabelled:
        over_features = replace(predictor, model=learned.over_samples)
        survey = Survey(over_features, learned.samples, device)
    report = Report(evaluation, survey)
    run.finish(predictor, report, Path(data))
    return report.summary


def _split(learner: Learner) -> tuple[Any, Any, Any]:
    """The samples that train the first model, those that tune it, and those that judge it."""
    y, related, settings = learner.samples.targets, learner.samples.related, learner.settings
    if learner.samples.unlabelled and len(learner.samples) < _LEAST_TO_JUDGE:
        return np.arange(len(learner.samples)), [], []
    kept, held = holdout(y, related, share=settings.validation, seed=settings.seed)
    if not (learner.trains_backbone or learner.options["multi_label"]):
        return kept, [], held  # The trainer makes its own choices within the kept samples.
    return *split_rows(y, kept, related, share=_TUNING_SHARE, seed=settings.seed), held


def _judged(
    learned: Learned, kept: Any, tuning: Any, held: Any, device: Device
) -> tuple[Predictor, Evaluation]:
    """The final model with its thresholds, and how the first did on the held-out samples."""
    samples, y = learned.samples, learned.samples.targets
    first, final = Predictor(learned.first), Predictor(learned.final, samples.kind)
    scores = first.scores(samples, held, device=device)
    if first.head.multi_label:
        own, both = first.scores(samples, tuning, device=device), np.concatenate([tuning, held])
        first = replace(first, thresholds=Thresholds.tune(own, y[tuning], first.taxonomy))
        thresholds = Thresholds.tune(np.vstack([own, scores]), y[both], first.taxonomy)
        final = replace(final, thresholds=thresholds)
    ids = [samples.ids[row] for row in held]
    return final, Evaluation(first, ids, scores, y[held], trained_on=y[kept])
