"""Label names to words and vectors."""

from .features import label_features
from .words import label_words

__all__ = ["label_features", "label_words"]
