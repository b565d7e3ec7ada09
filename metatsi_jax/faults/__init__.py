"""Finds readings that are probably wrong: cheap tests propose runs, and the model confirms them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
