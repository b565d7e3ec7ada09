"""Fills the gaps in a city's sensor data.

The public names load on first use, so that importing the package does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metatsi_jax.filling.backtest import Evaluation, evaluate
    from metatsi_jax.filling.fine_tuning import Tuning, fine_tune
    from metatsi_jax.filling.front_door import Estimate, estimate, impute
    from metatsi_jax.filling.preparing import drop_stuck, with_absent_rows
    from metatsi_jax.filling.totals import Totals, totals
    from metatsi_jax.tables.reading import read

__all__ = [
    "Estimate",
    "Evaluation",
    "Totals",
    "Tuning",
    "drop_stuck",
    "estimate",
    "evaluate",
    "fine_tune",
    "impute",
    "read",
    "totals",
    "with_absent_rows",
]

_HOMES = {
    "Estimate": "filling.front_door",
    "Evaluation": "filling.backtest",
    "Totals": "filling.totals",
    "Tuning": "filling.fine_tuning",
    "drop_stuck": "filling.preparing",
    "estimate": "filling.front_door",
    "evaluate": "filling.backtest",
    "fine_tune": "filling.fine_tuning",
    "impute": "filling.front_door",
    "read": "tables.reading",
    "totals": "filling.totals",
    "with_absent_rows": "filling.preparing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
