"""One sensor's estimates from the whole span, and the context for weighing them, by name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from metatsi_jax.models.city.span import analogues, gains, process
from metatsi_jax.models.city.span.fits import Fits, Named, Stretch, log_size
from metatsi_jax.models.city.span.predictors import Predictors
from metatsi_jax.models.city.span.table import LOG_OFFSET, SpanTable, edge_distances

_STRETCH_DAYS = 750  # gaps within this many days share one fit of the process


class Estimates(NamedTuple):
    """For some of a sensor's cells, on its linear scale."""

    steps: Int[np.ndarray, " m"]
    values: Named  # each an estimate of the reading, or of one of its quantiles
    spreads: Named
    gains: Named  # each the logarithm of a factor on the height above the sensor's zero
    context: Named


def estimate(table: SpanTable, sensor: int, steps: Int[np.ndarray, " m"]) -> Iterator[Estimates]:
    """The estimates at these steps, which are in order, a stretch at a time."""
    target = table.sensors[sensor]
    days = steps // target.values.shape[1]
    predictors = Predictors.of(table, sensor, np.isin(np.arange(len(target.weekday)), days))
    fits = Fits(target, predictors, table.year)
    for part in np.split(steps, np.flatnonzero(np.diff((days - days[0]) // _STRETCH_DAYS)) + 1):
        yield _estimates(fits, part)


def _estimates(fits: Fits, steps: Int[np.ndarray, " m"]) -> Estimates:
    stretch, (joined, edge_weight) = Stretch.of(fits, steps), fits.joined(steps)
    (ensembles, nearness), (opinions, surprises) = analogues.ensembles(stretch), gains.opinions(stretch)
    values = joined | {name: fit[stretch.new][stretch.cells] for name, fit in stretch.values.items()}
    for name, ensemble in ensembles.items():
        values |= {f"{name}_{part}": getattr(ensemble, part) for part in ("mean", "low", "median", "high")}

    levels, zero = stretch.levels, stretch.target.zero
    deviation = (np.sqrt(levels.variance[stretch.new]) * levels.deviations[:, None])[:, stretch.cells[0]]
    spreads = {name: each.spread for name, each in ensembles.items()}
    spreads |= {
        "level": deviation[0],
        "scaled_level": deviation[2] * (values["factors"] - (1 + LOG_OFFSET) * zero),
    }
    context = (
        _about_gaps(stretch, steps)
        | _about_fits(stretch)
        | nearness
        | surprises
        | {"edge_weight": 2 * edge_weight}
    )
    return Estimates(steps, values, spreads, opinions, context)


def _about_gaps(stretch: Stretch, steps: Int[np.ndarray, " m"]) -> Named:
    """How far each cell is from a reading, and what the sensor and its neighbours have recorded."""
    observed, predictors = stretch.target.observed, stretch.predictors
    near, far = np.sort([each[steps] for each in edge_distances(observed.ravel())], 0)
    slots = observed.shape[1]
    return {
        "steps_to_edge": log_size(near, 50),
        "days_to_edge": log_size(near / slots, 5),
        "days_to_far_edge": log_size(np.minimum(far / slots, 400), 20),
        "recorded_days": log_size(observed.any(1).sum(), 100),
        "recorded_share": stretch.seen.mean(),
        "step_hours": 0.7 * log_size(min(24 * 365.2425 / stretch.year / slots, 1000), 1),
        "mean_above_zero": 2 * log_size(0.1 - stretch.target.zero, 2),
        "neighbours": log_size(predictors.neighbours + 1, 4),
        "neighbour_coverage": predictors.coverage[steps],
        "anomaly_correlation": 2 * predictors.correlations[0],
        "whole_correlation": 2 * predictors.correlations[1],
        "has_covariates": float(len(predictors.series) > predictors.neighbours),
    }


def _about_fits(stretch: Stretch) -> Named:
    """How well each fit predicts the readings, and what the process made of their misses."""
    readings, seen, levels = stretch.target.scores[0, stretch.context], stretch.seen, stretch.levels
    errors = {
        name: np.abs(fit[stretch.known] - readings)[seen].mean() + 1e-3
        for name, fit in stretch.values.items()
    }
    linear = errors.pop("linear")
    return {
        "error": 2 * log_size(linear, 0.3),
        **{f"{name}_error": 3 * np.tanh(np.log(error / linear)) for name, error in errors.items()},
        **{
            f"{name}_share": log_size(share, 0.05)
            for name, share in zip(process.PRIOR, levels.shares, strict=True)
        },
        **stretch.by_cell({"level_variance": 2 * log_size(levels.variance[stretch.new], 0.5)}),
    }
