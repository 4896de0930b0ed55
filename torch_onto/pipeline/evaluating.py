"""Scoring a trained model on labelled files."""

from pathlib import Path
from typing import Any

from .._devices import Device
from ..io import StrPath, atomic_path
from ..io.files import check_writable, refuse_existing
from .evaluation import Evaluation
from .predictor import Predictor
from .reading import read_labelled
from .settings import Settings


def evaluate(
    model: Any,
    data: StrPath,
    labels: StrPath | None = None,
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    device: Device = None,
    **options: Any,
) -> dict[str, Any]:
    """Score a model on labelled data, as ``torch-onto evaluate`` does.

    Args:
        model: As for :meth:`Predictor.of`.
        data: As for :func:`read_samples`.
        labels: As for :func:`read_samples`.
        out: A folder for each label's metrics, the answers and a report.
        overwrite: Whether to replace results that are in ``out``.
        device: Where to compute. By default on a GPU if there is one.
        **options: Those of :class:`Settings` that say how to read the labels.

    Returns:
        The number of samples, average precision, hierarchical precision, recall and F1, the
        accuracy at each level, and the share that is answered at 90, 95 and 99% precision.
    """
    predictor = Predictor.of(model)
    if out is not None:
        from .report import FILES, Report  # Matplotlib is slow to import.

        check_writable(Path(out, FILES[0]))
        refuse_existing([] if overwrite else [Path(out, name) for name in FILES])
    kind = predictor.checked_inputs(device)
    settings = Settings(**options)
    samples = read_labelled(data, labels, predictor.taxonomy, settings, kind, predictor.form)
    evaluation = Evaluation.of(predictor, samples, range(len(samples)), device)
    if out is not None:
        with atomic_path(Path(out, FILES[0])) as scratch:
            Report(evaluation).write(scratch.parent, Path(data))
    return evaluation.summary
