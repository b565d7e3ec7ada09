"""Fills the gaps in a city's sensor data.

The public names are listed in `__init__.pyi`. They load on first use, so this does not import JAX.
"""

import importlib.metadata

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = importlib.metadata.version(__name__)
