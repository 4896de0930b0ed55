"""Users' label files, joined to a taxonomy and to their samples."""

from .form import LabelForm
from .labels import SampleLabels
from .reading import ArffSamples, read_arff, read_labels, read_unlabelled

__all__ = [
    "ArffSamples",
    "LabelForm",
    "SampleLabels",
    "read_arff",
    "read_labels",
    "read_unlabelled",
]
