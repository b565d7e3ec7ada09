"""`impute` for the models that give one value per cell. Their quantiles are those of their own errors."""

from collections.abc import Callable, Iterator

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.gaps import Mask
from metatsi_jax.tables.scaling import Scaling

Table = Float[np.ndarray, "n t"]

_HIDDEN_SHARE = 0.2
# With no error to measure, the band is this many of a sensor's deviations either way.
_UNMEASURED_BAND = 3.0


def impute_points(
    name: str, fill: Callable[[City], Table], task: Task, request: Request, advance: Progress
) -> Iterator[GroupResult]:
    """Runs `fill` on each group of sensors. It takes and returns values in the table's own units."""
    if request.statistic != "mean":
        raise ValueError(f"{name} predicts the mean only; the city model also has the median")
    for group in task.groups:
        sensors = np.sort(np.concatenate(group))
        city, members = task.city.crop(sensors, 0, task.city.days), np.isin(sensors, group.members)
        layers = fill(city)[None]
        if request.quantiles:
            layers = np.concatenate([layers, layers + error_band(fill, city, task.active, request.quantiles)])
        yield GroupResult(sensors[members], layers[:, members])
        advance(len(group.members))


def error_band(
    fill: Callable[[City], Table], city: City, active: Bool[np.ndarray, " t"], quantiles: tuple[float, ...]
) -> Float[np.ndarray, "quantiles n 1"]:
    """The quantiles of truth minus fill in mock gaps, pooled in units of each sensor's deviation."""
    missing, scale = np.isnan(city.values), Scaling.of(city.values).scale
    gaps = missing & active & ~missing.all(1, keepdims=True)
    hidden = _mock_gaps(missing, _run_lengths(gaps))
    misses = (city.values - fill(city.with_values(np.where(hidden, np.nan, city.values)))) / scale
    scored = hidden & np.isfinite(misses)
    if scored.any():
        # Mock gaps run into real ones and so are longer. Each octave of length gets its real share back.
        real, mock = _octaves(gaps), _octaves(gaps | hidden)[scored[gaps | hidden]]
        weights = (np.bincount(real, minlength=mock.max() + 1)[mock] + 1) / np.bincount(mock)[mock]
        ends = np.quantile(misses[scored], quantiles, weights=weights, method="inverted_cdf")
    else:
        ends = np.quantile([-_UNMEASURED_BAND, _UNMEASURED_BAND], quantiles)
    # A band always holds the fill, however biased that is.
    ends = np.where(np.array(quantiles) < 0.5, np.minimum(ends, 0), np.maximum(ends, 0))
    return ends[:, None, None] * scale


def _run_lengths(mask: Mask) -> Int[np.ndarray, " runs"]:
    edges = np.flatnonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return edges[1::2] - edges[::2]


def _octaves(mask: Mask) -> Int[np.ndarray, " cells"]:
    """For each True cell, log2 of the length of its run, rounded down."""
    lengths = _run_lengths(mask)
    return np.repeat(np.log2(lengths).astype(int), lengths)


def _mock_gaps(missing: Mask, lengths: Int[np.ndarray, " runs"]) -> Mask:
    """About a fifth of the readings, in stretches of these lengths. No sensor loses them all."""
    lengths = np.minimum(np.append(lengths, 1), missing.shape[1] // 3 + 1)
    rng, count = np.random.default_rng(0), int(_HIDDEN_SHARE * missing.size / lengths.mean()) + 1
    starts, reach = rng.integers(missing.size, size=count), np.zeros(missing.size, int)
    reach[starts] = starts + rng.choice(lengths, count)
    hidden = (np.maximum.accumulate(reach) > np.arange(missing.size)).reshape(missing.shape) & ~missing
    return hidden & ~(hidden | missing).all(1, keepdims=True)
