from .audio import AudioInputs as AudioInputs
from .columns import ColumnInputs as ColumnInputs
from .image import ImageInputs as ImageInputs
from .table import TableInputs as TableInputs
from .text import TextInputs as TextInputs
