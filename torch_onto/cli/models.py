"""The commands that train and use a model. Their parameters are those of ``pipeline``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .. import pipeline
from . import options as o


def train(
    data: o.Data,
    out: Annotated[Path, Option(metavar="DIR", help="For the model, its metrics and a report.")],
    taxonomy: o.TaxonomyFile = None,
    labels: o.Labels = None,
    id: o.Id = None,
    label: o.Label = None,
    group: o.Group = None,
    ignore: o.Ignore = None,
    votes: o.Votes = o.Vote.majority,
    partial: o.Partial = False,
    empty: o.Empty = None,
    sheet: o.Sheet = None,
    text: o.Text = None,
    category: o.Category = None,
    dates: o.Dates = None,
    encoder: o.Encoder = None,
    fine_tune: o.FineTune = False,
    seconds: o.Seconds = None,
    multi_label: o.MultiLabel = None,
    epochs: o.Epochs = None,
    members: o.Members = 5,
    validation: Annotated[float, Option(min=0.01, max=0.5, help="The share to hold out.")] = 0.2,
    seed: o.Seed = 0,
    keep_examples: Annotated[
        bool, Option("--keep-examples", help="Store the samples in the model, for --explain.")
    ] = False,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: o.Overwrite = False,
    device: o.Device = "auto",
) -> None:
    """Train a model, check it on held-out samples, and write a report."""
    figures = pipeline.train(**locals())
    if figures is not None:
        _print_figures(figures)
        print(f"The model and its report are in {out}", file=sys.stderr)


def predict(
    model: o.Model,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Files or folders.")],
    precision: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Give a parent or nothing, so that this share is right: 0.95."
        ),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add the nearest training samples.")] = False,
    scores: Annotated[bool, Option("--scores", help="Add every label's probability.")] = False,
    timeline: Annotated[
        bool, Option("--timeline", help="A row for each window of a recording, with its times.")
    ] = False,
    jsonl: Annotated[bool, Option("--json", "--jsonl", help="JSON lines in place of CSV.")] = False,
    device: o.Device = "auto",
) -> None:
    """Print each input with its most specific labels and their confidence, as CSV."""
    pipeline.write_answers(**locals(), file=sys.stdout)


def evaluate(
    model: o.Model,
    data: o.Data,
    labels: o.Labels = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For each label's metrics and a report.")
    ] = None,
    id: o.Id = None,
    label: o.Label = None,
    ignore: o.Ignore = None,
    votes: o.Votes = o.Vote.majority,
    partial: o.Partial = False,
    empty: o.Empty = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
    device: o.Device = "auto",
) -> None:
    """Score a model on labelled data."""
    _print_figures(pipeline.evaluate(**locals()))


def compare(
    data: o.Data,
    taxonomy: o.TaxonomyFile = None,
    labels: o.Labels = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the table and its plot.")] = None,
    seeds: Annotated[int, Option(min=2, metavar="N", help="How many splits to train on.")] = 5,
    examples: Annotated[
        int | None, Option(min=1, metavar="N", help="Train on this many examples of each label.")
    ] = None,
    id: o.Id = None,
    label: o.Label = None,
    group: o.Group = None,
    ignore: o.Ignore = None,
    votes: o.Votes = o.Vote.majority,
    partial: o.Partial = False,
    empty: o.Empty = None,
    sheet: o.Sheet = None,
    text: o.Text = None,
    category: o.Category = None,
    dates: o.Dates = None,
    encoder: o.Encoder = None,
    fine_tune: o.FineTune = False,
    seconds: o.Seconds = None,
    epochs: o.Epochs = None,
    members: o.Members = 1,
    overwrite: o.Overwrite = False,
    device: o.Device = "auto",
) -> None:
    """Find out whether the taxonomy helps, against a linear head and two controls."""
    print(pipeline.compare(**locals()))


def audit(
    data: o.Data,
    taxonomy: o.TaxonomyFile = None,
    labels: o.Labels = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For both tables, as CSV.")] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="How many models to train.")] = 5,
    id: o.Id = None,
    label: o.Label = None,
    group: o.Group = None,
    ignore: o.Ignore = None,
    votes: o.Votes = o.Vote.majority,
    partial: o.Partial = False,
    empty: o.Empty = None,
    sheet: o.Sheet = None,
    text: o.Text = None,
    category: o.Category = None,
    dates: o.Dates = None,
    encoder: o.Encoder = None,
    seconds: o.Seconds = None,
    multi_label: o.MultiLabel = None,
    epochs: o.Epochs = None,
    members: o.Members = 1,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    device: o.Device = "auto",
) -> None:
    """Print the samples that are probably mislabelled, and the labels that are confused."""
    found = pipeline.audit(**locals())
    print(found.csv(), end="", flush=True)
    print(found, file=sys.stderr)


def export(
    model: o.Model,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .onnx or .pt2 file; by default model.onnx.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write the model as ONNX or a torch.export program, which runs without this package."""
    print(f"Wrote {pipeline.export(model, out, overwrite=overwrite)}", file=sys.stderr)


def _print_figures(figures: dict[str, Any]) -> None:
    from ..pipeline.evaluation import shown

    for name, value in figures.items():
        print(f"{name:<24} {shown(value) or 'too few samples'}")
