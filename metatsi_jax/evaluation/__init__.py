"""Back-tests: how well a table's own readings are filled when they are hidden."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
