"""Finds the columns that hold the time, and keeps the rows that have one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import limits, vocabulary
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import NUMBER, loose_numbers
from metatsi_jax.tables.reading.numeric_times import counted_clocks, counted_dates
from metatsi_jax.tables.reading.sampling import matching, mostly
from metatsi_jax.tables.reading.source import Findings, listed
from metatsi_jax.tables.reading.stamps import CLOCK, STAMP, parse_clocks, parse_stamps
from metatsi_jax.tables.reading.vocabulary import named

_DAY = pd.Timedelta(days=1)
_MONTHS = {name[:end]: n for n, name in enumerate(vocabulary.MONTH_NAMES, 1) for end in (3, None)}
_SUMMARY = r".*\b(?:(?:sub)?totals?|sum|summe|gesamt|average|mean|min|max|minimum|maximum)\b.*"


class Dated(NamedTuple):
    """The rows that have a time, and the columns that tell it."""

    times: pd.DatetimeIndex
    table: pd.DataFrame
    time_columns: list[str]


def is_daily(times: pd.DatetimeIndex) -> bool:
    clock = times.dropna().tz_localize(None)
    return bool((clock == clock.normalize()).all())


def is_regular(times: pd.DatetimeIndex) -> bool:
    """Whether one step is at least as common as all others together."""
    steps = np.diff(times.dropna().sort_values().asi8)
    return bool(np.unique(steps, return_counts=True)[1].max(initial=0) >= len(steps) / 2)


def dated_rows(table: pd.DataFrame, hints: Hints, findings: Findings) -> Dated:
    if table.empty:
        raise ValueError("it has no rows of readings.")
    names = list(table.columns)
    given = vocabulary.find_columns(hints.time, names, "time")
    spoken_for = vocabulary.find_columns(hints.sensor, names, "sensor")
    spoken_for += vocabulary.find_columns(hints.value, names, "value")
    free = table.drop(columns=spoken_for)
    date_columns = _given_date_columns(table[given]) if given else _date_columns(free, hints)
    times = _dates(table[date_columns], hints, findings)

    clock_columns = given[len(date_columns) :]
    if not clock_columns:
        clock_columns = _clock_columns(free.drop(columns=date_columns, errors="ignore"), times)
    if clock_columns:
        clocks = _clocks(table[clock_columns], is_daily(times), hints)
        # Merged cells leave the date on the first row of each day only.
        is_blank = table[date_columns].isna().all(axis=1).to_numpy()
        times = times.take(np.maximum.accumulate(np.where(is_blank, 0, np.arange(len(times)))))
        if not is_daily(times) and len(given) > 1 and not named(clock_columns, vocabulary.MINUTE):
            raise ValueError(f"{date_columns[0]!r} already has times of day. Name it alone in time=.")
        times = times + clocks
    if not is_daily(times):
        times = _apply_day_start(_without_drift(times), hints, findings)

    time_columns = date_columns + clock_columns
    times = times.where((times.year >= limits.FIRST_YEAR) & (times.year <= limits.LAST_YEAR))
    if times.hasnans:
        _refuse_lost_rows(table, time_columns, times.notna())
        findings.skipped_rows += int(times.isna().sum())
        table, times = table[times.notna()], times.dropna()
    return Dated(times, table, time_columns)


def _given_date_columns(given: pd.DataFrame) -> list[str]:
    """The first of the columns in time=; with a day of the year, two; with a month and a day, three."""
    names = list(given.columns)
    if len(names) == 1 or not loose_numbers(given.iloc[:, 0]).max() <= limits.LAST_YEAR:
        return names[:1]
    is_ordinal = named(names[1:2], vocabulary.DAY_OF_YEAR) or loose_numbers(given.iloc[:, 1]).max() > 12
    return names[: 2 if is_ordinal else 3]


def _date_columns(table: pd.DataFrame, hints: Hints) -> list[str]:
    """One column of stamps, or the year, month and day."""
    as_text = mostly(table, STAMP)
    stamped = [name for name, dtype in table.dtypes.items() if dtype.kind == "M" or name in as_text]
    if len(stamped) > 1:
        varying = [name for name in stamped if table[name].nunique() > 1] or stamped
        stamped = [_chosen_stamps({name: _dates(table[[name]], hints, Findings()) for name in varying})]
    years, months, days = (
        named(table.columns, w) for w in (vocabulary.YEAR, vocabulary.MONTH, vocabulary.DAY)
    )
    # Beside a year, month and day, a date that never changes is the date of the export.
    if years and (not stamped or table[stamped[0]].nunique() == 1):
        days = [name for name in days if loose_numbers(table[name]).notna().any()]
        if months and days:
            return [years[0], months[0], max(days, key=lambda name: table[name].nunique())]
        ordinals = named(table.columns, vocabulary.DAY_OF_YEAR)
        if ordinals := ordinals or [name for name in days if loose_numbers(table[name]).max() > 31]:
            return [years[0], ordinals[0]]
    if stamped:
        return stamped
    for name in named(table.columns, vocabulary.TIME):
        if loose_numbers(table[name]).median() > 10_000:
            return [name]
    raise ValueError(
        f"no column holds dates; the header has {listed(table.columns)}. "
        "Name their column with time=, or the header's line with header=."
    )


def _chosen_stamps(candidates: dict[str, pd.DatetimeIndex]) -> str:
    """The finest of columns that tell one time, such as a start and an end, or local time and UTC."""
    clocks = {name: times.tz_localize(None) for name, times in candidates.items() if times.notna().any()}
    timed = [name for name in clocks if not is_daily(clocks[name])] or list(clocks) or list(candidates)
    lags = {name: (clocks[name] - clocks[timed[0]]).dropna() for name in clocks}
    if all(
        abs(lag).max() <= _DAY and (name not in timed or lag.nunique() <= 3) for name, lag in lags.items()
    ):
        return timed[0]
    # Beside a regular series, the others may say when its rows were checked or exported.
    counts = {name: times.nunique() for name, times in clocks.items()}
    for name, count in counts.items():
        rival = max(other for key, other in counts.items() if key != name)
        if is_regular(clocks[name].unique()) and count >= rival * (
            0.9 if named([name], vocabulary.START) else 2
        ):
            return name
    raise ValueError(f"several columns hold times: {listed(clocks)}. Choose one with time=.")


def _dates(columns: pd.DataFrame, hints: Hints, findings: Findings) -> pd.DatetimeIndex:
    column = columns.iloc[:, 0]
    if columns.shape[1] > 1:
        year, day = loose_numbers(column), loose_numbers(columns.iloc[:, -1])
        year = year.where(year >= 100, year + np.where(year < 69, 2000, 1900))
        month = loose_numbers(columns.iloc[:, 1]).fillna(
            columns.iloc[:, 1].astype("str").str.lower().map(_MONTHS)
        )
        parts = {"year": year, "month": month, "day": day}
        parts |= {"month": 1, "day": 1} if columns.shape[1] == 2 else {}
        dates = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
        if columns.shape[1] == 2:  # A day of the year may have a fraction, which is good to the minute.
            day = day.where(day.between(1, 366 + dates.dt.is_leap_year))
            dates += pd.to_timedelta(((day - 1) * 1440).round(), "min")
        return pd.DatetimeIndex(dates).as_unit("us")
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    if column.dtype.kind in "iuf" or mostly(columns, r"\d+([.,]\d+)?"):
        return counted_dates(column, hints, findings)
    return parse_stamps(column.astype("str"), hints, findings)


def _without_drift(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Times filled down in a spreadsheet start exact, and drift to such as 22:59:59.998."""
    for unit, most in (("min", "500ms"), ("s", "50ms")):
        rounded = times.tz_convert("UTC").round(unit).tz_convert(times.tz) if times.tz else times.round(unit)
        drift = abs(times - rounded)
        if drift.min() == pd.Timedelta(0) < drift.max() < pd.Timedelta(most):
            return rounded if rounded.nunique() == times.nunique() else times
    return times


