from .exporting import export as export
from .predictor import Predictor as Predictor
from .saving import load as load
from .saving import save as save
