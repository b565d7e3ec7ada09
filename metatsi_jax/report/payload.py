"""The data that the page's script draws.

Times are milliseconds on the table's own clock. Long arrays are packed as compressed text, and each sensor's
are packed apart, so that the page unpacks only the one in view.
"""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from metatsi_jax.aggregates import Aggregate, Totals
from metatsi_jax.evaluation import Evaluation
from metatsi_jax.filling import Estimate
from metatsi_jax.report import views
from metatsi_jax.report.gaps import Gaps, SensorGaps
from metatsi_jax.report.summary import METHOD_NAMES

# These limits are for all the sensors together, and keep a page small enough to send.
MOST_POINTS = 2_500_000  # beyond this, rows are averaged
MOST_MEANS = 1_000_000  # fewer, since a mean can hold a reading, a fill and an interval
MOST_GAPS = 200_000  # beyond this, only each sensor's longest are listed
MOST_FIGURES = 200_000  # beyond this, an aggregate has only its first periods

_MOST_POINTS_OF_ONE_SENSOR = 550_000  # a year of minutes
_MAP_BINS = 730
_MAP_SHADES = 200
_FILL_DIGITS = 3  # of a sensor's usual change from one row to the next
_MILLISECOND = pd.Timedelta(milliseconds=1)
_PERIOD_FORMATS = {"year": "%Y", "month": "%Y-%m", "hour": "%Y-%m-%d %H:%M"}


class Axis:
    """A table's rows in the order of the clock, in runs of equally many if there are more than `most`."""

    def __init__(self, times: pd.DatetimeIndex, cadence: pd.Timedelta, most: int) -> None:
        self.clock, self.rows = _milliseconds(times), -(-len(times) // most)
        self.order, self.starts = np.argsort(self.clock, kind="stable"), np.arange(0, len(times), self.rows)
        self.step = views.row_spacing(times.tz_localize(None), cadence) / _MILLISECOND

    def described(self) -> dict[str, Any]:
        ends = [each.reduceat(self.clock[self.order], self.starts) for each in (np.minimum, np.maximum)]
        return {"ends": _packed(ends), "rows": self.rows, "step": self.step * self.rows}

    def means(self, layers: Float[np.ndarray, "... rows"]) -> Float[np.ndarray, "... points"]:
        """Each run's mean of the values that it has, or NaN."""
        layers = layers[..., self.order]
        total, count = (
            np.add.reduceat(each, self.starts, -1) for each in (np.nan_to_num(layers), ~np.isnan(layers))
        )
        return total / np.where(count, count, np.nan)


def series(filled: Estimate[pd.DataFrame], gaps: Gaps) -> dict[str, Any]:
    """Each sensor's readings, fills and gaps. Readings have their own times, which `at=` sets apart."""
    sensors, times = filled.value.shape[1], filled.value.index
    cells = sensors * max(len(times), len(gaps.reading_times))
    points = MOST_POINTS if cells <= MOST_POINTS else MOST_MEANS
    most = int(np.clip(points // sensors, 1, _MOST_POINTS_OF_ONE_SENSOR))
    taken = gaps.reading_times.tz_convert(times.tz) if times.tz else gaps.reading_times
    reading_axis, fill_axis = (Axis(each, filled.findings.cadence, most) for each in (taken, times))

    def of_sensor(place: int) -> dict[str, Any]:
        parts = filled.value, filled.lower, filled.upper
        layers = np.array([part.iloc[:, place].to_numpy(float, na_value=np.nan) for part in parts])
        decimals, own = _decimals(layers[0]), gaps[place]
        readings = reading_axis.means(gaps.readings(place))
        fills = fill_axis.means(np.where(gaps.is_fill[:, place], layers, np.nan))
        return {
            "readings": _packed(readings.round(decimals) if reading_axis.rows > 1 else readings),
            "fills": _packed(fills.round(decimals)),
            "gaps": _longest_gaps(own, fill_axis.clock, max(MOST_GAPS // sensors, 10)),
            "gapCount": len(own.first),
        }

    return {
        "readingAxis": reading_axis.described(),
        "fillAxis": fill_axis.described(),
        "sensors": [of_sensor(place) for place in range(sensors)],
    }


def gap_map(gaps: Gaps) -> dict[str, Any]:
    shares = views.gap_map(gaps, _MAP_BINS)
    clock = pd.Series(_milliseconds(gaps.value.index)).groupby(shares.bins)
    ends = clock.agg(["min", "max"]).reindex(range(shares.filled.shape[1]))
    # Rounding up keeps the smallest gap.
    shades = np.ceil(_MAP_SHADES * np.nan_to_num([shares.filled, shares.empty]))
    return {
        "start": shares.start.timestamp() * 1000,
        "width": shares.width / _MILLISECOND,
        "ends": _packed(ends.to_numpy().T),
        "shades": _packed(shades, "u1"),
        "fullShade": _MAP_SHADES,
    }


def histograms(filled: Estimate[pd.DataFrame]) -> dict[str, Any]:
    edges, percents = views.histograms(filled)
    return {"edges": edges.tolist(), "percents": {kind: each.tolist() for kind, each in percents.items()}}


def backtest(evaluation: Evaluation) -> dict[str, Any]:
    (errors, counts), gap = views.errors_by_gap(evaluation), views.example_gap(evaluation)
    methods = [
        {"name": METHOD_NAMES[method], "colour": colour, "errors": errors[method].tolist()}
        for method, colour in views.METHOD_COLOURS.items()
    ]
    example = {name: gap[name].tolist() for name in ("reading", "model", "linear", "lower", "upper")}
    return {
        "lengths": [{"name": name, "hidden": count} for name, count in counts.items()],
        "methods": methods,
        "example": example
        | {"sensor": str(gap["sensor"].iloc[0]), "times": _milliseconds(gap.index).tolist()},
    }


def figures(aggregates: Mapping[str, Aggregate | Totals]) -> list[dict[str, Any]]:
    """Each aggregate's periods, and its value, ends, filled share and span share by sensor and period."""
    described = []
    for each in aggregates.values():
        value = each.total if isinstance(each, Totals) else each.value
        periods = value.index[: max(MOST_FIGURES // value.shape[1], 1)]
        parts = value, each.lower, each.upper, each.filled_share, each.span_share
        described.append(
            {
                "periods": list(periods.strftime(_PERIOD_FORMATS.get(periods.name, "%Y-%m-%d"))),
                "periodCount": len(value),
                "numbers": _packed([part.iloc[: len(periods)].to_numpy(float).T for part in parts]),
            }
        )
    return described


def _longest_gaps(gaps: SensorGaps, clock: Float[np.ndarray, " rows"], most: int) -> str:
    longest = np.argsort(-gaps.seconds, kind="stable")[:most]
    return _packed(np.array([clock[gaps.first], clock[gaps.last], gaps.seconds, gaps.filled])[:, longest])


def _decimals(values: Float[np.ndarray, " rows"]) -> int:
    """How many decimals of a fill are worth keeping."""
    known = values[~np.isnan(values)]
    change = np.abs(np.diff(known)).sum() / max(len(known), 1) or np.abs(known).max(initial=0) or 1
    return int(np.clip(_FILL_DIGITS - 1 - np.floor(np.log10(change)), 0, 300))


def _milliseconds(times: pd.DatetimeIndex) -> Float[np.ndarray, " rows"]:
    return times.tz_localize(None).as_unit("ms").asi8.astype(float)


def _packed(array: Any, dtype: str = "<f8") -> str:
    return base64.b64encode(zlib.compress(np.asarray(array, dtype).tobytes(), 4)).decode()
