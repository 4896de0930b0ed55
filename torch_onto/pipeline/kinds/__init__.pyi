from .audio import AudioInputs as AudioInputs
from .items import Inputs as Inputs
from .items import Items as Items
from .table import TableInputs as TableInputs
from .text import TextInputs as TextInputs
