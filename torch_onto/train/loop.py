"""The training loop of every classifier."""

import time
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..io import StrPath
from ..nn import Classifier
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
) -> History:
    """Train ``model`` on the best device at hand, and leave it in evaluation mode.

    Args:
        train: A data set of ``(input, target)`` pairs, or of PyG graphs with ``y``.
        validation: Held-out data. With it the model ends with its best epoch's weights; without
            it, with the last.
        score: ``score(probabilities, y)``, higher for better. By default, minus the loss.
        checkpoint: A file that is replaced, whole, after each epoch.
        checkpoint_seconds: Skip the epochs that end sooner than this after the last checkpoint.
            The final one is always written.
        resume: Go on from ``checkpoint`` if it exists. On a CPU the result is that of an unbroken
            run. Without this, an existing checkpoint is an error.
        progress: Whether to show a bar, or its title.
    """
    if not isinstance(model, Classifier):
        raise TypeError(f"fit takes Classifier(backbone, head), not {type(model).__name__}.")
    if validation is not None and len(validation) == 0:
        raise ValueError("The validation set is empty. Leave it out to keep the last weights.")
    if resume and checkpoint is None:
        raise ValueError("resume needs checkpoint=, the file to go on from.")
    exists = checkpoint is not None and Path(checkpoint).exists()
    if exists and not resume:
        raise FileExistsError(f"{checkpoint} exists. Resume it, delete it or choose another place.")

    run = Run(model, train, recipe or Recipe(), checkpoint if exists else None)
    history, main = run.history, run.accelerator.is_main_process
    title, done = progress if isinstance(progress, str) else None, len(history.losses)
    saved_at = time.monotonic()
    with tqdm(
        None, title, run.total, initial=done, disable=not (progress and main), mininterval=1
    ) as bar:
        while len(history.losses) < run.total:
            shown = {"loss": run.train_epoch(bar.update)}
            history.scores.append(None)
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
    run.accelerator.wait_for_everyone()
    if run.best:
        model.load_state_dict(run.best)
    model.eval()
    return history
