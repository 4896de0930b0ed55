"""Training from files, into a folder that a killed run can go on from."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._devices import Device, choose_device
from .._messages import option
from ..io import StrPath
from ..metrics import Thresholds
from ..taxonomy import Taxonomy
from ..train import holdout
from ..train.processes import processes
from ..train.split import split_rows
from .baselines import plain_answers
from .calibration import LEAST_SAMPLES, Calibration, Trial
from .evaluation import Evaluation, thinned
from .folds import fold_rows
from .learning import Learned, Learner
from .predictor import Predictor
from .reading import read_samples
from .report import Report
from .runs import Run, check_folder
from .samples import Samples
from .settings import Settings
from .survey import Survey

_TUNING_SHARE = 0.15
_FURTHER_FOLDS, _ENOUGH_TO_CALIBRATE = 4, 1800
_LEAST_TO_JUDGE = 100
"""A fifth of fewer labelled samples would give figures that are mostly luck."""


def train(
    data: StrPath,
    taxonomy: Taxonomy | StrPath | None = None,
    out: StrPath | None = None,
    labels: StrPath | None = None,
    *,
    keep_examples: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    device: Device = None,
    verbose: bool = True,
    **options: Any,
) -> dict[str, Any] | None:
    """Train a model and write it with a report, as ``torch-onto train`` does.

    A first model is judged and calibrated on held-out samples that had no part in its training.
    The model that is saved then learns from all samples. Texts need few labels or none: the report
    then shows what each label attracted, and ``to-label.csv`` lists the samples that are most worth
    labelling.

    Args:
        data: As for :func:`read_samples`.
        taxonomy: The labels, or their file. By default they come from the data's labels.
        out: The folder for the model, its settings, its metrics and a report. It is required.
        labels: As for :func:`read_samples`.
        keep_examples: Store the training samples in the model, so that it can ``explain``.
        resume: Go on with the run in ``out``, which must have the same data and options.
        overwrite: Replace the results in ``out``, once the new ones are complete.
        device: Where to compute. By default on a GPU if there is one.
        verbose: Show what was read, and progress, on standard error.
        **options: Those of :class:`Settings`.

    Returns:
        The held-out figures, as for :func:`evaluate`, or only the counts of samples if too few are
        labelled. Under ``torchrun`` they are ``None`` in every process but the first.
    """
    if out is None:
        raise ValueError(f"Name a folder for the model with {option('out')}.")
    settings = Settings(**options)
    check_folder(Path(out), resume=resume, overwrite=overwrite)
    state = processes(choose_device(device))
    with state.main_process_first():  # The others then find the audio features cached.
        samples = read_samples(data, taxonomy, labels, **options)
    if verbose and state.is_main_process:
        print(samples, file=sys.stderr)
    learner = Learner(samples, samples.taxonomy, settings, device)
    kept, tuning, held = _split(learner)

    run = Run(Path(out), samples, settings, keep_examples)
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
    # Until it is saved, the model takes the encoded samples, so that no encoder runs again.
    predictor, evaluation = Predictor(learned.over_samples, form=samples.form), None
    if len(held):
        predictor, evaluation = _judged(predictor, learner, learned, (kept, tuning, held))
    if keep_examples and len(samples):
        predictor = replace(predictor, examples=predictor.examples_of(learned.samples, device))
    survey = Survey(predictor, learned.samples, device) if samples.unlabelled else None
    report = Report(evaluation, survey)
    saved = replace(predictor, model=learned.final, inputs=learned.samples.kind)
    run.finish(saved, report, Path(data))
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
    final: Predictor, learner: Learner, learned: Learned, split: tuple[Any, Any, Any]
) -> tuple[Predictor, Evaluation]:
    """The final model with its thresholds and calibration, and how the first did.

    How the first model does on samples that it never saw stands for the final one on new data.
    """
    samples, device, (kept, tuning, held) = learned.samples, learner.device, split
    first, further = replace(final, model=learned.first).familiar_with(samples, kept, device), []
    if first.head.multi_label:
        unseen = np.union1d(tuning, held).astype(int)
        final = replace(final, thresholds=_thresholds(first, samples, unseen, device))
        first = replace(first, thresholds=_thresholds(first, samples, tuning, device))
        further.append(first.trial(samples, tuning, device))
    evaluation = Evaluation.of(first, samples, held, device)
    further += _further_trials(learner, first, kept)
    if len((trial := Trial.joined([evaluation.trial, *further])).groups) >= LEAST_SAMPLES:
        calibration = Calibration.fit(trial, final.taxonomy)
        final = replace(final.familiar_with(samples, kept, device), calibration=calibration)
    baselines = plain_answers(samples, kept, held, first.head.scorer)
    trained_on = samples.targets[kept]
    return final, replace(evaluation, trained_on=trained_on, baselines=baselines, further=further)


def _further_trials(learner: Learner, first: Predictor, kept: Any) -> Iterator[Trial]:
    """Few held-out samples bear out little. Where a model is cheap, others are held out in turn."""
    samples = learner.samples
    if len(samples) < _LEAST_TO_JUDGE or samples.unlabelled or learner.trains_backbone:
        return
    count = len(samples) - len(kept)
    for held in fold_rows(samples, kept, _FURTHER_FOLDS, learner.settings.seed):
        if count >= _ENOUGH_TO_CALIBRATE or learner.encoded.linear is None:
            return
        model, encoded = learner.fitted_on(rest := np.setdiff1d(range(len(samples)), held))
        own = replace(first, model=model).familiar_with(encoded, rest, learner.device)
        yield own.trial(encoded, held, learner.device)
        count += len(held)


def _thresholds(predictor: Predictor, samples: Samples, rows: Any, device: Device) -> Thresholds:
    rows = thinned(rows, len(predictor.taxonomy))
    scores = predictor.scores(samples, rows, device=device)
    return Thresholds.tune(scores, samples.targets[rows], predictor.taxonomy)
