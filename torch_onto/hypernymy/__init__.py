"""Is-a between terms: the pair classifier, its protocols, and taxonomies that grow from text."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
