"""The numbers behind the charts, which the page and the matplotlib plots both draw."""

import dataclasses
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from metatsi_jax.evaluation import Evaluation
from metatsi_jax.filling import Estimate
from metatsi_jax.report.gaps import Gaps

READING, FILL, QUIET, EMPTY = "#1f4e79", "#d95f02", "#e3e9f0", "#555555"
METHOD_COLOURS = {"model": FILL, "linear": "#999999", "daily_profile": "#7fa6c9"}
STEPS_AROUND = 170  # on each side of a time that a chart shows closely

_GAP_HOURS = {"up to 1 h": 1, "1 to 6 h": 6, "6 to 24 h": 24, "1 to 7 days": 168, "longer": np.inf}
_SAMPLED_CELLS = 2_000_000
_HISTOGRAM_BINS = 40
_HISTOGRAM_QUANTILES = [0.005, 0.995]


class GapMap(NamedTuple):
    """The shares of each sensor's cells in gaps, by equal bins of time. A bin with no rows has NaN."""

    start: pd.Timestamp  # the first bin's left edge, on the table's clock
    width: pd.Timedelta
    bins: Int[np.ndarray, " rows"]  # each row's bin
    filled: Float[np.ndarray, "n bins"]
    empty: Float[np.ndarray, "n bins"]


class Histograms(NamedTuple):
    edges: Float[np.ndarray, " bins+1"]
    percents: dict[str, Float[np.ndarray, " bins"]]  # of the "read" and the "filled" values, if there are any


def as_frames(filled: Estimate) -> Estimate[pd.DataFrame]:
    """The estimate of a Series as that of a table with one sensor."""
    series = {name: part for name, part in vars(filled).items() if isinstance(part, pd.Series)}
    return dataclasses.replace(filled, **{name: part.to_frame() for name, part in series.items()})


def row_spacing(clock: pd.DatetimeIndex, cadence: pd.Timedelta) -> pd.Timedelta:
    """The usual time between rows, or the readings' cadence if that is longer."""
    spacings = clock.unique().sort_values().diff()[1:]
    return max(cadence, spacings.to_series().quantile(0.25)) if len(spacings) else cadence


def gap_map(gaps: Gaps, most_bins: int) -> GapMap:
    clock = gaps.value.index.tz_localize(None)
    step = row_spacing(clock, gaps.findings.cadence)
    steps = np.floor((clock - clock.min()) / step + 0.5).to_numpy().astype(int)
    steps_per_bin = int(steps.max()) // most_bins + 1
    bins = steps // steps_per_bin
    rows = np.bincount(bins)
    counts = np.empty((2, gaps.value.shape[1], len(rows)))
    for place in range(gaps.value.shape[1]):
        own = gaps[place]
        counts[:, place] = [
            np.bincount(bins[own.rows], cells, len(rows)) for cells in (own.is_filled, ~own.is_filled)
        ]
    filled, empty = counts / np.where(rows, rows, np.nan)
    return GapMap(clock.min() - step / 2, step * steps_per_bin, bins, filled, empty)


def histograms(filled: Estimate[pd.DataFrame], sensor: Hashable = None) -> Histograms:
    """Readings and fills, of one sensor or all. Each sensor's readings weigh as much as its fills."""

    def sampled(frame: pd.DataFrame) -> np.ndarray:
        frame = frame if sensor is None else frame[[sensor]]
        rows = np.random.default_rng(0).permutation(len(frame))[: max(_SAMPLED_CELLS // frame.shape[1], 1)]
        return frame.iloc[rows].to_numpy(float, na_value=np.nan)

    values, is_fill = sampled(filled.value), sampled(filled.imputed) > 0
    readings = np.where(is_fill, np.nan, values) if filled.readings is None else sampled(filled.readings)
    is_read = ~np.isnan(readings)
    weights = is_read * (is_fill.sum(0) / np.maximum(is_read.sum(0), 1) if is_fill.any() else 1.0)
    samples = {
        "read": (readings[weights > 0], weights[weights > 0]),
        "filled": (values[is_fill], np.ones(is_fill.sum())),
    }
    shown, shown_weights = map(np.concatenate, zip(*samples.values(), strict=True))
    if not len(shown):
        return Histograms(np.zeros(1), {})
    low, high = np.quantile(shown, _HISTOGRAM_QUANTILES, weights=shown_weights, method="inverted_cdf")
    edges = np.linspace(low, max(high, low + (low == high)), _HISTOGRAM_BINS + 1)
    if (readings[is_read] % 1 == 0).all():  # counts need bins that hold equally many whole numbers
        step = np.ceil((edges[-1] - low) / _HISTOGRAM_BINS) or 1
        edges = np.floor(low) - 0.5 + step * np.arange((edges[-1] - low + 1.5) // step + 2)
    percents = {
        kind: 100 * np.histogram(sample, edges, weights=weight)[0] / weight.sum()
        for kind, (sample, weight) in samples.items()
        if len(sample)
    }
    return Histograms(edges, percents)


def errors_by_gap(evaluation: Evaluation) -> tuple[pd.DataFrame, pd.Series]:
    """Each method's mean error by the length of the gap, and the hidden readings behind each length."""
    hours = evaluation.hidden["gap"] / pd.Timedelta(hours=1)
    scores = evaluation.scores(pd.cut(hours, [-np.inf, *_GAP_HOURS.values()], labels=list(_GAP_HOURS)))
    errors = pd.DataFrame({method: scores.xs(method, level="method")["mae"] for method in METHOD_COLOURS})
    return errors, scores.xs("model", level="method")["hidden"]


def example_gap(evaluation: Evaluation) -> pd.DataFrame:
    """The hidden readings of one of the back-test's longest gaps: the one of middling error."""
    hidden = evaluation.hidden
    breaks = (hidden["row"].diff() != 1) | (hidden["sensor"] != hidden["sensor"].shift())
    gaps = (hidden["model"] - hidden["reading"]).abs().groupby(breaks.cumsum())
    long = gaps.mean()[gaps.size() >= 0.8 * gaps.size().max()].sort_values()
    gap = hidden[breaks.cumsum() == long.index[len(long) // 2]]
    return gap.set_index("time").tz_localize(None).iloc[: 2 * STEPS_AROUND]
