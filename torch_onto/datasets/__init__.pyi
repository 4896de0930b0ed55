from .dcase import Dcase2019Task5 as Dcase2019Task5
from .hypernymy import LabelledPairs as LabelledPairs
from .recordings import Recordings as Recordings
from .synthetic import write_soundscapes as write_soundscapes
from .toy_text import write_toy_text as write_toy_text
from .urbansound8k import UrbanSound8K as UrbanSound8K
