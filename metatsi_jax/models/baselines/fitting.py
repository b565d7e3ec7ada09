"""What the methods that are fitted to one table share: its scaling, and the choice of settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.models.point_fills import Table
from metatsi_jax.tables.scaling import Scaling


class Standardised(NamedTuple):
    """Each sensor's readings in its own deviations from its own mean, with 0 in the gaps."""

    values: Table
    observed: Bool[np.ndarray, "n t"]
    mean: Float[np.ndarray, "n 1"]
    deviation: Float[np.ndarray, "n 1"]

    @classmethod
    def of(cls, table: Table) -> "Standardised":
        mean, deviation = Scaling.of(table)
        return cls(
            np.nan_to_num((table - mean) / deviation).astype(np.float32), ~np.isnan(table), mean, deviation
        )

    @property
    def with_gaps(self) -> Table:
        return np.where(self.observed, self.values, np.nan)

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
    if len(candidates) == 1:
        return candidates[0]
    held_out = ~np.isnan(values) & (rng.random(values.shape) < share)
    rest = np.where(held_out, np.nan, values)
    held_out &= ~np.isnan(rest).all(1, keepdims=True)
    if not held_out.any():
        return candidates[0]
    errors = [np.abs(fill(rest, **setting) - values)[held_out].mean() for setting in candidates]
    return candidates[int(np.nanargmin(errors))]
