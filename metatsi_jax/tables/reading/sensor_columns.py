"""Tells which columns name a row's sensor, which hold readings, and which do neither."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import vocabulary
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import numeric_columns
from metatsi_jax.tables.reading.sampling import mostly, text_columns
from metatsi_jax.tables.reading.source import Findings, listed
from metatsi_jax.tables.reading.stamps import STAMP
from metatsi_jax.tables.reading.time_columns import is_daily
from metatsi_jax.tables.reading.vocabulary import is_named, named

_MOST_CANDIDATES = 40


def sensor_columns(
    times: pd.DatetimeIndex, table: pd.DataFrame, hints: Hints, slots: Sequence[str] = ()
) -> list[str]:
    """The columns that together name each row's sensor; none if the table is wide.

    `slots` are the columns, if any, that hold a day's readings.
    """
    if hints.sensor:
        return vocabulary.find_columns(hints.sensor, list(table.columns), "sensor")
    if hints.format == "wide":
        return []
    values = list(slots) or vocabulary.find_columns(hints.value, list(table.columns), "value")
    table = table.drop(columns=values)
    numeric = numeric_columns(table)
    not_labels = {*numeric, *named(table.columns, f"{vocabulary.CALENDAR}|{vocabulary.FLAG}")}
    labels = [name for name in text_columns(table) if name not in not_labels]
    not_labels = set(mostly(table[labels], rf"{STAMP}|true|false|\d\d?:\d\d.*"))
    labels = [name for name in labels if name not in not_labels]
    coded = [name for name in named(table.columns, vocabulary.PART_OF_SENSOR) if name not in labels]
    codes = _codes(table, labels + coded)

    instants = pd.factorize(times)[0]
    if found := _separating(instants, codes, least_gain=1.05):
        return found
    if times.has_duplicates and len(numeric) + len(values) > 1 and table.shape[1] <= _MOST_CANDIDATES:
        # Any other column of numbers must recur at most times, and not be an hour under an unknown name.
        dense = {
            n: c for n, c in _codes(table, numeric).items() if (c.max() + 1) * times.nunique() <= 2 * len(c)
        }
        found = _separating(instants, dense, least_gain=1.5)[:1]
        if found and not (is_daily(times) and pd.to_numeric(table[found[0]], errors="coerce").min() <= 1):
            return found
    if found := _by_name(times, table, codes, numeric, 1 if slots else len(values)):
        return found
    if hints.format == "long":
        raise ValueError(f"the header has {listed(table.columns)}. Name the sensors' column with sensor=.")
    if (numeric or values) and not is_daily(times):
        _refuse_taking_turns(times, table, labels, numeric)
    return []


def _is_irregular(times: pd.DatetimeIndex) -> bool:
    steps = np.diff(times.sort_values().asi8)
    return bool(np.unique(steps, return_counts=True)[1].max(initial=0) < len(steps) / 2)


def _refuse_taking_turns(
    times: pd.DatetimeIndex, table: pd.DataFrame, labels: list[str], numeric: list[str]
) -> None:
    """Sensors that report in turn under an unknown heading would pass for one wide table."""
    is_irregular, is_narrow = _is_irregular(times), len(numeric) <= 3
    suspects = (labels if is_irregular or is_narrow else []) + (numeric if is_irregular and is_narrow else [])
    order = np.argsort(times, kind="stable")
    for name, codes in _codes(table, suspects).items():
        changes = np.count_nonzero(np.diff(codes[order])) / len(codes)
        if changes > 0.6 if name in labels else changes > 0.95 and codes.max() < len(codes) / 10:
            raise ValueError(
                f"{name!r} changes from one time to the next, as if it named each row's sensor. Pass "
                f"sensor={name!r} if so, or else format='wide'."
            )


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
    times: pd.DatetimeIndex,
    table: pd.DataFrame,
    codes: dict[str, np.ndarray],
    numeric: list[str],
    known_values: int,
) -> list[str]:
    """For sensors that never report at the same time, and for a file of one sensor."""
    for name in named(codes, vocabulary.SENSOR):
        if not codes[name].any():
            if (known_values or len(set(reading_columns(table[numeric])) - {name})) == 1:
                return [name]
        elif name not in numeric or is_named(name, vocabulary.SENSOR_CODE):
            return [name]
        elif _is_irregular(times):
            return [name]  # At regular times, numbers under "Station" are the station's readings.
    return []


def sensor_names(table: pd.DataFrame, findings: Findings) -> tuple[np.ndarray, list[str]]:
    """Each row's sensor as a code, or -1 if it has none, and the names in order of appearance."""
    labels = table.groupby(list(table.columns), sort=False, dropna=False).ngroup().to_numpy()
    first_rows = table.iloc[np.unique(labels, return_index=True)[1]].astype(object)
    rows = first_rows.itertuples(index=False)
    written = pd.Series(
        [" / ".join(map(_as_name, filter(pd.notna, row))) or None for row in rows], dtype="str"
    )
    # Spellings that differ only in spaces or in how a letter is encoded are one name.
    spellings = written.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    names = written[spellings.notna() & ~spellings.duplicated()]
    if (alike := names.str.casefold().str.rstrip(".").duplicated(keep=False)).any():
        findings.notes.append(
            f"Names that look alike were kept as different sensors: {listed(names[alike])}."
        )
    return pd.factorize(spellings)[0][labels], list(names)


def _as_name(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def reading_columns(table: pd.DataFrame, first_column: str | None = None) -> list[str]:
    """Leaves out calendar fields, codes, row numbers, empty unnamed columns and the writer's extras."""
    extras = _extras(list(table.columns))

    def describes_rows(name: str) -> bool:
        if name in extras or is_named(name, vocabulary.NOT_READINGS):
            return True
        if is_named(name, vocabulary.SENSOR) and table[name].nunique() == 1 and table.shape[1] > 1:
            return True
        if is_named(name, vocabulary.UNNAMED) and table[name].isna().all():
            return True
        says_so = is_named(name, vocabulary.ROW_NUMBER)
        return (says_so or name == first_column) and _counts_rows(table[name], may_skip=says_so)

    return [name for name in table.columns if not describes_rows(name)]


def _extras(names: list[str]) -> set[str]:
    """The flags and bounds that the writer puts beside every sensor."""
    flag, *bounds = vocabulary.EXTRAS
    for endings in ([flag, *bounds], bounds, [flag]):
        extras = {f"{name}_{ending}" for name in names[:: 1 + len(endings)] for ending in endings}
        if extras <= set(names) and len(extras) * (1 + len(endings)) == len(names) * len(endings):
            return extras
    return set()


def _counts_rows(column: pd.Series, may_skip: bool) -> bool:
    steps = pd.to_numeric(column, errors="coerce").sort_values().diff().iloc[1:]
    if len(steps) >= 2 and (steps == 1).mean() >= 0.9:
        return True
    return may_skip and len(steps) >= 10 and bool((steps % 1 == 0).all() and steps.all())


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
