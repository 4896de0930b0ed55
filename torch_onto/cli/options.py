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


def column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


Data = Annotated[
    Path, Argument(help="A folder of audio, a table, .npy, .npz, ARFF, libsvm or fastText.")
]
Model = Annotated[Path, Argument(metavar="DIR", help="What train left, or its model file.")]
TaxonomyFile = Annotated[Path, Option(metavar="FILE", help="In any format that can be shown.")]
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

Text = Annotated[list[str] | None, column("Classify these texts, in place of numbers.")]
Encoder = Annotated[
    str | None, Option(metavar="NAME", help="A Hugging Face audio or text encoder, or its folder.")
]
FineTune = Annotated[bool, Option("--fine-tune", help="Train the encoder too.")]
Seconds = Annotated[float | None, Option(help="The audio window. By default from the data.")]
Epochs = Annotated[int | None, Option(min=1, metavar="N", help="By default from the data's size.")]
Members = Annotated[int, Option(min=1, metavar="N", help="Networks to average, over features.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:1 or mps.")]
