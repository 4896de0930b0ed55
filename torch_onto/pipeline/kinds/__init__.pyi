from .audio import AudioInputs as AudioInputs
from .image import ImageInputs as ImageInputs
from .table import TableInputs as TableInputs
from .text import TextInputs as TextInputs
