"""Pure functions on arrays: the paper's equations and the numerical tools that they need."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
