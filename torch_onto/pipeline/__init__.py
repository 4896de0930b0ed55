"""From a user's files to answers, reports and exports: all that the command does.

A sample is read once into :class:`Samples`, encoded by its kind, scored by a :class:`Predictor`
and decided by the model's head.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
