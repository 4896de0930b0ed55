"""The files and targets of a part of an audio data set."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor


class Recordings(NamedTuple):
    """Audio files with their targets, as a data set's ``recordings`` method returns them."""

    files: list[Path]
    """The paths of the audio files."""
    y: Tensor
    """The targets ``[files, labels]`` in the taxonomy's order: 1, 0, or -1 for unknown."""
    sources: list[str]
    """The sensor or longer recording that each file comes from. Keep a source in one split."""
