"""What an audio data set hands over."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor


class Recordings(NamedTuple):
    files: list[Path]
    y: Tensor
    """``[files, labels]`` in the taxonomy's order: 1, 0, or -1 for unknown."""
    sources: list[str]
    """Where each was recorded. Files of one source belong on one side of a split."""
