"""Public data sets, as their makers ship them."""

from .dcase import Dcase2019Task5
from .hypernymy import LabelledPairs
from .recordings import Recordings
from .synthetic import write_soundscapes
from .toy_text import write_toy_text
from .urbansound8k import UrbanSound8K

__all__ = [
    "Dcase2019Task5",
    "LabelledPairs",
    "Recordings",
    "UrbanSound8K",
    "write_soundscapes",
    "write_toy_text",
]
