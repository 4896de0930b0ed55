"""Label graphs, and each step that builds one."""

from .counting import count_cooccurrence
from .label_graph import LabelGraph
from .steps import binarize, conditional_probability, normalize, reweight

__all__ = [
    "LabelGraph",
    "binarize",
    "conditional_probability",
    "count_cooccurrence",
    "normalize",
    "reweight",
]
