"""The commands that train and use a model."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from . import options as o


def train(
    data: o.Data,
    taxonomy: o.TaxonomyFile,
    out: Annotated[Path, Option(metavar="DIR", help="For the model, its metrics and a report.")],
    labels: o.Labels = None,
    id: o.Id = None,
    label: o.Label = None,
    group: o.Group = None,
    ignore: o.Ignore = None,
    votes: o.Votes = o.Vote.majority,
    partial: o.Partial = False,
    sheet: o.Sheet = None,
    text: o.Text = None,
    encoder: o.Encoder = None,
    fine_tune: o.FineTune = False,
    seconds: o.Seconds = None,
    multi_label: Annotated[
        bool | None, Option("--multi-label/--single-label", help="By default as the labels are.")
    ] = None,
    epochs: o.Epochs = None,
    members: o.Members = 5,
    validation: Annotated[float, Option(min=0.01, max=0.5, help="The share to hold out.")] = 0.2,
    seed: Annotated[int, Option(min=0, max=2**31, metavar="N")] = 0,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: o.Overwrite = False,
) -> None:
    """Train a model, check it on held-out samples, and write a report."""
    tax = _taxonomy(taxonomy)
    from ..pipeline import Settings, train_files

    source = _source(data, labels, id, label, group, ignore, votes, partial, sheet)
    settings = Settings(
        text, encoder, fine_tune, seconds, multi_label, epochs, members, validation, seed
    )
    figures = train_files(source, tax, out, settings, resume=resume, overwrite=overwrite)
    if figures is not None:
        _print_figures(figures)
        print(f"The model and its report on the validation split are in {out}", file=sys.stderr)


def predict(
    model: o.Model,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Files or folders.")],
    scores: Annotated[bool, Option("--scores", help="Add every label's probability.")] = False,
    timeline: Annotated[
        bool, Option("--timeline", help="A row for each window of a recording, with its times.")
    ] = False,
    jsonl: Annotated[bool, Option("--json", "--jsonl", help="JSON lines in place of CSV.")] = False,
) -> None:
    """Print each input with its most specific labels, as CSV."""
    predictor = _predictor(model)
    from ..io.grid import csv_text
    from ..pipeline.answers import answer_records, answer_rows

    items = predictor.read(inputs)
    if timeline and items.times is None:
        raise ValueError("--timeline is for recordings, but this model does not take audio.")
    found: Any = (
        (items.ids, predictor.scores(items))
        if not timeline
        else (
            [items.ids[owner] for owner in items.owners],
            predictor.window_scores(items),
            items.times,
        )
    )
    if jsonl:
        records = answer_records(predictor, *found, all_scores=scores)
        sys.stdout.writelines(f"{json.dumps(record)}\n" for record in records)
    else:
        sys.stdout.write(csv_text(answer_rows(predictor, *found, all_scores=scores)))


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
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Score a model on labelled data."""
    predictor = _predictor(model)
    from ..pipeline import evaluate_files

    source = _source(data, labels, id, label, None, ignore, votes, partial, sheet)
    _print_figures(evaluate_files(predictor, source, out, overwrite=overwrite))


def compare(
    data: o.Data,
    taxonomy: o.TaxonomyFile,
    labels: o.Labels = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the table and its plot.")] = None,
    seeds: Annotated[int, Option(min=2, metavar="N", help="How many splits to train on.")] = 5,
    id: o.Id = None,
    label: o.Label = None,
    group: o.Group = None,
    ignore: o.Ignore = None,
    votes: o.Votes = o.Vote.majority,
    partial: o.Partial = False,
    sheet: o.Sheet = None,
    text: o.Text = None,
    encoder: o.Encoder = None,
    fine_tune: o.FineTune = False,
    seconds: o.Seconds = None,
    epochs: o.Epochs = None,
    members: o.Members = 1,
    overwrite: o.Overwrite = False,
) -> None:
    """Find out whether the taxonomy helps, against a linear head and two controls."""
    tax = _taxonomy(taxonomy)
    from ..pipeline import Settings, compare_files

    source = _source(data, labels, id, label, group, ignore, votes, partial, sheet)
    settings = Settings(text, encoder, fine_tune, seconds, epochs=epochs, members=members)
    print(compare_files(source, tax, settings, seeds, out, overwrite=overwrite))


def export(
    model: o.Model,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .onnx or .pt2 file; by default model.onnx.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write the model as ONNX or a torch.export program, which runs without this package."""
    from .. import pipeline, storage
    from ..pipeline.folders import refuse_existing

    out = out or (model / "model.onnx" if model.is_dir() else model.with_suffix(".onnx"))
    refuse_existing([] if overwrite else [out])
    pipeline.export(storage.load(model), out)
    print(f"Wrote {out}", file=sys.stderr)


def _taxonomy(path: Path) -> Any:
    from ..taxonomy import Taxonomy

    try:
        return Taxonomy.read(path)
    except ValueError as error:
        if "=" not in str(error):
            raise
        raise ValueError(f"{error} That is an option of: torch-onto taxonomy convert") from None


def _source(*fields: Any) -> Any:
    from ..pipeline import Source

    data, labels, id, label, group, ignore, votes, *rest = fields
    return Source(
        data, labels, id, tuple(label or ()), group, tuple(ignore or ()), str(votes), *rest
    )


def _predictor(path: Path) -> Any:
    from .. import Predictor, load

    return Predictor.of(load(path))


def _print_figures(figures: dict[str, Any]) -> None:
    from ..pipeline.evaluation import shown

    for name, value in figures.items():
        print(f"{name:<24} {shown(value) or 'too few samples'}")
