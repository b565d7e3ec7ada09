"""Sums by day or month, with an interval that is calibrated on sums.

Errors in one gap, and in one period, move together. So a total's variance is a mix of three sums over
its fills' spreads s: Σ s², Σ over gaps of (Σ s)², and (Σ s)². The back-test's own totals choose the mix
and the multiple of the resulting scale that holds the wanted share of them.
"""

import dataclasses
import itertools

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.evaluation.backtest import Evaluation, evaluate
from metatsi_jax.filling import arguments
from metatsi_jax.filling.api import Estimate, estimate
from metatsi_jax.filling.arguments import Bounds, Duration, Holidays
from metatsi_jax.filling.preparing import row_step, with_absent_rows
from metatsi_jax.filling.weights import ModelChoice
from metatsi_jax.tables.grid import clock_seconds

PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
_TELLING_SPACINGS = 20
_MIXES = np.array(
    [
        [(1 - by_gap) * (1 - by_period), by_gap * (1 - by_period), by_period]
        for by_gap, by_period in itertools.product(
            (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75), (0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.5, 0.8)
        )
    ]
)


@dataclasses.dataclass(frozen=True)
class Totals:
    """Frames with a row a period and a column a sensor. A period with a gap left empty has no total."""

    total: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    filled_share: pd.DataFrame  # of the period's values
    span_share: pd.DataFrame  # of the period, within the table's span: below 1 if it is partial


def totals(
    table: pd.DataFrame | pd.Series,
    period: str = "day",
    level: float = 0.9,
    *,
    model: ModelChoice = "city",
    max_gap: Duration = None,
    bounds: Bounds = None,
    holidays: Holidays = None,
    progress: bool = False,
) -> Totals:
    """Fills the table, absent rows included, and sums it by one of the `PERIODS` of its own clock."""
    frame = with_absent_rows(arguments.as_frame(table).sort_index(kind="stable"))
    check_summable(frame, period)
    options = {
        "model": model,
        "max_gap": max_gap,
        "bounds": bounds,
        "holidays": holidays,
        "progress": progress,
    }
    filled = estimate(frame, level, **options)  # type: ignore[arg-type]
    evaluation = evaluate(frame, level, **options) if filled.imputed.any(axis=None) else None  # type: ignore[arg-type]
    return summed(filled, evaluation, period)


def check_summable(frame: pd.DataFrame, period: str) -> None:
    if period not in PERIODS:
        raise ValueError(f"`period` is one of {', '.join(PERIODS)}, not {period!r}")
    step = row_step(frame)
    if step is None or np.diff(np.unique(clock_seconds(frame.index))).min() < step / 2:
        raise ValueError("totals need rows at regular steps; round the table's times to its cadence")
    nominal = pd.Period("2024-01-01", PERIODS[period])
    if step > ((nominal + 1).start_time - nominal.start_time).total_seconds():
        raise ValueError(f"the rows are more than one {period} apart; choose a longer `period`")
    for name, column in frame.items():
        spacings = np.diff(np.flatnonzero(column.notna()))
        commonest_stride = np.bincount(spacings)[2:].max(initial=0)
        if len(spacings) >= _TELLING_SPACINGS and commonest_stride > 0.9 * len(spacings):
            raise ValueError(
                f"the sensor {name!r} reports less often than the others, so its readings may already "
                "be sums; total the sensors of each cadence apart, with only="
            )


def summed(filled: Estimate[pd.DataFrame], evaluation: Evaluation | None, period: str) -> Totals:
    """The totals of a sorted table. Without enough back-tested totals, the fills' intervals are added up."""
    clock = filled.value.index.tz_localize(None)
    codes, periods = pd.factorize(clock.to_period(PERIODS[period]), sort=True)
    is_open = ~filled.value.index.isin(filled.findings.closed_times)
    calibration = None if evaluation is None else _calibrate(evaluation, codes)
    layers = np.empty((4, len(periods), filled.value.shape[1]))
    for place in range(filled.value.shape[1]):
        value, lower, upper, imputed = (
            part.iloc[:, place].to_numpy(float)
            for part in (filled.value, filled.lower, filled.upper, filled.imputed)
        )
        total, low, high, fills, share, count = (
            np.bincount(codes, np.where(is_open, part, 0))
            for part in (value, lower, upper, np.where(imputed, value, 0), imputed, is_open)
        )
        rows = np.flatnonzero(imputed)
        if calibration is not None and len(rows):
            mix, multiple = calibration
            spread = _spread((upper - lower)[rows], np.zeros_like(rows))
            reach = multiple * np.sqrt(mix @ _sums(spread, codes[rows], np.diff(rows) > 1, len(periods)))
            floor = total - fills if np.nanmin(lower) >= 0 else -np.inf
            low, high = np.maximum(total - reach, floor), total + reach
        layers[:, :, place] = np.where(count > 0, [total, low, high, share / np.maximum(count, 1)], np.nan)

    starts, ends = periods.start_time, (periods + 1).start_time
    first, last = clock.min(), clock.max() + filled.findings.cadence
    inside = (ends.where(ends < last, last) - starts.where(starts > first, first)) / (ends - starts)
    span = np.broadcast_to(np.asarray(inside)[:, None], layers.shape[1:])
    return Totals(
        *(pd.DataFrame(part, starts.rename(period), filled.value.columns) for part in (*layers, span))
    )


def _calibrate(
    evaluation: Evaluation, codes: Int[np.ndarray, " rows"]
) -> tuple[Float[np.ndarray, " 3"], float] | None:
    """The likeliest mix under Laplace errors, and the conformal quantile of the totals' scaled errors."""
    hidden = evaluation.hidden
    rows, sensors = hidden["row"].to_numpy(), hidden["sensor"].cat.codes.to_numpy()
    groups = hidden.groupby([hidden["round"], sensors, codes[rows]]).ngroup().to_numpy()
    spread = _spread((hidden["upper"] - hidden["lower"]).to_numpy(), sensors)
    sums = _sums(spread, groups, np.diff(rows) != 1, groups.max() + 1)
    misses = np.abs(np.bincount(groups, hidden["model"] - hidden["reading"]))
    misses, sums = misses[sums[0] > 0], sums[:, sums[0] > 0]
    rank = int(np.ceil((len(misses) + 1) * evaluation.level))
    if rank > len(misses):
        return None

    def surprise(mix: np.ndarray) -> float:
        scale = np.sqrt(mix @ sums)
        return np.log(scale).mean() + np.log(np.mean(misses / scale) + 1e-12)

    mix = min(_MIXES, key=surprise)
    return mix, float(np.sort(misses / np.sqrt(mix @ sums))[rank - 1])


def _spread(
    width: Float[np.ndarray, " fills"], sensors: Int[np.ndarray, " fills"]
) -> Float[np.ndarray, " fills"]:
    """An interval's width, kept above zero by a little of its sensor's usual one."""
    return width + 0.05 * pd.Series(width).groupby(sensors).transform("mean").to_numpy()


def _sums(
    spread: Float[np.ndarray, " fills"],
    groups: Int[np.ndarray, " fills"],
    new_gap: Bool[np.ndarray, " fills-1"],
    count: int,
) -> Float[np.ndarray, "3 count"]:
    """Each group's variance if errors were independent, shared within a gap, or all shared."""
    starts = np.flatnonzero(np.r_[True, new_gap | (np.diff(groups) != 0)])
    return np.stack(
        [
            np.bincount(groups, spread**2, count),
            np.bincount(groups[starts], np.add.reduceat(spread, starts) ** 2, count),
            np.bincount(groups, spread, count) ** 2,
        ]
    )
