"""Labels and their hierarchy. Importing this does not import torch."""

from .taxonomy import Taxonomy

__all__ = ["Taxonomy"]
