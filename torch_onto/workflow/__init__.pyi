from .comparing import compare_files as compare_files
from .evaluation import evaluate_files as evaluate_files
from .settings import Settings as Settings
from .source import Source as Source
from .training import train_files as train_files
