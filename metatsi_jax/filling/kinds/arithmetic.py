"""What a row adds to a total, by what its sensor measures."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from metatsi_jax.filling.kinds.register_use import Use
from metatsi_jax.filling.kinds.timeline import Timeline
from metatsi_jax.filling.spacing import row_hours


def amounts(
    kind: str, values: Float[np.ndarray, "... rows"], index: pd.DatetimeIndex
) -> Float[np.ndarray, "... rows"]:
    """What each row of one sensor adds to a total.

    A rate adds its value times the row's hours. A register adds its use until the next row or, if it is
    read on the last day of each month, since the row before. Directions and categories have no total.
    """
    if kind == "register":
        return np.apply_along_axis(_use, -1, values, Timeline.of(index), bool(index.is_month_end.all()))
    if kind == "rate":
        return values * row_hours(index)
    return np.full_like(values, np.nan) if kind in ("direction", "category") else values


def _use(
    values: Float[np.ndarray, " rows"], timeline: Timeline, backward: bool
) -> Float[np.ndarray, " rows"]:
    values = values[timeline.order]
    use, result = Use.of(values, timeline), np.where(np.isnan(values), np.nan, 0)
    result[use.rows[1:] if backward else use.rows[:-1]] = use.estimated(timeline)
    return timeline.unsorted(result)
