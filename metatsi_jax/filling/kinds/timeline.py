"""The times of a table's rows, as the kinds need them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from metatsi_jax.tables.grid import clock_seconds, elapsed_seconds


class Timeline(NamedTuple):
    """The rows in order of time."""

    elapsed: Float[np.ndarray, " rows"]  # seconds, straight through clock changes
    clock: Float[np.ndarray, " rows"]  # seconds on the local clock
    order: Int[np.ndarray, " rows"] | slice  # indexes the table's rows into this order

    @classmethod
    def of(cls, index: pd.DatetimeIndex) -> "Timeline":
        order = slice(None) if index.is_monotonic_increasing else np.argsort(index, kind="stable")
        return cls(elapsed_seconds(index)[order], clock_seconds(index)[order], order)

    def unsorted(self, values: Float[np.ndarray, "... rows"]) -> Float[np.ndarray, "... rows"]:
        """The values back in the order of the table's rows."""
        result = np.empty_like(values)
        result[..., self.order] = values
        return result
