"""Labels and their hierarchy. Importing this does not import torch."""

from .editing import Difference
from .taxonomy import Taxonomy

__all__ = ["Difference", "Taxonomy"]
