"""What analysts use for gaps of weeks or months: each sensor is predicted from the most similar others."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int

from metatsi_jax.models.baselines.simple import SATURDAY, daily_profile
from metatsi_jax.models.point_fills import Table
from metatsi_jax.tables.scaling import Scaling

# A share by time of day leans on the sensor's overall share as if that were this many average readings.
_PRIOR_READINGS = 0.5


def day_of_year_factors(
    values: Table, weekday: Int[np.ndarray, " d"], neighbours: int = 8, only: Sequence[int] = ()
) -> Table:
    """Factoring, as for short traffic counts: a sensor is a fixed share of its neighbours' level.

    There is a share for each time of day, on working days and at weekends. A sensor with no neighbours
    gets its daily profile. `only` limits the work to those sensors.
    """
    usual, slots = daily_profile(values, weekday), values.shape[1] // len(weekday)
    sizes = np.abs(usual) / (np.abs(usual).mean(1, keepdims=True) + 1e-30)
    kind = ((np.asarray(weekday)[:, None] >= SATURDAY) * slots + np.arange(slots)).ravel()
    for sensor, others in _with_neighbours(values, neighbours, only):
        read = ~np.isnan(values[sensor])
        level = sizes[others].mean(0) if len(others) else np.zeros(len(kind))
        if level[read].any():
            own, theirs = (
                np.bincount(kind[read], each[read], 2 * slots) + _PRIOR_READINGS * each[read].mean()
                for each in (values[sensor], level)
            )
            usual[sensor, ~read] = ((own / theirs)[kind] * level)[~read]
    return usual


def boosted_trees(
    values: Table,
    weekday: Int[np.ndarray, " d"],
    covariates: Float[np.ndarray, "c t"] | None = None,
    year: float = 365.2425,
    neighbours: int = 8,
    trees: int = 100,
    only: Sequence[int] = (),
) -> Table:
    """Gradient-boosted trees for each sensor, on its neighbours, the calendar and the covariates.

    `only` limits the work to those sensors.
    """
    try:
        from sklearn.ensemble import HistGradientBoostingRegressor
    except ImportError:
        raise ValueError('the model "trees" needs scikit-learn: pip install scikit-learn') from None

    day, slot = np.divmod(np.arange(values.shape[1]), values.shape[1] // len(weekday))
    season = 2 * np.pi * day / year
    shared = [slot, np.asarray(weekday)[day], day, np.sin(season), np.cos(season)]
    shared += [] if covariates is None else list(covariates)
    filled = np.array(values)
    for sensor, others in _with_neighbours(values, neighbours, only):
        read, features = ~np.isnan(values[sensor]), np.column_stack([*shared, *values[others]])
        features = features[:, ~np.isnan(features[read]).all(0)]
        forest = HistGradientBoostingRegressor(max_iter=trees, early_stopping=False, random_state=0)
        filled[sensor, ~read] = forest.fit(features[read], values[sensor, read]).predict(features[~read])
    return filled


def _with_neighbours(
    values: Table, count: int, only: Sequence[int]
) -> Iterator[tuple[int, Int[np.ndarray, " k"]]]:
    """Each sensor that has both readings and gaps, with those that correlate best with it, if at all."""
    centre, scale = Scaling.of(values)
    missing, scores = np.isnan(values), np.nan_to_num((values - centre) / scale)
    for sensor in only or range(len(values)):
        if missing[sensor].any() and not missing[sensor].all():
            similarity = scores @ scores[sensor]
            similarity[sensor] = 0
            best = np.argsort(-similarity)[:count]
            yield sensor, best[similarity[best] > 0]
