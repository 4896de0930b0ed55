"""The training loop of every classifier."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from tqdm.auto import tqdm

from .._arrays import to_csr
from .._devices import Device, choose_device
from .._messages import option
from ..io import StrPath
from ..nn import Classifier, OntologyHead
from .batches import Batcher
from .graphs import is_graph, labelled_store
from .recipe import Recipe
from .run import History, Run, ScoreFunction


def fit(
    model: Classifier,
    train: Any,
    validation: Any = None,
    *,
    recipe: Recipe | None = None,
    score: ScoreFunction | None = None,
    checkpoint: StrPath | None = None,
    checkpoint_seconds: float = 0,
    resume: bool = False,
    progress: bool | str = True,
    device: Device = None,
) -> History:
    """Train a classifier, and leave it on ``device`` in evaluation mode.

    Args:
        model: The backbone and the head. An :class:`~torch_onto.nn.OntologyHead` that has not
            counted its labels yet is given the counts of the training targets.
        train: A data set of ``(input, target)`` pairs or of PyG graphs with ``y``, or one graph.
            Several inputs may come as ``(a, b, target)``, as a tuple or as a dict. Of a graph with
            ``train_mask``, only those nodes are trained on.
        validation: Held-out data. With it the model ends with its best epoch's weights; without
            it, with the last. By default, the ``val_mask`` nodes of the training graphs.
        recipe: How to train. By default, ``Recipe()``.
        score: ``score(probabilities, y)``, higher for better. By default, minus the loss.
        checkpoint: A file that is replaced, whole, after each epoch.
        checkpoint_seconds: Skip the epochs that end sooner than this after the last checkpoint.
            The final one is always written.
        resume: Go on from ``checkpoint`` if it exists. On a CPU the result is that of an unbroken
            run. Another recipe or other data is an error, as is a checkpoint without this option.
        progress: Whether to show a bar, or its title.
        device: Where to train, as for :func:`choose_device`.

    Returns:
        The loss of each iteration and the validation score of each epoch.

    Example:
        >>> import torch
        >>> data = list(zip(torch.randn(8, 4), torch.eye(2).repeat(4, 1)))
        >>> model = Classifier(torch.nn.Identity(), torch.nn.Linear(4, 2))
        >>> len(fit(model, data, recipe=Recipe(epochs=3, batch_size=4), progress=False).losses)
        6
    """
    if not isinstance(model, Classifier):
        raise TypeError(f"fit takes Classifier(backbone, head), not {type(model).__name__}.")
    if validation is not None and len(validation) == 0:
        raise ValueError("The validation set is empty. Leave it out to keep the last weights.")
    if resume and checkpoint is None:
        raise ValueError(f"{option('resume', True)} needs checkpoint=, the file to go on from.")
    exists = checkpoint is not None and Path(checkpoint).exists()
    if exists and not resume:
        raise FileExistsError(f"{checkpoint} exists. Resume it, delete it or choose another place.")

    run = Run(model, train, recipe or Recipe(), choose_device(device, model))
    if getattr(model.head, "multi_label", True):
        _check_negatives(run.batcher)
    if checkpoint is not None:
        run.identity["data of checksum"] = run.batcher.checksum()
        if exists:
            run.resume(checkpoint)
    _count_labels(model.head, run.batcher)
    first = run.batcher.read([0])[0]
    if validation is None and is_graph(first) and "val_mask" in labelled_store(first):
        validation = train
    history, main = run.history, run.processes.is_main_process
    title, done = progress if isinstance(progress, str) else None, len(history.losses)
    saved_at = time.monotonic()
    with tqdm(
        None, title, run.total, initial=done, disable=not (progress and main), mininterval=1
    ) as bar:
        while len(history.losses) < run.total:
            shown = {"loss": run.record(run.train_epoch(bar.update))}
            if (
                validation is not None
                and len(history.losses) >= run.recipe.validate_after * run.total
            ):
                shown["score"] = run.validate(validation, score)
            is_due = time.monotonic() - saved_at >= checkpoint_seconds
            if checkpoint is not None and main and (is_due or len(history.losses) == run.total):
                run.save(checkpoint)
                saved_at = time.monotonic()
            bar.set_postfix(shown, refresh=False)
    run.processes.wait_for_everyone()
    if run.best:
        model.load_state_dict(run.best)
    model.eval()
    return history


def _count_labels(head: Any, batcher: Batcher) -> None:
    if isinstance(head, OntologyHead) and head.pooling.strength and not head.pooling.counts.all():
        parts = list(batcher.targets())
        if parts[0].ndim == 1:  # Class indices.
            head.set_counts(np.concatenate(parts), keep=True)
        else:
            present = [to_csr(y.reshape(-1, len(head.taxonomy)) > 0.5) for y in parts]
            head.set_counts(sp.vstack(present), keep=True)


def _check_negatives(batcher: Batcher) -> None:
    """-1 means unknown, so targets of -1 and +1 would teach the model to answer yes to all."""
    has_unknowns = False
    for y in batcher.targets():
        values = y.data if sp.issparse(y) else y
        if y.ndim == 1 or np.count_nonzero(values) < np.prod(y.shape):
            return
        has_unknowns |= bool((values != 1).any() and not ((values > 0) & (values < 1)).any())
    if has_unknowns:
        raise ValueError(
            "The targets have no 0, so there is no negative to learn from: -1 and NaN mean "
            "unknown. If they mean absent here, pass y > 0."
        )
