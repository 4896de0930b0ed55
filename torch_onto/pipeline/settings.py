"""What a user chooses about reading and training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._messages import option, quoted
from ..io.dates import ORDERS


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of :func:`train` and its siblings, which are the command's flags.

    Whatever is ``None`` or empty is found from the data.

    Args:
        id: The heading of the samples' ids or file names.
        label: The heading of the labels, or several.
        group: The heading of what must stay on one side of a split, such as the recording.
        ignore: Headings that are neither labels nor inputs.
        votes: How many annotators must give a label: ``"majority"``, ``"any"`` or ``"all"``.
        partial: Whether the labels below a sample's own are unknown, not absent.
        empty: Whether an empty label cell means ``"absent"`` (the sample has no label) or
            ``"unlabelled"`` (nobody has labelled it). Where that is in doubt, it must be given.
        sheet: The sheet of a workbook.
        text: The heading of the texts, or several. Other columns of texts are then left out. If it
            is the only input that is named, so are all other columns.
        category: Headings of codes that look like numbers.
        dates: ``"day-first"`` or ``"month-first"``, for a column whose dates do not show it.
        encoder: A pretrained encoder's hub name or folder. With ``"none"``, texts give words alone.
        fine_tune: Whether to train the encoder too.
        seconds: The length of an audio window.
        multi_label: Whether a sample may have labels on several paths.
        epochs: How many passes to make over the data.
        members: How many networks to average, over features or a frozen encoder.
        validation: The share of the samples that is held out for the report.
        seed: It decides the splits and the training.
    """

    id: str | None = None
    label: Sequence[str] = ()
    group: str | None = None
    ignore: Sequence[str] = ()
    votes: Any = "majority"
    partial: bool = False
    empty: Any = None
    sheet: str | None = None
    text: Sequence[str] = ()
    category: Sequence[str] = ()
    dates: Any = None
    encoder: str | None = None
    fine_tune: bool = False
    seconds: float | None = None
    multi_label: bool | None = None
    epochs: int | None = None
    members: int = 5
    validation: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        if self.dates not in (None, *ORDERS):
            raise ValueError(
                f"{option('dates')} must be one of {quoted(ORDERS)}, but is {self.dates!r}."
            )
        plain = {
            "label": _listed(self.label),
            "category": _listed(self.category),
            "ignore": _listed(self.ignore),
            "text": _listed(self.text),
            "encoder": self.encoder and str(self.encoder),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        for name in ("epochs", "members"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise ValueError(f"{option(name)} must be at least 1, but is {value}.")
        if not 0 < self.validation <= 0.5:
            raise ValueError(
                f"{option('validation')} must be above 0 and at most 0.5, but is {self.validation}."
            )


def _listed(headings: str | Sequence[str] | None) -> list[str]:
    return [headings] if isinstance(headings, str) else list(headings or ())
