"""`aggregate` and `totals`: statistics by period, with intervals from draws."""

import dataclasses
from collections.abc import Sequence
from typing import Self, TypeVar, Unpack

import numpy as np
import pandas as pd
from jaxtyping import Float

from metatsi_jax.aggregates.by_period import Series, closed_rows
from metatsi_jax.aggregates.calibration import calibrated_levels
from metatsi_jax.aggregates.checks import check_aggregates
from metatsi_jax.aggregates.periods import Rows, span_shares
from metatsi_jax.aggregates.sampler import Sampler, SensorDraws
from metatsi_jax.aggregates.statistics import How, Statistic
from metatsi_jax.filling import Filling, FillOptions, arguments, takes_fill_options, with_absent_rows
from metatsi_jax.filling.rows import readings_at
from metatsi_jax.models.interface import Request

_How = TypeVar("_How", bound=How)

_DRAWS_OUTSIDE = (4, 10, 40)  # the draws outside an interval: the fewest, for a user's function, and the most
_DRAWN_CELLS = 200_000_000


@dataclasses.dataclass(frozen=True)
class Aggregate:
    """A statistic, in frames with one row per period and one column per sensor.

    Attributes:
        value: The statistic's expected value. It is NaN if a gap in the period stayed empty.
        lower: The lower end of its interval.
        upper: The upper end.
        filled_share: The share of the period's values that are fills.
        span_share: The share of the period that lies within the table: below 1 if it is partial.
    """

    value: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    filled_share: pd.DataFrame
    span_share: pd.DataFrame


@dataclasses.dataclass(frozen=True)
class Totals:
    """As `Aggregate`, with the sums in `total`."""

    total: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    filled_share: pd.DataFrame
    span_share: pd.DataFrame

    @classmethod
    def of(cls, sums: Aggregate) -> Self:
        return cls(*vars(sums).values())


@takes_fill_options
def totals(
    table: pd.DataFrame | pd.Series,
    period: str = "day",
    level: float = 0.9,
    *,
    seed: int = 0,
    **options: Unpack[FillOptions],
) -> Totals:
    """Fills a table, absent rows included, and sums it by period. This is `aggregate` with "total".

    A register's total is what was used, and a rate's is its integral.

    Args:
        table: A DataFrame with one column per sensor, or a Series, with rows at regular steps.
        period: "hour", "day", "week" (from Monday), "month" or "year", on the table's own clock.
        level: The probability, from 0.5 to 0.99, that an interval holds the true total.
        seed: Chooses the back-test and the draws behind the intervals.
    """
    return Totals.of(aggregate(table, "total", period, level, seed=seed, **options))


@takes_fill_options
def aggregate(
    table: pd.DataFrame | pd.Series,
    how: How,
    period: str = "day",
    level: float = 0.9,
    *,
    seed: int = 0,
    **options: Unpack[FillOptions],
) -> Aggregate:
    """Any statistic of each sensor by period, as the complete table would give it, with an interval.

    The statistic is taken from many draws of the gaps, absent rows included. So peaks are not flattened as
    they are in a filled table.

    Args:
        table: A DataFrame with one column per sensor, or a Series, with rows at regular steps.
        how: "total", "mean", "min", "max", "median", a percentile such as "p98", "highest_hour_30",
            "highest_day_4", "hours_over_200" or "days_over_50". The last four take each hour's or day's
            mean, or end in "_total" or "_max". Or a function from one period's Series to a number.
        period: "hour", "day", "week" (from Monday), "month" or "year", on the table's own clock.
        level: The probability, from 0.5 to 0.99, that an interval holds the true value.
        seed: Chooses the back-test and the draws.
    """
    return aggregate_many(table, [how], period, level, seed=seed, **options)[how]


