"""The arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Vote(StrEnum):
    majority = "majority"
    any = "any"
    all = "all"


class EmptyCell(StrEnum):
    absent = "absent"
    unlabelled = "unlabelled"


class DateOrder(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


def column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


Data = Annotated[
    Path,
    Argument(help="A table, a folder of images or audio, .npy, .npz, ARFF, libsvm or fastText."),
]
Model = Annotated[Path, Argument(metavar="DIR", help="What train left, or its model file.")]
TaxonomyFile = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="By default it comes from the labels: paths, level columns or nested folders.",
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing results.")]

Labels = Annotated[
    Path | None,
    Option(metavar="FILE", help="By default in DATA itself: a column, or a folder for each class."),
]
Id = Annotated[str | None, column("The samples' ids or file names. Usually found.")]
Label = Annotated[list[str] | None, column("The labels. Usually found. May be repeated.")]
Group = Annotated[str | None, column("Samples that share it stay on one side of a split.")]
Ignore = Annotated[list[str] | None, column("Neither a label nor a feature. May be repeated.")]
Votes = Annotated[Vote, Option(help="How many annotators must give a label.")]
Partial = Annotated[bool, Option("--partial", help='"animal" leaves "dog" unknown, not absent.')]
Empty = Annotated[
    EmptyCell | None,
    Option(help="An empty label cell: it has no label, or nobody has labelled it."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]

Text = Annotated[list[str] | None, column("Use only this text, or repeat it to choose texts.")]
Category = Annotated[
    list[str] | None, column("A column of codes, though they look like numbers. May be repeated.")
]
Dates = Annotated[
    DateOrder | None,
    Option(help="The order in a date such as 01/02/2024, where its column does not show it."),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME", help="A Hugging Face or timm encoder, or its folder; none for words alone."
    ),
]
FineTune = Annotated[bool, Option("--fine-tune", help="Train the encoder too.")]
Seconds = Annotated[float | None, Option(help="The audio window. By default from the data.")]
Epochs = Annotated[int | None, Option(min=1, metavar="N", help="By default from the data's size.")]
Members = Annotated[int, Option(min=1, metavar="N", help="Networks to average, over features.")]
MultiLabel = Annotated[
    bool | None, Option("--multi-label/--single-label", help="By default as the labels are.")
]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:1 or mps.")]
