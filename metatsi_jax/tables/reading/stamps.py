"""Dates and times of day from text. What cannot be read becomes NaT; what is ambiguous is refused."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metatsi_jax.tables.reading.clock_changes import with_offsets
from metatsi_jax.tables.reading.dates import numeric_dates, worded_dates
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.source import Findings

# These patterns run in both Python's engine and Arrow's, which share no class for letters.
_LETTER = r"[^\s\d.,:;/()_+-]"
_WORD = rf"{_LETTER}{{3,}}"
_WEEKDAY = rf"(?:{_LETTER}+\.?,? +)?"
_SMALL, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:\d{4}|\d\d)"
_NUMERIC_DATE = (
    rf"\d{{4}}[-/.] ?{_SMALL}[-/.] ?{_SMALL}|\d\d?[-/]{_SMALL}[-/]{_YEAR}"
    rf"|{_SMALL}\. ?(?:0?[1-9]|1[012])\. ?{_YEAR}|\d\d\.(?:0[1-9]|1[012])\.\d\d"
    r"|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]|\d{4}-(?:0[1-9]|1[012])$"
)
_WORDED_DATE = (
    rf"\d{{1,4}}(?:st|nd|rd|th|er)?[-/. ]*(?:de )?{_WORD}[-/., ]*(?:de )?\d{{1,4}}"
    rf"|{_WORD}[-/. ]+\d\d?(?:st|nd|rd|th)?,?[-/ ]+{_YEAR}"
)
_HALF = r"(?: ?[ap]\.? ?m\.?)"
_TIME_OF_DAY = rf"\d\d?(?:[:.h]?\d\d(?:[:.]?\d\d(?:[.,]\d+)?)?)?(?:{_HALF}| ?h| ?uhr)?"
_UNTIL = "(?:[-\N{EN DASH}~]|to|bis)"
_OFFSET = r"z|(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?|[a-z]{1,4}t|utc"


def _stamp(date: str) -> str:
    return (
        rf"{_WEEKDAY}(?:(?P<numeric>{date})|(?P<worded>{_WORDED_DATE}))\.?"
        rf"(?:(?:[ t_,:-]+| at )(?P<clock>{_TIME_OF_DAY}) ?(?P<offset>{_OFFSET})?(?: {_UNTIL} .*)?)?"
    )


# Eight digits alone are a date only in a column known to hold dates.
_COMPACT_DATE = r"(?:19|20)\d\d[01]\d[0-3]\d"
_PARTS = f"(?i)^{_stamp(f'{_NUMERIC_DATE}|{_COMPACT_DATE}')}$"
STAMP = re.sub(r"\?P<\w+>", "?:", _stamp(_NUMERIC_DATE)) + rf"|{_COMPACT_DATE}[ t]\d\d.*"
# A time of day or a range of them, but not a bare number.
CLOCK = rf"\d\d?(?:[:h]\d\d|\.\d\d\.|{_HALF}| ?uhr|h$).*|{_TIME_OF_DAY} ?{_UNTIL} ?{_TIME_OF_DAY}"
_CLOCK_PARTS = re.compile(
    r"(\d\d?)(?:[:.h]?(\d\d)(?:[:.]?(\d\d(?:[.,]\d+)?))?)?(?: ?([ap])\.? ?m\.?| ?h| ?uhr)?", re.IGNORECASE
)


def parse_stamps(column: pd.Series, hints: Hints, findings: Findings) -> pd.DatetimeIndex:
    """Each distinct text, date and time of day is parsed once."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = pa.array(distinct.fillna("").str.normalize("NFKC").str.replace(r"\s+", " ", regex=True))
    found = pc.extract_regex(texts, _PARTS)
    parts = {field.name: pc.struct_field(found, field.name).fill_null("").to_pandas() for field in found.type}
    dates = numeric_dates(parts["numeric"], hints).fillna(worded_dates(parts["worded"], hints))
    clocks = parse_clocks(parts["clock"].replace("", "0"), hints)
    times = pd.DatetimeIndex(dates + clocks).as_unit("us")

    zones = parts["offset"].str.upper().where(times.notna())
    minutes = zones.map({zone: _offset_minutes(zone) for zone in zones.dropna().unique()})
    offsets = pd.to_timedelta(minutes.to_numpy(float), unit="min")
    # An abbreviation such as CEST names no one zone, so such times stay on the clock they were written in.
    is_abbreviated = (offsets.isna() & (zones.str.len() > 0)).any()
    if offsets.notna().any() and not is_abbreviated:
        if (lacking := offsets.isna() & times.notna()).any():
            raise ValueError(f"the time {distinct[lacking][0]!r} has no UTC offset, but others have one.")
        times = with_offsets(times, offsets.as_unit("us"), findings)
    return times.take(codes)


def parse_clocks(column: pd.Series, hints: Hints) -> pd.TimedeltaIndex:
    """The time since midnight, up to 24:00. A range stands for its start.

    Where days start later, 24:00 to that hour are given as the small hours that they stand for.
    """
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    seconds = np.array([_seconds(text) for text in distinct.fillna("")], float)
    seconds[(seconds >= 86_400) & (seconds < 86_400 + 3600 * (hints.day_start or 0))] -= 86_400
    seconds[seconds > 86_400] = np.nan
    return pd.to_timedelta(np.round(seconds * 1e6), unit="us").as_unit("us").take(codes)


def _seconds(text: str) -> float:
    start, *ends = re.split(rf" ?{_UNTIL} ?", text, maxsplit=1)
    if not (parts := _CLOCK_PARTS.fullmatch(start)):
        return np.nan
    hour, minute, second = (float((part or "0").replace(",", ".")) for part in parts.groups()[:3])
    if minute >= 60 or second >= 60 or (parts[4] and hour > 12):
        return np.nan
    if parts[4]:
        hour = hour % 12 + 12 * (parts[4].lower() == "p")
    seconds = 3600 * hour + 60 * minute + second
    if ends and not parts[4] and re.search(f"{_HALF}$", ends[0], re.IGNORECASE):
        # In 11:00-12:00 AM the start is the last 11:00 before the end.
        end = _seconds(ends[0])
        return (end - (end - seconds) % 43_200) % 86_400
    return seconds


def _offset_minutes(zone: str) -> float:
    if zone in ("Z", "UTC", "GMT"):
        return 0
    if not (parts := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone)):
        return np.nan
    return int(f"{parts[1]}1") * (60 * int(parts[2]) + int(parts[3] or 0))