@takes_fill_options
def aggregate_many(
    table: pd.DataFrame | pd.Series,
    hows: Sequence[_How],
    period: str = "day",
    level: float = 0.9,
    *,
    seed: int = 0,
    fills: pd.DataFrame | None = None,
    **options: Unpack[FillOptions],
) -> dict[_How, Aggregate]:
    """As `aggregate`, for several statistics from the same draws.

    Args:
        table: A DataFrame with one column per sensor, or a Series, with rows at regular steps.
        hows: The statistics, each as `aggregate` takes it.
        period: "hour", "day", "week" (from Monday), "month" or "year", on the table's own clock.
        level: The probability, from 0.5 to 0.99, that an interval holds the true value.
        seed: Chooses the back-test and the draws.
        fills: Fills of the table's gaps that were published earlier, with NaN elsewhere. Totals and means
            add them up in place of new ones. They inform no interval.
    """
    Request.of(options["statistic"], level)
    frame = with_absent_rows(arguments.as_frame(table).sort_index(kind="stable"))
    check_aggregates(frame, hows, period, options["kinds"])
    statistics, rows = [Statistic.of(how) for how in hows], Rows.of(frame.index, period)
    published = None if fills is None else _aligned(fills, frame)
    sampler, spans = Sampler(frame, seed, options), span_shares(rows, period)
    count = _draw_count(level, int(sampler.job.wanted.sum()), statistics)
    levels = calibrated_levels(
        sampler, rows, statistics, level, min(count, round(_DRAWS_OUTSIDE[1] / (1 - level)))
    )

    layers = np.empty((len(hows), 4, len(spans), frame.shape[1]))
    for each in sampler.sensors():
        if published is not None:
            kept = sampler.job.wanted[each.sensor] & ~np.isnan(published[:, each.sensor])
            each.expected[kept] = published[kept, each.sensor]
        layers[..., each.sensor] = _of_sensor(
            sampler.job, each, rows, statistics, levels, count, options["statistic"]
        )
    span = np.broadcast_to(spans.to_numpy()[:, None], layers.shape[2:])
    return {
        how: Aggregate(*(pd.DataFrame(part, spans.index, frame.columns) for part in (*parts, span)))
        for how, parts in zip(hows, layers, strict=True)
    }


def _of_sensor(
    job: Filling,
    draws: SensorDraws,
    rows: Rows,
    statistics: Sequence[Statistic],
    levels: Float[np.ndarray, "statistics classes"],
    count: int,
    centre: str,
) -> Float[np.ndarray, "statistics 4 periods"]:
    """The value (the `centre` of the draws: their "mean" or "median"), the interval and the filled share."""
    series = Series.of(job, draws.sensor, rows)
    filled = series.resting_on(job.wanted[draws.sensor])
    empty = series.resting_on(np.isnan(draws.expected) & ~closed_rows(job, draws.sensor))
    complete = series.periods(series.counted) & ~series.periods(empty)
    uncertain = complete & series.periods(filled)

    layers = np.full((len(statistics), 4, len(complete)), np.nan)
    layers[:, :3, complete] = series.measured(statistics, draws.expected[None], complete)
    layers[:, 3] = pd.Series(filled, dtype=float).where(series.counted).groupby(rows.period).mean()
    if not uncertain.any():
        return layers
    classes = series.depths(draws.gaps)[uncertain].clip(0)
    drawn = series.sampled(statistics, draws.draw, count, uncertain)
    for layer, statistic, samples, spans in zip(layers, statistics, drawn, levels[:, classes], strict=True):
        value = (
            layer[0, uncertain]
            if statistic.is_linear and centre == "mean"
            else getattr(np, centre)(samples, 0)
        )
        lower, upper = _ends(samples, spans)
        layer[:3, uncertain] = value, np.minimum(lower, value), np.maximum(upper, value)
    return layers


def _ends(samples: Float[np.ndarray, "draws k"], spans: Float[np.ndarray, " k"]) -> Float[np.ndarray, "2 k"]:
    """The draws between which one more would fall with these chances."""
    outside = np.round((1 - spans) / 2 * (len(samples) + 1)).astype(int).clip(1)
    return np.take_along_axis(np.sort(samples, 0), np.stack([outside - 1, -outside]), 0)


def _draw_count(level: float, cells: int, statistics: Sequence[Statistic]) -> int:
    fewest, for_a_function, most = (round(outside / (1 - level)) for outside in _DRAWS_OUTSIDE)
    most = most if all(each.is_named for each in statistics) else for_a_function
    return int(np.clip(_DRAWN_CELLS // max(cells, 1), fewest, most))


def _aligned(fills: pd.DataFrame, frame: pd.DataFrame) -> Float[np.ndarray, "rows n"]:
    if not fills.columns.equals(frame.columns):
        raise ValueError("`fills` needs the table's own columns")
    return readings_at(fills.index, arguments.readings(fills), frame.index)
