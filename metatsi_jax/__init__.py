"""Fills the gaps in a city's sensor data.

The public names load on first use, so that importing the package does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metatsi_jax.analysis.backtest import Evaluation, evaluate
    from metatsi_jax.analysis.fine_tuning import Tuning, fine_tune
    from metatsi_jax.analysis.preparing import drop_stuck, with_absent_rows
    from metatsi_jax.analysis.totals import Totals, totals
    from metatsi_jax.filling.front_door import Estimate, estimate, impute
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
    "Evaluation": "analysis.backtest",
    "Totals": "analysis.totals",
    "Tuning": "analysis.fine_tuning",
    "drop_stuck": "analysis.preparing",
    "estimate": "filling.front_door",
    "evaluate": "analysis.backtest",
    "fine_tune": "analysis.fine_tuning",
    "impute": "filling.front_door",
    "read": "tables.reading",
    "totals": "analysis.totals",
    "with_absent_rows": "analysis.preparing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
