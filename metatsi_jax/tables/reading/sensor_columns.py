"""Finds the columns that name each row's sensor: they tell the rows apart, and stay true over time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import vocabulary
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import numeric_columns
from metatsi_jax.tables.reading.reading_columns import reading_columns
from metatsi_jax.tables.reading.sampling import mostly, text_columns
from metatsi_jax.tables.reading.source import Findings, listed
from metatsi_jax.tables.reading.stamps import STAMP
from metatsi_jax.tables.reading.time_columns import is_daily, is_regular
from metatsi_jax.tables.reading.vocabulary import is_named, named
from metatsi_jax.tables.spreadsheet_text import unprotect

_MOST_CANDIDATES = 40
# Times, truths and amounts of money name no sensor.
_NO_NAME = rf"{STAMP}|true|false|\d\d?:\d\d.*|-?\p{{Sc}} ?-?[\d.,]+|-?[\d.,]+ ?\p{{Sc}}"

Codes = dict[str, np.ndarray]  # by column, a number for each row's label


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
    others = table.drop(columns=values)
    numeric = numeric_columns(others)
    not_labels = {*numeric, *named(others.columns, f"{vocabulary.CALENDAR}|{vocabulary.FLAG}")}
    labels = [name for name in text_columns(others) if name not in not_labels]
    not_labels = set(mostly(table[labels], _NO_NAME))
    labels = [name for name in labels if name not in not_labels]
    coded = [name for name in named(others.columns, vocabulary.PART_OF_SENSOR) if name not in labels]
    instants = pd.factorize(times)[0]
    codes = _codes(table, labels + coded, must_recur=instants.any())

    if found := _separating(instants, codes, least_gain=1.05):
        if not _are_remarks(found, instants, table, values or numeric):
            return sorted(found, key=list(table.columns).index)
        labels = []
    elif times.has_duplicates and len(numeric) + len(values) > 1 and others.shape[1] <= _MOST_CANDIDATES:
        # Any other column of numbers must recur at most times, and not be an hour under an unknown name.
        dense = {
            n: c for n, c in _codes(table, numeric).items() if (c.max() + 1) * times.nunique() <= 2 * len(c)
        }
        found = _separating(instants, dense, least_gain=1.5)[:1]
        if found and not (is_daily(times) and pd.to_numeric(table[found[0]], errors="coerce").min() <= 1):
            return found
    if found := _by_name(times, table, codes, numeric, values[:1] if slots else values):
        return found
    if hints.format == "long":
        raise ValueError(f"the header has {listed(others.columns)}. Name the sensors' column with sensor=.")
    if (numeric or values) and not is_daily(times):
        _refuse_taking_turns(times, table, labels, numeric)
    return []


def _codes(table: pd.DataFrame, names: list[str], must_recur: bool = True) -> Codes:
    """Numbers the labels of each column that is mostly filled and uses its labels more than once."""
    filled = [name for name in names if 2 * table[name].count() > len(table)][:_MOST_CANDIDATES]
    codes = {name: pd.factorize(table[name], use_na_sentinel=False)[0] for name in filled}
    return {
        name: code for name, code in codes.items() if not must_recur or code.max() < max(1, 0.7 * len(table))
    }


def _separating(groups: np.ndarray, codes: Codes, least_gain: float) -> list[str]:
    """Adds the column that best tells apart the rows of one time, for as long as one does."""
    chosen = []
    at_once = np.bincount(groups).max()

    def merit(name: str) -> tuple[int, ...]:
        # Of equals, an identifier outlasts a name. Else take the finer, lest two sensors become one.
        count = codes[name].max() + 1
        is_code, is_place = is_named(name, vocabulary.SENSOR_CODE), is_named(name, vocabulary.PLACE)
        return (
            split[name].max(),
            is_code and "name" not in name.lower(),
            is_code or is_place,
            (count if count <= 4 * at_once else -count),
        )

    while codes and groups.max() + 1 < len(groups):
        split = {name: pd.factorize(groups * (code.max() + 1) + code)[0] for name, code in codes.items()}
        best = max(split, key=merit)
        if split[best].max() + 1 < least_gain * (groups.max() + 1):
            break
        chosen.append(best)
        groups = split[best]
    return chosen


def _are_remarks(keys: list[str], instants: np.ndarray, table: pd.DataFrame, values: list[str]) -> bool:
    """Whether labels come and go while the rows of one time repeat a reading, as with the weather."""
    if named(keys, vocabulary.PART_OF_SENSOR):
        return False
    if len(table) > 0.75 * table.groupby(keys).ngroups * (instants.max() + 1):
        return False
    is_shared = np.bincount(instants)[instants] > 1
    shared = table.loc[is_shared, values[:_MOST_CANDIDATES]]
    agreement = (shared.groupby(instants[is_shared]).nunique() <= 1).mean()
    return bool(((agreement > 0.95) & (shared.nunique() > 2)).any())


def _by_name(
    times: pd.DatetimeIndex, table: pd.DataFrame, codes: Codes, numeric: list[str], values: list[str]
) -> list[str]:
    """For sensors that never report at the same time, and for a file of one sensor."""
    names = named(codes, f"{vocabulary.SENSOR}|city|town")
    for name in sorted(names, key=lambda name: not codes[name].any()):
        if not codes[name].any():
            readings = values or [other for other in reading_columns(table[numeric], times) if other != name]
            if is_named(name, vocabulary.SENSOR) and len(named(readings, vocabulary.VALUE) or readings) == 1:
                return [name]
        elif name not in numeric or is_named(name, vocabulary.SENSOR_CODE) or not is_regular(times):
            return [name]  # At regular times, numbers under "Station" are the station's readings.
    return []


def _refuse_taking_turns(
    times: pd.DatetimeIndex, table: pd.DataFrame, labels: list[str], numeric: list[str]
) -> None:
    """Sensors that report in turn under an unknown heading would pass for one wide table."""
    is_irregular, is_narrow = not is_regular(times), len(numeric) <= 3
    suspects = (labels if is_irregular or is_narrow else []) + (numeric if is_irregular and is_narrow else [])
    order = np.argsort(times, kind="stable")
    for name, codes in _codes(table, suspects).items():
        changes = np.count_nonzero(np.diff(codes[order])) / max(1, len(codes) - 1)
        least = 0.6 if is_irregular and name in labels else 0.95
        if changes > least and (name in labels or codes.max() < len(codes) / 10):
            raise ValueError(
                f"{name!r} changes from one time to the next, as if it named each row's sensor. Pass "
                f"sensor={name!r} if so, or else format='wide'."
            )


def sensor_names(table: pd.DataFrame, findings: Findings, is_text: bool) -> tuple[np.ndarray, list[str]]:
    """Each row's sensor as a code, or -1 if it has none, and the names in order of appearance."""

    def as_name(cell: object) -> str:
        text = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
        return unprotect(text) if is_text else text

    labels = table.groupby(list(table.columns), sort=False, dropna=False).ngroup().to_numpy()
    first_rows = table.iloc[np.unique(labels, return_index=True)[1]].astype(object)
    rows = first_rows.itertuples(index=False)
    written = pd.Series(
        [" / ".join(map(as_name, filter(pd.notna, row))) or None for row in rows], dtype="str"
    )
    # Spellings that differ only in spaces or in how a letter is encoded are one name.
    spellings = written.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    names = written[spellings.notna() & ~spellings.duplicated()]
    if (alike := names.str.casefold().str.rstrip(".").duplicated(keep=False)).any():
        findings.notes.append(
            f"Names that look alike were kept as different sensors: {listed(names[alike])}."
        )
    return pd.factorize(spellings)[0][labels], list(names)
