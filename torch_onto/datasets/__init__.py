"""Public data sets, as their makers ship them."""

from .dcase import Dcase2019Task5
from .recordings import Recordings
from .synthetic import write_soundscapes
from .urbansound8k import UrbanSound8K

__all__ = ["Dcase2019Task5", "Recordings", "UrbanSound8K", "write_soundscapes"]
