from .audio import AudioInputs as AudioInputs
from .table import TableInputs as TableInputs
from .text import TextInputs as TextInputs
