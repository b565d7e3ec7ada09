"""Finds the columns that hold the time, and keeps the rows that have one."""

import calendar
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import limits, vocabulary
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import NUMBER
from metatsi_jax.tables.reading.sampling import matching, mostly
from metatsi_jax.tables.reading.source import Findings, listed
from metatsi_jax.tables.reading.stamps import CLOCK, STAMP, parse_clocks, parse_stamps
from metatsi_jax.tables.reading.vocabulary import named

_DAY = pd.Timedelta(days=1)
_MONTHS = {
    name.lower(): n for names in (calendar.month_name, calendar.month_abbr) for n, name in enumerate(names)
}
_SUMMARY = r".*\b(?:(?:sub)?totals?|sum|summe|gesamt|average|mean|min|max|minimum|maximum)\b.*"


class Dated(NamedTuple):
    """The rows that have a time. `table` holds their other columns."""

    times: pd.DatetimeIndex
    table: pd.DataFrame
    name: str


def is_daily(times: pd.DatetimeIndex) -> bool:
    clock = times.dropna().tz_localize(None)
    return bool((clock == clock.normalize()).all())


def dated_rows(table: pd.DataFrame, hints: Hints, findings: Findings) -> Dated:
    if table.empty:
        raise ValueError("it has no rows of readings.")
    names = list(table.columns)
    given = vocabulary.find_columns(hints.time, names, "time")
    spoken_for = vocabulary.find_columns(hints.sensor, names, "sensor")
    spoken_for += vocabulary.find_columns(hints.value, names, "value")
    free = table.drop(columns=spoken_for)
    if given:
        has_parts = len(given) >= 3 and _numbers(table[given[0]]).between(1900, 9999).any()
        date_columns = given[:3] if has_parts else given[:1]
    else:
        date_columns = _date_columns(free, hints)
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
        times = _apply_day_start(times, hints, findings)

    time_columns = date_columns + clock_columns
    times = times.where((times.year >= limits.FIRST_YEAR) & (times.year <= limits.LAST_YEAR))
    if times.hasnans:
        _refuse_lost_rows(table, time_columns, times.notna())
        findings.skipped_rows += int(times.isna().sum())
        table, times = table[times.notna()], times.dropna()
    name = " ".join(time_columns)
    name = "time" if vocabulary.is_named(name, vocabulary.UNNAMED) else name
    return Dated(times, table.drop(columns=time_columns), name)


