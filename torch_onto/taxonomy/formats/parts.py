"""What every format takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

type MultiParent = Literal["all", "any"]
type Repeats = Literal["distinct", "same"]

MAX_BYTES = 150_000_000


class Parts(NamedTuple):
    """The arguments of ``Taxonomy``."""

    labels: list[str]
    edges: Sequence[Sequence[str]]
    names: list[str] | None = None
    multi_parent: MultiParent = "all"
    descriptions: list[str] | None = None


@dataclass(frozen=True)
class Options:
    """See :meth:`Taxonomy.read`."""

    format: str | None = None
    parent: str | int | None = None
    id: str | None = None
    name: str | None = None
    levels: Sequence[str] | None = None
    header: bool | None = None
    sheet: str | None = None
    language: str | None = None
    repeats: Repeats | None = None
