"""What the methods that are fitted to one table share: its scaling, and the choice of settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.models.baselines.simple import Table


class Standardised(NamedTuple):
    """Each sensor's readings in its own deviations from its own mean, with 0 in the gaps."""

    values: Table
    observed: Bool[np.ndarray, "n t"]
    mean: Float[np.ndarray, "n 1"]
    deviation: Float[np.ndarray, "n 1"]

    @classmethod
    def of(cls, table: Table) -> "Standardised":
        observed = ~np.isnan(table)
        count = observed.sum(1, keepdims=True)
        mean = np.nansum(table, 1, keepdims=True) / np.maximum(count, 1)
        centred = np.where(observed, table - mean, 0)
        squares = (centred**2).sum(1, keepdims=True)
        # One imagined reading at the table's variance steadies a sensor that has few.
        deviation = np.sqrt((squares + squares.sum() / max(count.sum(), 1)) / (count + 1)) + 1e-9
        return cls((centred / deviation).astype(np.float32), observed, mean, deviation)

    def restore(self, fit: Table) -> Table:
        return np.asarray(fit) * self.deviation + self.mean


def best_setting(
    fill: Callable[..., Table],
    candidates: Sequence[Mapping[str, Any]],
    values: Table,
    rng: np.random.Generator,
    share: float = 0.15,
) -> Mapping[str, Any]:
    """The keywords with which `fill` best restores a share of the readings that is held out."""
    held_out = ~np.isnan(values) & (rng.random(values.shape) < share)
    rest = np.where(held_out, np.nan, values)
    held_out &= ~np.isnan(rest).all(1, keepdims=True)
    if len(candidates) == 1 or not held_out.any():
        return candidates[0]
    errors = [np.abs(fill(rest, **setting) - values)[held_out].mean() for setting in candidates]
    return candidates[int(np.nanargmin(errors))]