def _numbers(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        return pd.Series(np.nan, column.index)
    codes, distinct = pd.factorize(column.astype("str"), use_na_sentinel=False)
    numbers = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce").to_numpy(float)
    return pd.Series(numbers[codes], column.index)


def _date_columns(table: pd.DataFrame, hints: Hints) -> list[str]:
    """One column of stamps, or the year, month and day."""
    as_text = mostly(table, STAMP)
    stamped = [name for name, dtype in table.dtypes.items() if dtype.kind == "M" or name in as_text]
    if len(stamped) > 1:
        varying = [name for name in stamped if table[name].nunique() > 1] or stamped
        stamped = _equivalent_stamps({name: _dates(table[[name]], hints, Findings()) for name in varying})
    parts = [named(table.columns, words) for words in (vocabulary.YEAR, vocabulary.MONTH, vocabulary.DAY)]
    # Beside a year, month and day, a date that never changes is the date of the export.
    if all(parts) and (not stamped or table[stamped[0]].nunique() == 1):
        days = [name for name in parts[2] if _numbers(table[name]).notna().any()] or parts[2]
        return [parts[0][0], parts[1][0], max(days, key=lambda name: table[name].nunique())]
    if stamped:
        return stamped[:1]
    for name in named(table.columns, vocabulary.TIME):
        if _numbers(table[name]).median() > 20_000:
            return [name]
    raise ValueError(
        f"no column holds dates; the header has {listed(table.columns)}. "
        "Name their column with time=, or the header's line with header=."
    )


def _equivalent_stamps(candidates: dict[str, pd.DatetimeIndex]) -> list[str]:
    """The finest of columns that all tell one time, such as a start and an end, or local time and UTC."""
    clocks = {name: times.tz_localize(None) for name, times in candidates.items() if times.notna().any()}
    timed = [name for name in clocks if not is_daily(clocks[name])] or list(clocks)
    for name in timed[1:]:
        lags = (clocks[name] - clocks[timed[0]]).dropna()
        if lags.nunique() > 3 or abs(lags).max() > _DAY:
            raise ValueError(f"several columns hold times: {listed(timed)}. Choose one with time=.")
    for name in clocks:
        if abs(clocks[name] - clocks[timed[0]]).max() > _DAY:
            raise ValueError(f"several columns hold dates: {listed(clocks)}. Choose one with time=.")
    return timed


def _dates(columns: pd.DataFrame, hints: Hints, findings: Findings) -> pd.DatetimeIndex:
    if columns.shape[1] == 3:
        year, month, day = (_numbers(column) for _, column in columns.items())
        month = month.fillna(columns.iloc[:, 1].astype("str").str.lower().map(_MONTHS))
        parts = pd.DataFrame({"year": year, "month": month, "day": day})
        return pd.DatetimeIndex(pd.to_datetime(parts, errors="coerce")).as_unit("us")
    column = columns.iloc[:, 0]
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    if column.dtype.kind in "iuf" or mostly(columns, r"\d+([.,]\d+)?"):
        return _counted_dates(_numbers(column), hints, findings)
    return parse_stamps(column.astype("str"), hints, findings)


def _counted_dates(numbers: pd.Series, hints: Hints, findings: Findings) -> pd.DatetimeIndex:
    """Times written as one number: 20240131 or 2024013123, Unix time, or a spreadsheet's day count."""
    typical = numbers.median()
    if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d\d){0,3}", f"{typical:.0f}"):
        digits = numbers.where(numbers < 1e15).round().astype("Int64").astype("str")
        return parse_stamps(digits.str.replace(r"^(\d{8})(\d+)$", r"\1 \2", regex=True), hints, findings)
    if 20_000 < typical < 80_000:
        findings.notes.append("Times were read as a spreadsheet's count of days, in its 1900 date system.")
        seconds = (numbers.where(numbers.between(0, 1e5)) - 25_569) * 86_400
        return pd.DatetimeIndex(pd.to_datetime(seconds.round(), unit="s")).as_unit("us")
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 < typical / per_second < 5e9:
            findings.notes.append("Times were read as Unix time, which is UTC unless timezone= is given.")
            micros = (numbers * (1e6 / per_second)).round().where(lambda count: count.abs() < 9e15)
            return pd.DatetimeIndex(pd.to_datetime(micros, unit="us", utc=True)).as_unit("us")
    return pd.DatetimeIndex([pd.NaT] * len(numbers))


def _clock_columns(table: pd.DataFrame, times: pd.DatetimeIndex) -> list[str]:
    """The columns that refine the dates: a time of day, or an hour and a minute; then AM or PM."""
    minutes = named(table.columns, vocabulary.MINUTE)[:1]
    if not is_daily(times):
        return minutes if (times.dropna().minute == 0).all() else []
    hours = named(table.columns, vocabulary.HOUR)
    # Labels such as 1-2 are ranges of hours only under a name that says so.
    clocks = [name for name in mostly(table, CLOCK) if name in hours or not mostly(table[[name]], r"\d+-\d+")]
    halves = mostly(table, "[ap]m")[:1]
    if clocks:
        return clocks[:1] + halves
    return hours[:1] + minutes + halves if hours else []


def _clocks(columns: pd.DataFrame, needs_hour: bool, hints: Hints) -> pd.TimedeltaIndex:
    halves = mostly(columns, "[ap]m")
    first, *finer = (column for name, column in columns.items() if name not in halves)
    if not needs_hour:
        return pd.TimedeltaIndex(pd.to_timedelta(_numbers(first).where(lambda n: n < 60), unit="min"))
    text = first.astype("str").str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    if _numbers(first).max() >= 100:
        text = text.str.zfill(6 if _numbers(first).max() > 2400 else 4)
    clocks = parse_clocks(text + " " + columns[halves[0]] if halves else text, hints)
    for column, unit in zip(finer, ("min", "s"), strict=False):
        clocks += pd.TimedeltaIndex(pd.to_timedelta(_numbers(column).where(lambda n: n <= 60), unit=unit))
    return clocks


def _apply_day_start(times: pd.DatetimeIndex, hints: Hints, findings: Findings) -> pd.DatetimeIndex:
    """Moves the small hours that a file lists under the day before to their calendar day."""
    clock = times.tz_localize(None)
    if hints.day_start is None:
        steps = clock[1:] - clock[:-1]
        wraps = (steps < -_DAY / 2) & (steps > -_DAY)
        follows = steps[1:][wraps[:-1]]
        if wraps.sum() >= 2 and (follows >= _DAY).any() and not clock.dropna().has_duplicates:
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
