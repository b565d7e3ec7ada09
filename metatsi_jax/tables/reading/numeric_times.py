"""Dates and times of day that are written as plain numbers."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import loose_numbers
from metatsi_jax.tables.reading.source import Findings
from metatsi_jax.tables.reading.stamps import parse_clocks, parse_stamps

_UNIX_EPOCH_IN_A_SPREADSHEET = 25_569
_YEAR, _MONTH, _DAY = r"((?:19|20)\d\d)", "(0[1-9]|1[012])", r"(0[1-9]|[12]\d|3[01])"
_CLOCK = r"((?:(?:[01]\d|2[0-4])(?:[0-5]\d){0,2})?)"
# Digits without separators, and the share of rows that must fit. Unix time may fit the last by chance.
_PACKED = {
    f"^{_YEAR}{_MONTH}{_DAY}{_CLOCK}$": 0.9,
    f"^{_DAY}{_DAY}{_YEAR}()$": 0.9,
    rf"^(\d\d){_DAY}(\d\d)()$": 0.9,
    rf"^(\d\d){_MONTH}{_DAY}{_CLOCK}$": 1.0,
}


def counted_dates(column: pd.Series, hints: Hints, findings: Findings) -> pd.DatetimeIndex:
    """Times such as 2024013123, 240131 or 2024031 (a day of the year), Unix time, or a count of days."""
    numbers = loose_numbers(column)
    codes, distinct = pd.factorize(column.where(numbers.notna()), use_na_sentinel=False)
    digits = pd.Series(distinct).astype("str").str.removesuffix(".0")
    if digits.str.fullmatch(r"(19|20)\d\d[0-3]\d\d").sum() == digits.count():
        return pd.DatetimeIndex(pd.to_datetime(digits, format="%Y%j", errors="coerce")).as_unit("us")[codes]
    if (width := digits.str.len().max()) % 2 == 0:  # A spreadsheet drops the zero of 010124.
        digits = digits.str.zfill(int(width))
    fits = {pattern: digits.dropna().str.fullmatch(pattern).mean() for pattern in _PACKED}
    if fitting := [pattern for pattern, least in _PACKED.items() if fits[pattern] >= least]:
        pattern = max(fitting, key=fits.__getitem__)
        stamps = digits.str.replace(pattern, r"\1-\2-\3 \4", regex=True).str.strip()
        return parse_stamps(stamps, hints, findings)[codes]
    typical = numbers.median()
    if 20_000 < typical < 80_000:
        findings.notes.append("Times were read as a spreadsheet's count of days, in its 1900 date system.")
        seconds = (numbers.where(numbers.between(0, 1e5)) - _UNIX_EPOCH_IN_A_SPREADSHEET) * 86_400
        return pd.DatetimeIndex(pd.to_datetime(seconds.round(), unit="s")).as_unit("us")
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 < typical / per_second < 5e9:
            findings.notes.append("Times were read as Unix time, which is UTC unless timezone= is given.")
            micros = (numbers * (1e6 / per_second)).round().where(lambda count: count.abs() < 9e15)
            return pd.DatetimeIndex(pd.to_datetime(micros, unit="us", utc=True)).as_unit("us")
    return pd.DatetimeIndex([pd.NaT] * len(numbers))


def tells_time(numbers: Float[np.ndarray, "rows n"], times: pd.DatetimeIndex) -> Bool[np.ndarray, " n"]:
    """The columns that give each row's time, to within two days, as `counted_dates` would read it."""

    def written(days: int) -> Float[np.ndarray, "rows 1 forms"]:
        shifted = times.tz_localize(None) + pd.Timedelta(days=days)
        unix, packed = shifted.as_unit("s").asi8, shifted.strftime("%Y%m%d%H%M%S").astype(float)
        forms = [unix / 86_400 + _UNIX_EPOCH_IN_A_SPREADSHEET, *(unix * 1e3**power for power in range(4))]
        return np.stack(forms + [packed / 100**power for power in range(4)], -1)[:, None]

    is_near = (written(-2) <= numbers[..., None]) & (numbers[..., None] <= written(2))
    return np.asarray(is_near.all(0).any(-1))


def counted_clocks(numbers: pd.Series, hints: Hints) -> pd.TimedeltaIndex:
    """Times of day such as 7, 730, 73000, 7.5 (hours), 7.30 (half past seven) or 0.3125 (of a day)."""
    if numbers.max() >= 100 or not (numbers % 1).any():
        width = 2 if numbers.max() < 100 else 4 if numbers.max() <= 2400 else 6
        return parse_clocks(numbers.astype("str").str.removesuffix(".0").str.zfill(width), hints)
    hours, hundredths = numbers // 1, (numbers % 1 * 100).round(6)
    minutes = numbers * (1440 if numbers.max() <= 1 and numbers.nunique() > 4 else 60)
    if (minutes - minutes.round()).abs().max() < 0.4:  # 0.17 hours stands for ten minutes
        minutes = minutes.round()
    if hundredths.max() < 60 and not (hundredths % 1).any():
        minutes = min(hours * 60 + hundredths, minutes, key=_unevenness)
    return pd.TimedeltaIndex(pd.to_timedelta((minutes.where(minutes.between(0, 1440)) * 60).round(), "s"))


def _unevenness(minutes: pd.Series) -> bool:
    """Whether the times lack one usual step."""
    steps = np.diff(np.unique(minutes.dropna()))
    return bool(np.unique(steps, return_counts=True)[1].max(initial=0) < 0.75 * len(steps))