def _clock_columns(table: pd.DataFrame, times: pd.DatetimeIndex) -> list[str]:
    """The columns that refine the dates: a time of day, or an hour and a minute; then AM or PM."""
    minutes = named(table.columns, vocabulary.MINUTE)[:1]
    if not is_daily(times):
        return minutes if (times.dropna().minute == 0).all() else []
    hours = named(table.columns, vocabulary.HOUR)
    # Elsewhere these may be rain or a minimum.
    after_hh = table.columns[1:][table.columns[:-1].isin(named(hours, "hh"))]
    minutes = minutes or named(after_hh, r"(mm|mn|min)( \d)?")
    # Labels such as 1-2 are ranges of hours only under a name that says so.
    clocks = [name for name in mostly(table, CLOCK) if name in hours or not mostly(table[[name]], r"\d+-\d+")]
    halves = mostly(table, "[ap]m")[:1]
    if clocks:
        return clocks[:1] + halves
    return hours[:1] + minutes + halves if hours else []


def _clocks(columns: pd.DataFrame, needs_hour: bool, hints: Hints) -> pd.TimedeltaIndex:
    halves = mostly(columns, "[ap]m")
    first, *finer = (column for name, column in columns.items() if name not in halves)
    numbers = loose_numbers(first)
    if not needs_hour:
        return pd.TimedeltaIndex(pd.to_timedelta(numbers.where(numbers < 60), unit="min"))
    if hints.format == "utd19":
        return pd.TimedeltaIndex(pd.to_timedelta(numbers, unit="s"))
    if not halves and 2 * numbers.count() > first.count():
        clocks = counted_clocks(numbers, hints)
    else:
        text = first.astype("str").str.removesuffix(".0")
        clocks = parse_clocks(text + " " + columns[halves[0]] if halves else text, hints)
    for column, unit in zip(finer, ("min", "s"), strict=False):
        clocks += pd.TimedeltaIndex(
            pd.to_timedelta(loose_numbers(column).where(lambda n: n <= 60), unit=unit)
        )
    return clocks


