"""``compare``, from files."""

import sys
from pathlib import Path
from typing import Any

from .. import train
from .._devices import Device
from ..io import StrPath, atomic_path
from ..io.files import check_writable, refuse_existing
from ..io.grid import csv_text
from ..plot.style import png
from ..taxonomy import Taxonomy
from .learning import Learner
from .reading import read_samples
from .settings import Settings

FILES = ("comparison.csv", "comparison.png", "comparison.md")


def compare(
    data: StrPath,
    taxonomy: Taxonomy | StrPath | None = None,
    labels: StrPath | None = None,
    *,
    out: StrPath | None = None,
    seeds: int = 5,
    examples: int | None = None,
    overwrite: bool = False,
    device: Device = None,
    verbose: bool = True,
    **options: Any,
) -> train.Comparison:
    """Run :func:`torch_onto.compare` on files, as ``torch-onto compare`` does.

    Each window of a recording counts as a sample, and stays with the others in every split.

    Args:
        data: As for :func:`read_samples`.
        taxonomy: As for :func:`read_samples`.
        labels: As for :func:`read_samples`.
        out: A folder for the table and its plot.
        seeds: How many splits to train on.
        examples: Keep the labels of only this many training samples for each label.
        overwrite: Whether to replace a comparison that is in ``out``.
        device: Where to compute. By default on a GPU if there is one.
        verbose: Show what was read, and progress, on standard error.
        **options: Those of :class:`Settings`. Here ``members`` is 1 by default.

    Returns:
        The table and its verdict.
    """
    options.setdefault("members", 1)
    settings = Settings(**options)
    if out is not None:
        check_writable(Path(out, FILES[0]))
        refuse_existing([] if overwrite else [Path(out, name) for name in FILES])
    samples = read_samples(data, taxonomy, labels, **options)
    if verbose:
        print(samples, file=sys.stderr)
    learner, owners = Learner(samples, samples.taxonomy, settings, device), samples.owners
    body: dict[str, Any] = {"members": settings.members, "epochs": settings.epochs}
    if learner.trains_backbone:
        body = {"backbone": learner.backbone, "recipe": learner.recipe(len(owners))}
    if not len(samples):
        raise ValueError(f"{data} gives no sample a label, so there is nothing to compare on.")
    comparison = train.compare(
        samples.inputs if learner.trains_backbone else learner.encoded.samples.inputs,
        samples.targets[owners],
        samples.taxonomy,
        groups=samples.related[owners],
        seeds=seeds,
        examples=examples,
        encoder=None if learner.trains_backbone else learner.encoded.encoder,
        progress=verbose,
        device=device,
        **body,
    )
    if out is not None:
        frame = comparison.table.round(4).astype(str)
        table, text = csv_text([frame.columns, *frame.to_numpy()]), f"{comparison}\n"
        contents = [table.encode(), png(comparison.plot()), text.encode()]
        with atomic_path(Path(out, FILES[0])) as scratch:
            for name, content in zip(FILES, contents, strict=True):
                scratch.with_name(name).write_bytes(content)
    return comparison
