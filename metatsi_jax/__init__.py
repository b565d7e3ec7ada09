"""Fills the gaps in a city's sensor data.

The public names load on first use, so that importing the package does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metatsi_jax.filling.front_door import Estimate, estimate, impute
    from metatsi_jax.tables.reading import read

__all__ = ["Estimate", "estimate", "impute", "read"]

_HOMES = {
    "Estimate": "filling.front_door",
    "estimate": "filling.front_door",
    "impute": "filling.front_door",
    "read": "tables.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
