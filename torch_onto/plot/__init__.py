"""Pictures, as Matplotlib figures that need no display."""

from .embeddings import tsne

__all__ = ["tsne"]
