"""What every reader takes and gives."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ...io import StrPath

type MultiParent = Literal["all", "any"]
type Repeats = Literal["distinct", "same"]
type Names = Mapping[str, str] | StrPath | None

MAX_BYTES = 150_000_000


class Parts(NamedTuple):
    """The arguments of ``Taxonomy``."""

    labels: list[str]
    edges: Sequence[Sequence[str]]
    names: list[str] | None = None
    multi_parent: MultiParent = "all"
    descriptions: list[str] | None = None

    @classmethod
    def of(
        cls, names: Mapping[str, str], edges: Sequence[Sequence[str]], texts: Mapping[str, str]
    ) -> "Parts":
        """From each label's name, in label order, and the descriptions of those that have one."""
        shown = [name or label for label, name in names.items()]
        described = [texts.get(label, "") for label in names] if texts else None
        return cls(list(names), edges, shown, "all", described)

    def with_texts(self, field: str, texts: Mapping[str, str]) -> "Parts":
        """With these ``"names"`` or ``"descriptions"`` for the labels that they cover."""
        old = getattr(self, field) or [label if field == "names" else "" for label in self.labels]
        new: Any = list(map(texts.get, self.labels, old))
        return self._replace(**{field: new})


@dataclass
class Reading:
    """A file, the options of :meth:`Taxonomy.read`, and the decisions made so far."""

    path: StrPath
    names: Names
    format: str | None
    parent: str | int | None
    id: str | None
    name: str | None
    levels: Sequence[str] | None
    header: bool | None
    sheet: str | None
    language: str | None
    repeats: Repeats | None
    unknown_parents: str | None
    layout: str = ""
    roles: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def decide(self, layout: str, **headings: Iterable[str]) -> None:
        self.layout = layout
        for role, own in headings.items():
            self.roles |= {heading: role for heading in own if heading not in self.roles}

    def leave_out(self, things: Iterable[str], reason: str) -> None:
        self.left_out |= {thing: reason for thing in things if thing and thing not in self.roles}

    def warn(self, doubt: str) -> None:
        warnings.warn(f"{self.path}: {doubt}", skip_file_prefixes=(str(Path(__file__).parents[2]),))


def description(texts: Iterable[str]) -> str:
    """A definition and synonyms as one line."""
    return "; ".join(dict.fromkeys(" ".join(text.split()) for text in texts if text.strip()))
