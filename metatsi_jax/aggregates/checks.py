"""Refuses statistics that a table cannot give, before any work is done."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metatsi_jax.aggregates.periods import firsts, nominal_hours
from metatsi_jax.aggregates.statistics import How, Statistic
from metatsi_jax.filling import ModelSpace, row_hours
from metatsi_jax.filling.options import Kinds
from metatsi_jax.filling.preparing import row_step

_TELLING_SPACINGS = 20
_SLOWER_SHARE = 0.9
_LEEWAY = 1.05  # a day can have 25 hours


def check_aggregates(frame: pd.DataFrame, hows: Sequence[How], period: str, kinds: Kinds = None) -> None:
    """Raises a ValueError if the table cannot give these statistics by this period.

    Args:
        frame: The table, in order of time and with its absent rows.
        hows: The statistics, each as `aggregate` takes it.
        period: The period, as `aggregate` takes it.
        kinds: The option of that name.
    """
    statistics, longest = [Statistic.of(how) for how in hows], nominal_hours(period)
    if frame.empty or row_step(frame) is None:
        raise ValueError(
            "totals and aggregates need rows at regular steps; round the table's times to its cadence"
        )
    hours = row_hours(frame.index)
    if hours.max() > _LEEWAY * longest:
        raise ValueError(f"the rows are more than one {period} apart; choose a longer `period`")
    for how, statistic in zip(hows, statistics, strict=True):
        if statistic.unit is None:
            continue
        unit = nominal_hours(statistic.unit)
        if unit > longest:
            raise ValueError(f"{how} needs a `period` of at least one {statistic.unit}")
        if hours.max() > _LEEWAY * unit:
            raise ValueError(f"{how} needs rows that are at most one {statistic.unit} apart")
        if statistic.is_ambiguous and hours.min() < unit / _LEEWAY:
            raise ValueError(
                f"each {statistic.unit} has several rows: ask for {how}_total to add them up, as for counts, "
                f"or {how}_mean to average them, as for concentrations"
            )
    if any(statistic.adds_up for statistic in statistics):
        _refuse_slower_sensors(frame, kinds)


def _refuse_slower_sensors(frame: pd.DataFrame, kinds: Kinds) -> None:
    for name, column in frame.items():
        if _is_slower(column) and name not in ModelSpace.of(column.to_frame(), _kind_of(name, kinds)).kinds:
            raise ValueError(
                f"the sensor {name!r} reports less often than the others, at least for a time, so its "
                "readings may already be sums; total the sensors of each cadence apart, with only="
            )


def _is_slower(column: pd.Series) -> bool:
    """Whether its readings lie the same several rows apart, nearly always or for a long stretch."""
    spacings = np.diff(np.flatnonzero(column.notna()))
    starts = firsts(spacings)
    longest = np.diff(starts, append=len(spacings))[spacings[starts] > 1].max(initial=0)
    commonest = np.bincount(spacings)[2:].max(initial=0)
    return max(longest, commonest * (commonest > _SLOWER_SHARE * len(spacings))) >= _TELLING_SPACINGS


def _kind_of(name: object, kinds: Kinds) -> str | None:
    return kinds if kinds is None or isinstance(kinds, str) else kinds.get(name)
