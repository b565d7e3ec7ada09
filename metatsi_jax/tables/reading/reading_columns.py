"""Tells the columns that hold readings from those that describe a row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Int

from metatsi_jax.tables.reading import vocabulary
from metatsi_jax.tables.reading.numbers import loose_numbers, numeric_columns
from metatsi_jax.tables.reading.numeric_times import tells_time
from metatsi_jax.tables.reading.publishers import observed_columns
from metatsi_jax.tables.reading.source import listed
from metatsi_jax.tables.reading.vocabulary import is_named, named

_TELLING_ROWS = 24  # in fewer rows, readings may count up or stand still by chance
_MOST_QUALITY_CODES = 12
_LEAST_SERIAL_NUMBER = 100_000


def reading_columns(table: pd.DataFrame, times: pd.DatetimeIndex, leading: Sequence[str] = ()) -> list[str]:
    """Leaves out calendar fields, other times, counters of rows, identifiers and quality codes.

    `leading` are the columns that come before the time, where such things are usual.
    """
    known = [*named(table.columns, vocabulary.NOT_READINGS), *observed_columns(table)]
    names = table.columns.difference(known, sort=False)
    head = table[names].iloc[:_TELLING_ROWS]
    first = loose_numbers(pd.Series(head.to_numpy(object).ravel())).to_numpy().reshape(head.shape)
    steps = np.abs(np.diff(first, axis=0))
    is_orderly = (steps == 0).all(0) | (2 * (steps == 1).sum(0) > len(steps))
    readings = [
        name
        for name, orderly, is_time in zip(
            names, is_orderly, tells_time(first, times[: len(head)]), strict=True
        )
        if not is_time and not _describes_rows(table[name], orderly, name in leading)
    ]
    return readings or [name for name in names if name not in leading and table[name].notna().any()]


def _describes_rows(column: pd.Series, is_orderly: bool, is_leading: bool) -> bool:
    name = str(column.name)
    is_code = is_named(name, f"{vocabulary.ROW_NUMBER}|{vocabulary.SENSOR}") or name.startswith("#")
    is_quality = is_named(name, vocabulary.QUALITY)
    if is_named(name, vocabulary.UNNAMED) and column.isna().all():
        return True
    if not (is_orderly or is_leading or is_code or is_quality):
        return False
    numbers = loose_numbers(column).dropna()
    distinct, is_long = numbers.nunique(), len(numbers) >= _TELLING_ROWS
    if not distinct or (numbers % 1).any():
        return False
    if is_quality and distinct <= min(_MOST_QUALITY_CODES, len(numbers) / 4):
        return True
    if distinct == 1:  # Zero throughout is a gauge that saw nothing.
        is_label = (
            is_long and len(numbers) == len(column) and (is_leading or numbers.max() >= _LEAST_SERIAL_NUMBER)
        )
        return numbers.max() != 0 and (is_code or is_label)
    counts = max((order.diff().iloc[1:] == 1).mean() for order in (numbers, numbers.sort_values()))
    if is_named(name, vocabulary.ROW_NUMBER) or is_leading:
        may_skip = is_named(name, vocabulary.ROW_NUMBER) and len(numbers) > 10
        return (len(numbers) > 2 and counts >= 0.9) or (may_skip and distinct == len(numbers))
    return is_long and counts == 1


def value_columns(table: pd.DataFrame, times: pd.DatetimeIndex, keys: Int[np.ndarray, " rows"]) -> list[str]:
    """The one column of a long table that holds readings."""
    names = reading_columns(table[numeric_columns(table)], times) or reading_columns(table, times)
    if len(names) > 1:
        # What never changes for a sensor describes it, as a capacity does.
        names = [name for name in names if table[name].groupby(keys).nunique().max() > 1] or names
        names = named(names, vocabulary.VALUE) or names
    if len(names) != 1:
        raise ValueError(
            "each row has a time and a sensor, but it is unclear which column holds the reading: "
            f"{listed(names or table.columns, 20)}. Name one or several with value=."
        )
    return names
