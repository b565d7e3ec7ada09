"""The statistics that `aggregate` knows by name. Each takes many draws of one sensor at once."""

import functools
import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from metatsi_jax.aggregates.periods import Rows, firsts

STATISTIC_NAMES = (
    "total, mean, min, max, median, a percentile such as p98, highest_hour_30, highest_day_4, hours_over_200 "
    "or days_over_50. The last four take each hour's or day's mean, or end in _total or _max"
)
_PERCENTILE = re.compile(r"p(100|\d\d?(?:\.\d+)?)")
_HIGHEST = re.compile(r"highest_(hour|day)_([1-9]\d*)(?:_(mean|total|max))?")
_OVER = re.compile(r"(hour|day)s_over_(-?\d+(?:\.\d+)?)(?:_(mean|total|max))?")
_SYNONYMS = {"sum": "total", "minimum": "min", "maximum": "max", "median": "p50"}

How = str | Callable[[pd.Series], float]
Values = Float[np.ndarray, "draws rows"]
ByPeriod = Float[np.ndarray, "draws periods"]


class Statistic(NamedTuple):
    of_rows: Callable[[Values, Rows], ByPeriod]
    is_linear: bool = False  # then its expected value is that of the fills
    is_named: bool = True
    adds_up: bool = False  # it reads what each row adds to a total, not the row's value
    unit: str | None = None  # "hour" or "day", if it first combines the rows of each
    is_ambiguous: bool = False  # on rows shorter than the unit, people mean either their total or their mean

    @classmethod
    def of(cls, how: How) -> "Statistic":
        if callable(how):
            return cls(functools.partial(_each_period, functools.partial(_users, how)), is_named=False)
        name = _SYNONYMS.get(str(how).strip().lower(), str(how).strip().lower())
        if name in _REDUCTIONS:
            return cls(
                functools.partial(_by_period, name), name in ("total", "mean"), adds_up=name == "total"
            )
        if match := _PERCENTILE.fullmatch(name):
            return cls(functools.partial(_each_period, functools.partial(_quantile, float(match[1]) / 100)))
        if match := _HIGHEST.fullmatch(name) or _OVER.fullmatch(name):
            unit, number, reduction = match.groups()
            outer = _highest if match.re is _HIGHEST else _count_over
            of_rows = functools.partial(
                _by_unit, unit, reduction or "mean", functools.partial(outer, float(number))
            )
            return cls(
                of_rows,
                adds_up=reduction == "total",
                unit=unit,
                is_ambiguous=outer is _highest and not reduction,
            )
        raise ValueError(f"the statistic {how!r} is not one of {STATISTIC_NAMES}")

    def suits(self, kind: str) -> bool:
        """Directions have no order, and a category's codes have no sum."""
        return not self.is_named or not (
            kind == "direction" or (kind == "category" and (self.adds_up or self.is_linear))
        )


def _mean(values: Values, starts: Int[np.ndarray, " k"], rows: Rows) -> Float[np.ndarray, "draws k"]:
    return np.add.reduceat(values * rows.weight, starts, 1) / np.add.reduceat(rows.weight, starts)


_REDUCTIONS: dict[str, Callable[[Values, np.ndarray, Rows], np.ndarray]] = {
    "total": lambda values, starts, _: np.add.reduceat(values, starts, 1),
    "mean": _mean,
    "min": lambda values, starts, _: np.minimum.reduceat(values, starts, 1),
    "max": lambda values, starts, _: np.maximum.reduceat(values, starts, 1),
}


def _by_period(reduction: str, values: Values, rows: Rows) -> ByPeriod:
    return _REDUCTIONS[reduction](values, firsts(rows.period), rows)


def _by_unit(
    unit: str, reduction: str, outer: Callable[[Values, Rows], ByPeriod], values: Values, rows: Rows
) -> ByPeriod:
    starts = firsts(getattr(rows, unit))
    combined = values if len(starts) == values.shape[1] else _REDUCTIONS[reduction](values, starts, rows)
    return outer(combined, rows.take(starts))


def _count_over(limit: float, values: Values, rows: Rows) -> ByPeriod:
    return _by_period("total", (values > limit).astype(float), rows)


def _highest(rank: float, values: Values, rows: Rows) -> ByPeriod:
    def of_period(part: Values, *_: object) -> Float[np.ndarray, " draws"]:
        return np.sort(part)[:, -int(rank)] if rank <= part.shape[1] else np.full(len(part), np.nan)

    return _each_period(of_period, values, rows)


def _each_period(
    function: Callable[[Values, Rows, slice], np.ndarray], values: Values, rows: Rows
) -> ByPeriod:
    starts = firsts(rows.period)
    parts = map(slice, starts, [*starts[1:], None])
    return np.stack([function(values[:, part], rows, part) for part in parts], 1)


def _quantile(level: float, values: Values, rows: Rows, part: slice) -> Float[np.ndarray, " draws"]:
    if np.ptp(rows.weight[part]):
        return np.quantile(values, level, 1, weights=rows.weight[part], method="inverted_cdf")
    place, ordered = level * (values.shape[1] - 1), np.sort(values)  # several times as fast as np.quantile
    below, above = ordered[:, math.floor(place)], ordered[:, math.ceil(place)]
    return below + place % 1 * (above - below)


def _users(
    function: Callable[[pd.Series], float], values: Values, rows: Rows, part: slice
) -> Float[np.ndarray, " draws"]:
    times = rows.times[part]
    results = [function(pd.Series(draw, times)) for draw in values]
    if not pd.api.types.is_number(results[0]) and not pd.api.types.is_bool(results[0]):
        raise TypeError(f"the statistic's function must return one number, not {type(results[0]).__name__}")
    return np.array(results, float)
