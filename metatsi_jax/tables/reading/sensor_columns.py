"""Tells which columns name a row's sensor, which hold readings, and which do neither."""

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import vocabulary
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import NUMBER, numeric_columns
from metatsi_jax.tables.reading.sampling import mostly, text_columns
from metatsi_jax.tables.reading.source import listed
from metatsi_jax.tables.reading.stamps import CLOCK, STAMP
from metatsi_jax.tables.reading.time_columns import is_daily
from metatsi_jax.tables.reading.vocabulary import is_named, named
from metatsi_jax.tables.spreadsheet_text import unprotect

_MOST_CANDIDATES = 40


def sensor_columns(times: pd.DatetimeIndex, table: pd.DataFrame, hints: Hints) -> list[str]:
    """The columns that together name each row's sensor; none if the table is wide."""
    if hints.sensor:
        return vocabulary.find_columns(hints.sensor, list(table.columns), "sensor")
    if hints.format == "wide":
        return []
    table = table.drop(columns=vocabulary.find_columns(hints.value, list(table.columns), "value"))
    numeric = numeric_columns(table)
    others = {*numeric, *mostly(table, f"{STAMP}|true|false"), *named(table.columns, vocabulary.CALENDAR)}
    others |= {*named(table.columns, vocabulary.FLAG), *mostly(table, r"\d\d?:\d\d.*")}
    labels = [name for name in text_columns(table) if name not in others]
    coded = [name for name in named(table.columns, vocabulary.PART_OF_SENSOR) if name not in labels]
    codes = _codes(table, labels + coded)

    instants = pd.factorize(times)[0]
    if found := _separating(instants, codes, least_gain=1.05):
        return found
    if times.has_duplicates and len(numeric) + len(hints.value) > 1 and table.shape[1] <= _MOST_CANDIDATES:
        # Any other column of numbers must recur at most times, and not be an hour under an unknown name.
        dense = {
            n: c for n, c in _codes(table, numeric).items() if (c.max() + 1) * times.nunique() <= 2 * len(c)
        }
        found = _separating(instants, dense, least_gain=1.5)[:1]
        if found and not (is_daily(times) and pd.to_numeric(table[found[0]], errors="coerce").min() <= 1):
            return found
    if found := _by_name(table, codes, numeric, hints):
        return found
    if hints.format == "long":
        raise ValueError(f"the header has {listed(table.columns)}. Name the sensors' column with sensor=.")
    order = np.argsort(times, kind="stable")
    for name in labels:
        if name in codes and not is_daily(times) and np.mean(np.diff(codes[name][order]) != 0) > 0.6:
            raise ValueError(
                f"{name!r} changes from one time to the next, as if it named each row's sensor. Pass "
                f"sensor={name!r} if so, or else format='wide'."
            )
    return []


def _codes(table: pd.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
    """Numbers the labels of each column that is mostly filled and uses its labels more than once."""
    filled = [name for name in names if 2 * table[name].count() > len(table)][:_MOST_CANDIDATES]
    codes = {name: pd.factorize(table[name], use_na_sentinel=False)[0] for name in filled}
    return {name: code for name, code in codes.items() if code.max() < max(1, 0.7 * len(table))}


def _separating(groups: np.ndarray, codes: dict[str, np.ndarray], least_gain: float) -> list[str]:
    """Adds the column that best tells apart the rows of one time, for as long as one does."""
    chosen = []
    while codes and groups.max() + 1 < len(groups):
        split = {name: pd.factorize(groups * (code.max() + 1) + code)[0] for name, code in codes.items()}
        best = max(split, key=lambda name: (split[name].max(), -codes[name].max()))
        if split[best].max() + 1 < least_gain * (groups.max() + 1):
            break
        chosen.append(best)
        groups = split[best]
    return chosen


def _by_name(
    table: pd.DataFrame, codes: dict[str, np.ndarray], numeric: list[str], hints: Hints
) -> list[str]:
    """For sensors that never report at the same time, and for a file of one sensor."""
    has_one_value = (len(hints.value) or len(reading_columns(table[numeric]))) <= 1
    return [name for name in named(codes, vocabulary.SENSOR) if codes[name].any() or has_one_value][:1]


def sensor_names(table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Each row's sensor as a code, or -1 if it has none, and the names in order of appearance."""
    labels = table.groupby(list(table.columns), sort=False, dropna=False).ngroup().to_numpy()
    first_rows = table.iloc[np.unique(labels, return_index=True)[1]].astype(object)
    names = [
        " / ".join(_as_name(cell) for cell in row if pd.notna(cell)) or None
        for row in first_rows.itertuples(index=False)
    ]
    codes, distinct = pd.factorize(pd.Series(names, dtype="str"))
    return codes[labels], list(distinct)


def _as_name(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else unprotect(str(cell))


def reading_columns(table: pd.DataFrame, first_column: str | None = None) -> list[str]:
    """Leaves out calendar fields, codes, row numbers, empty unnamed columns and the writer's extras."""
    extras = {f"{name}_{extra}" for name in table.columns for extra in vocabulary.EXTRAS}
    clocks = set(mostly(table, CLOCK)) - set(mostly(table, NUMBER))
    return [
        name
        for name, column in table.items()
        if name not in extras
        and name not in clocks
        and not is_named(name, vocabulary.NOT_READINGS)
        and not (is_named(name, vocabulary.ROW_NUMBER) and _counts_rows(column))
        and not (name == first_column and column.notna().all() and _counts_rows(column))
    ]


def _counts_rows(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.dropna(), errors="coerce")
    return numbers.empty or (numbers.sort_values().diff() == 1).sum() >= max(2, 0.9 * (len(numbers) - 1))


def value_column(table: pd.DataFrame, sensors: np.ndarray, hints: Hints) -> str:
    """The one column of a long table that holds readings."""
    if len(hints.value) > 1:
        raise ValueError("value= takes one column where each row has its own sensor and time.")
    if hints.value:
        return vocabulary.find_columns(hints.value, list(table.columns), "value")[0]
    names = reading_columns(table[numeric_columns(table)]) or reading_columns(table)
    names = [name for name in names if name not in vocabulary.EXTRAS] or names
    if len(names) > 1:
        # What never changes for a sensor describes it, as a capacity does.
        names = [name for name in names if table[name].groupby(sensors).nunique().max() > 1] or names
        names = named(names, vocabulary.VALUE) or names
    if len(names) != 1:
        raise ValueError(
            "each row has a time and a sensor, but it is unclear which column holds the reading: "
            f"{listed(names or table.columns, 20)}. Choose one with value=."
        )
    return names[0]
