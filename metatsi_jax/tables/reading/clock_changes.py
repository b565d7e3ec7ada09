"""Time zones, and the hours that a clock skips or shows twice for summer time."""

import datetime
import functools
import zoneinfo

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading.source import Findings

_HOUR, _NONE = pd.Timedelta(hours=1), pd.Timedelta(0)
# One zone for each rule by which cities end summer time.
SUMMER_TIME_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Europe/Moscow", "Europe/Istanbul"),
    *("America/New_York", "America/Mexico_City", "America/Havana", "America/Sao_Paulo", "America/Santiago"),
    *("Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem", "Asia/Beirut", "Asia/Tehran", "Africa/Cairo"),
)


@functools.cache
def _zones() -> list[zoneinfo.ZoneInfo]:
    """Shortest name first, which puts CET before the cities that keep it."""
    names = zoneinfo.available_timezones() - {"localtime"}
    return [zoneinfo.ZoneInfo(name) for name in sorted(names, key=lambda name: (len(name), name))]


def with_offsets(clock: pd.DatetimeIndex, offsets: pd.TimedeltaIndex, findings: Findings) -> pd.DatetimeIndex:
    """The instants, in a zone whose clock shows each of them as it was written."""
    instants = (clock - offsets).tz_localize("UTC")
    written = pd.Series(offsets, instants).dropna().sort_index()
    if written.nunique() == 1:
        return instants.tz_convert(datetime.timezone(written.iloc[0].to_pytimedelta()))
    if written.nunique() > 3:
        raise ValueError("its times have many UTC offsets, or are ranges. Give each row one time.")
    changes = written[written.ne(written.shift()) | written.ne(written.shift(-1))]
    probes = [(instant.to_pydatetime(), offset) for instant, offset in changes.head(50).items()]
    for zone in _zones():
        if all(instant.astimezone(zone).utcoffset() == offset for instant, offset in probes):
            local = instants.tz_convert(zone)
            if (local.tz_localize(None) == clock)[clock.notna()].all():
                return local
    findings.notes.append("No time zone has these offsets, so times are in UTC unless timezone= is given.")
    return instants


def _is_shown_twice(time: pd.Timestamp) -> bool:
    """Whether some zone's clock repeats this time, or the moment before it, which it would close."""
    moments = [moment.to_pydatetime(warn=False) for moment in (time, time - pd.Timedelta(seconds=1))]
    return any(
        (zone.utcoffset(moment) or _NONE) > (zone.utcoffset(moment.replace(fold=1)) or _NONE)
        for zone in map(zoneinfo.ZoneInfo, SUMMER_TIME_ZONES)
        for moment in moments
    )


def second_pass(times: pd.DatetimeIndex, sensors: np.ndarray | None = None) -> np.ndarray:
    """Marks the rows that belong to the second run of a doubled hour."""
    is_second = np.zeros(len(times), bool)
    if times.tz is not None:
        return is_second
    rows = pd.DataFrame({"time": times, "sensor": 0 if sensors is None else sensors})
    if len(times) and times[0] > times[-1]:
        rows = rows.iloc[::-1]
    again = rows[rows.duplicated()]
    for _, day in again.groupby(again["time"].dt.normalize()):
        first, last = day["time"].min(), day["time"].max()
        is_one_hour = last - first <= _HOUR and not day.duplicated().any()
        if is_one_hour and _is_shown_twice(first) and _is_shown_twice(last):
            is_second[day.index] = True
    return is_second


def in_time_order(
    frame: pd.DataFrame, zone: str | None, findings: Findings
) -> tuple[np.ndarray | slice, pd.DatetimeIndex]:
    """The sorted rows of a frame from `repeats`, and their times, without blank rows that clocks skip."""
    written, is_second = frame.index.get_level_values(0), frame.index.get_level_values(1).to_numpy(bool)
    if is_second.any():
        findings.notes.append(f"Both runs of the hour doubled at {written[is_second].min()} were kept.")
    is_blank = np.isnan(np.fmax.reduce(frame.to_numpy(), axis=1))
    if zone is not None:
        times = _in_zone(written, is_second, zone)
    else:
        times = written if written.tz else written.where(~_is_skipped(written, is_blank, is_second))
    if (lost := times.isna() & ~is_blank).any():
        raise ValueError(
            f"it has readings at {written[lost][0]}, a time that clocks in {zone} skip. If its "
            "times ignore summer time, leave out timezone=."
        )
    if times.hasnans:
        findings.notes.append(f"Summer time skips {written[times.isna()].min()}, so its blank row is no gap.")
    order = np.lexsort((is_second, times.asi8))[times.isna().sum() :]
    return slice(None) if np.array_equal(order, np.arange(len(frame))) else order, times[order]


def _is_skipped(times: pd.DatetimeIndex, is_blank: np.ndarray, is_second: np.ndarray) -> np.ndarray:
    """The blank rows in the hours that some zone skips, if chance is the less likely cause."""
    hours = pd.Series(is_blank, times.floor("h")).groupby(level=0).all()
    if not hours.any() or len(hours) < 3 or (hours.index[1:] - hours.index[:-1]).median() > _HOUR:
        return np.zeros(len(times), bool)
    is_lone = hours & ~hours.shift(1, fill_value=True) & ~hours.shift(-1, fill_value=True)
    skips = {
        zone: skipped
        for zone in SUMMER_TIME_ZONES
        if (skipped := hours.index.tz_localize(zone, ambiguous=True, nonexistent="NaT").isna()).any()
    }
    for zone, skipped in skips.items():
        chance = len(skips) * is_lone[~skipped].mean() ** is_lone[skipped].sum()
        is_proven = times[is_second].tz_localize(zone, ambiguous="NaT", nonexistent="NaT").hasnans
        if hours[skipped].all() and (is_proven or chance < 0.5):
            return times.floor("h").isin(hours.index[skipped])
    return np.zeros(len(times), bool)


def _in_zone(times: pd.DatetimeIndex, is_second: np.ndarray, name: str) -> pd.DatetimeIndex:
    """Converts times that have an offset, and takes the others as the zone's. NaT if it skips one."""
    try:
        zone = zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"timezone= takes a name such as Europe/Berlin, not {name!r}.") from error
    if times.tz is not None:
        return times.tz_convert(zone)
    return times.tz_localize(zone, ambiguous=~is_second, nonexistent="NaT")
