"""What every format of label file is turned into."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..io import Table


class Parsed(NamedTuple):
    """A file's rows, with whatever its format settles about them."""

    table: Table
    layout: str
    roles: Mapping[str, str] = {}
    left_out: Mapping[str, str] = {}
    matrix: Any = None
    """The features, in a format that holds them as a matrix."""
    feature_names: list[str] | None = None
    marks: Any = None
    """The labels, in a format that holds them as a matrix."""
