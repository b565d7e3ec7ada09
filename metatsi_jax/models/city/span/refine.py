"""Decides which cells the whole span should speak for, and merges its estimates into the windows' fill."""

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.prediction import layer_weights
from metatsi_jax.models.city.span.estimates import Estimates, estimate
from metatsi_jax.models.city.span.merge import MergeInputs, MergeSettings, merge
from metatsi_jax.models.city.span.table import SpanTable, edge_distances
from metatsi_jax.models.interface import Request
from metatsi_jax.training.trainable import Params

_SEASONAL_YEARS = 1.25  # a table of this span repeats some of its seasons
_LONG_DAYS = 3
_CELLS_AT_ONCE = 1024  # the network's activations for this many stay in cache


def gap_lengths(observed: Bool[np.ndarray, " t"]) -> Int[np.ndarray, " t"]:
    """The steps in each cell's gap; below 1 at a reading."""
    before, after = edge_distances(np.r_[True, observed, True])
    return (before + after - 1)[1:-1]


def cells_to_refine(
    table: SpanTable, wanted: Bool[np.ndarray, "k t"], several_windows: bool
) -> dict[int, Int[np.ndarray, " m"]]:
    """The wanted steps of each sensor for which the whole span knows more than a window does.

    Those are all its gaps, if it follows a covariate. Otherwise they are its gaps of six hours or more, if
    the table shows more than one window does, and the sensor has lost several days or its steps are days.
    """
    days, slots = table.sensors[0].values.shape
    shows_more = several_windows or days >= _SEASONAL_YEARS * table.year

    def worth(sensor: int) -> Bool[np.ndarray, " t"] | bool:
        if (follows := bool(table.covariates and table.covariates_of(sensor))) or not shows_more:
            return follows
        lengths = gap_lengths(table.sensors[sensor].observed.ravel())
        return (lengths >= slots // 4) & (slots == 1 or lengths.max() >= _LONG_DAYS * slots)

    steps = {
        sensor: np.flatnonzero(wanted[sensor] & worth(sensor))
        for sensor in np.flatnonzero(wanted.any(1)).tolist()
    }
    return {sensor: each for sensor, each in steps.items() if len(each)}


def merge_inputs(
    settings: MergeSettings,
    table: SpanTable,
    sensor: int,
    estimates: Estimates,
    window: Float[np.ndarray, "LAYERS t"],
) -> MergeInputs:
    """`window` is the sensor's prediction in the table's units; of no width where there is none."""
    target = table.sensors[sensor]
    layers = window[:, estimates.steps] - target.scales[0].centre * (np.arange(len(window)) < 2)[:, None]
    return settings.inputs(estimates, layers / target.scales[0].deviation, target.zero)


def refine(
    settings: MergeSettings,
    params: Params,
    table: SpanTable,
    sensor: int,
    steps: Int[np.ndarray, " m"],
    window: Float[np.ndarray, "LAYERS t"],
    request: Request,
) -> Float[np.ndarray, "layers m"]:
    """The requested layers at these steps of one sensor, in the table's units."""
    parts, scale = [], table.sensors[sensor].scales[0]
    for estimates in estimate(table, sensor, steps):
        inputs = merge_inputs(settings, table, sensor, estimates, window)
        for first in range(0, len(estimates.steps), _CELLS_AT_ONCE):
            cells = MergeInputs(*(part[..., first : first + _CELLS_AT_ONCE] for part in inputs))
            parts.append(np.vstack(merge(params, cells)[:4]))
    return (
        layer_weights(*request, settings.interval_scale) @ np.hstack(parts) * scale.deviation + scale.centre
    )
