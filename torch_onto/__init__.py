"""Taxonomy-aware classifier heads on PyTorch Geometric."""

import lazy_loader

# Names load on first use, so a layer never imports the audio or text stack.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
