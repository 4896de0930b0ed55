from .comparing import compare_files as compare_files
from .evaluation import evaluate_files as evaluate_files
from .exporting import export as export
from .predictor import Predictor as Predictor
from .settings import Settings as Settings
from .source import Source as Source
from .training import train_files as train_files
