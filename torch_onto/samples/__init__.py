"""Users' label files, joined to a taxonomy and to their samples."""

from .arff import ArffSamples, read_arff
from .labels import SampleLabels
from .reading import read_labels

__all__ = ["ArffSamples", "SampleLabels", "read_arff", "read_labels"]
