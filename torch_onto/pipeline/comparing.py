"""``compare``, from files."""

from functools import partial
from pathlib import Path
from typing import Any

from ..io.grid import csv_text
from ..plot.style import png
from ..taxonomy import Taxonomy
from ..train import Comparison, compare
from .folders import check_folder, refuse_existing, write_bytes, write_text
from .settings import Settings
from .source import Source

FILES = ("comparison.csv", "comparison.png", "comparison.md")


def compare_files(
    source: Source,
    taxonomy: Taxonomy,
    settings: Settings,
    seeds: int,
    out: Path | None = None,
    *,
    overwrite: bool = False,
) -> Comparison:
    """Each window of a recording counts as a sample, and stays with the others in every split."""
    if out is not None:
        check_folder(out)
        refuse_existing([] if overwrite else [out / name for name in FILES])
    samples = settings.samples(source, taxonomy)
    inputs, owners = samples.items.inputs, samples.items.owners
    options: dict[str, Any] = {"members": settings.members, "epochs": settings.epochs}
    if settings.trains_backbone(samples):
        backbone = partial(settings.backbone, samples)
        options = {"backbone": backbone, "recipe": settings.recipe(len(owners))}
    else:
        inputs, _ = settings.frozen_features(samples)
    y, groups = samples.targets[owners], samples.groups[owners]
    comparison = compare(inputs, y, taxonomy, groups=groups, seeds=seeds, **options)
    if out is not None:
        table, picture, text = (out / name for name in FILES)
        frame = comparison.table.round(4).astype(str)
        write_text(table, csv_text([frame.columns, *frame.to_numpy()]))
        write_bytes(picture, png(comparison.plot()))
        write_text(text, f"{comparison}\n")
    return comparison