def _apply_day_start(times: pd.DatetimeIndex, hints: Hints, findings: Findings) -> pd.DatetimeIndex:
    """Moves the small hours that a file lists under the day before to their calendar day."""
    clock = times.tz_localize(None)
    if hints.day_start is None:
        steps = clock[1:] - clock[:-1]
        wraps = (steps < -_DAY / 2) & (steps > -_DAY)
        follows = steps[1:][wraps[:-1]]
        is_sorted = not (steps[~wraps] < pd.Timedelta(0)).any() and not clock.dropna().has_duplicates
        if is_sorted and wraps.sum() >= 2 and (follows >= _DAY).any():
            findings.notes.append(
                "Each date's rows run past midnight. If its days start later, pass day_start=."
            )
        return times
    is_early = clock - clock.normalize() < pd.Timedelta(hours=hints.day_start)
    return times.where(~is_early, times + _DAY)


def _refuse_lost_rows(table: pd.DataFrame, time_columns: list[str], has_time: np.ndarray) -> None:
    """Rows without a time may be skipped only if they are notes, totals or a repeat of the header."""
    undated = table[~has_time].astype("str")
    written = undated[time_columns[0]].fillna("")
    for name in time_columns[1:]:
        written = (written + " " + undated[name].fillna("")).str.strip()
    if not has_time.any():
        raise ValueError(
            f"{listed(time_columns)} holds no time that can be read, starting with {written.iloc[0]!r}. "
            "Name the right column with time=, or pass date_order=."
        )
    others = undated.drop(columns=time_columns)
    is_inside = (np.maximum.accumulate(has_time) & np.maximum.accumulate(has_time[::-1])[::-1])[~has_time]
    names = others.columns.str.replace(r" \(\d+\)$|^column \d+$|^.* / ", "", regex=True)
    is_header = (others.fillna("").to_numpy() == names.to_numpy()).all(axis=1)
    is_new_header = (undated[time_columns[0]] == time_columns[0]) & ~is_header
    if is_new_header.any():
        raise ValueError(f"line {is_new_header.idxmax()} starts a table with another header. Split the file.")
    is_summary = matching(undated[[table.columns[0], *time_columns]], _SUMMARY).any(axis=1)
    is_lost = matching(others, NUMBER).any(axis=1) & ~is_header & ~is_summary
    is_lost &= is_inside | written.str.match(r"\d")
    if is_lost.any():
        line = is_lost.idxmax()
        raise ValueError(
            f"line {line} has readings, but its time {written[line]!r} is not a valid date from "
            f"{limits.FIRST_YEAR} to {limits.LAST_YEAR} in the order of the others. Mend the line, or pass "
            "time= or date_order=."
        )
