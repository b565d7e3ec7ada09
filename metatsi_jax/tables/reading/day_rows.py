"""Tables with one row a day and a column for each time of day, SCATS volumes among them."""

import collections
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import numeric_columns
from metatsi_jax.tables.reading.stamps import CLOCK, parse_clocks
from metatsi_jax.tables.reading.vocabulary import UNNAMED, named, plain

_SLOTS_IN_A_DAY = (24, 48, 96, 144, 288)
_HOUR_LABEL = r"(h|hr|hh|he|hour|hora|ora|heure|stunde|uur|slot|interval)#|#(h|hr|uhr)"
_SCATS = [f"V{slot:02}" for slot in range(96)]
_DAY = pd.Timedelta(days=1)


class Slots(NamedTuple):
    """Columns that may be times of day. Unless `certain`, they may as well be numbered sensors."""

    columns: list[str]
    starts: pd.TimedeltaIndex
    certain: bool
    numbered: bool = True

    @property
    def is_scats(self) -> bool:
        return [name.upper() for name in self.columns] == _SCATS


def find_slots(times: pd.DatetimeIndex, table: pd.DataFrame, hints: Hints) -> Slots | None:
    """The columns that are times of day, or None if the rows are not days."""
    if hints.format in ("wide", "long", "utd19"):
        return None
    asked, names = hints.format in ("day_rows", "scats"), list(table.columns)
    slots = _clock_slots(names, hints, least=2 if asked else 4) or _numbered_slots(names)
    if is_headless := not slots and named(names, UNNAMED) == names:
        names = [name for name in numeric_columns(table) if name not in hints.sensor]
        slots = _even_slots(names) if len(names) in _SLOTS_IN_A_DAY else None
        if asked and not slots:
            raise ValueError(
                f"its rows have {len(names)} numbers, which do not make one day. Name those that are no "
                f"readings with sensor=, such as sensor={(names or ['column 2'])[0]!r}."
            )
    # Some exports give every day the time of its first slot.
    rows_are_days = not times.hour.to_numpy().any() and times.minute.nunique() == 1
    if asked and not (slots and rows_are_days):
        raise ValueError("it needs a date in each row, and times of day such as 00:15 or H01 in its header.")
    if not rows_are_days:
        if slots and slots.certain and (not slots.numbered or times.hour.nunique() <= 2):
            raise ValueError(
                "both its rows and its header have times of day. Give the rows plain dates, or pass "
                "format='wide' if the columns are sensors."
            )
        return None
    if slots and (asked or slots.certain or times.has_duplicates):
        return slots
    hours = [name for name in names if re.fullmatch(_HOUR_LABEL, _numbered(name)[0])]
    if slots and (is_headless or re.fullmatch("[vt]?#", _numbered(slots.columns[0])[0])):
        raise ValueError(
            f"the columns {slots.columns[0]!r} to {slots.columns[-1]!r} could be sensors or times of day. "
            "Pass format='wide' or format='day_rows'."
        )
    if len(hours) >= 8:
        raise ValueError(
            f"the columns {hours[0]!r} to {hours[-1]!r} look like times of day, but do not make one day. "
            "Head them with clock times such as 06:00, or pass format='wide' if they are sensors."
        )
    return None


def _numbered(name: str) -> tuple[str, int]:
    """Splits "H07" into "h#" and 7. The label is empty unless the name holds one number."""
    parts = re.fullmatch(r"(\D*)(\d{1,3})(\D*)", plain(name).replace(" ", ""))
    return (f"{parts[1]}#{parts[3]}", int(parts[2])) if parts else ("", 0)


def _clock_slots(names: list[str], hints: Hints, least: int) -> Slots | None:
    texts = pd.Series([name for name in names if re.fullmatch(CLOCK, name, re.IGNORECASE)], dtype="str")
    starts = parse_clocks(texts, hints)
    columns, starts = list(texts[starts.notna()]), starts.dropna()
    # Sensors may be called 1-1, 1-2 and 2-1, but then they do not start at different times.
    if len(columns) < least or not starts.is_unique:
        return None
    has_minutes = all(re.search(r":|[ap]\.?m|h", name, re.IGNORECASE) for name in columns)
    return Slots(columns, starts, certain=has_minutes or len(columns) == 24, numbered=False)


def _numbered_slots(names: list[str]) -> Slots | None:
    families: dict[str, dict[int, str]] = collections.defaultdict(dict)
    for name in names:
        label, number = _numbered(name)
        families[label][number] = name
    for label, members in sorted(families.items(), key=lambda item: not re.fullmatch(_HOUR_LABEL, item[0])):
        numbers = sorted(members)
        if len(numbers) in _SLOTS_IN_A_DAY and numbers[0] <= 1 and np.ptp(numbers) == len(numbers) - 1:
            slots = _even_slots([members[number] for number in numbers])
            return slots._replace(certain=slots.is_scats or re.fullmatch(_HOUR_LABEL, label) is not None)
    return None


def _even_slots(columns: list[str]) -> Slots:
    return Slots(
        columns, pd.timedelta_range(0, periods=len(columns), freq=_DAY / len(columns), unit="us"), False
    )


def slot_times(slots: Slots, hints: Hints) -> pd.TimedeltaIndex:
    """How long after the start of its row's date each column begins."""
    starts, day_start = slots.starts, pd.Timedelta(hours=hints.day_start or 0)
    if slots.numbered:
        starts = starts + day_start
    elif hints.day_start is not None:
        starts = starts.where(starts >= day_start, starts + _DAY)
    elif (starts[1:] - starts[:-1]).min() < -_DAY / 2 and starts[:2].is_monotonic_increasing:
        raise ValueError(
            f"its time columns run from {slots.columns[0]!r} past midnight to {slots.columns[-1]!r}. Pass "
            f"day_start={starts[0] / pd.Timedelta(hours=1):g} if the last ones fall on the next day, or "
            "day_start=0 if not."
        )
    return starts


def validity_flags(table: pd.DataFrame, slots: Slots) -> list[str]:
    """The columns that follow each slot with V if it is valid, as in Spain's air quality files."""
    following = dict(zip(table.columns[:-1], table.columns[1:], strict=True))
    flags = [following.get(name) for name in slots.columns]
    if None in flags or set(flags) & set(slots.columns):
        return []
    marks = table[flags].stack().dropna().astype("str")
    if marks.isin(["V", "N"]).mean() < 0.5:
        raise ValueError(
            f"each time of day is followed by a column such as {flags[0]!r}, whose meaning is unknown. "
            "Remove those columns, and the readings that they mark as invalid."
        )
    return [str(flag) for flag in flags]


def invalid(values: np.ndarray, flags: pd.DataFrame, slots: Slots) -> np.ndarray:
    """The cells that their publisher marks as no readings."""
    if flags.shape[1]:
        return (flags.fillna("V") != "V").to_numpy()
    return values < 0 if slots.is_scats else np.zeros(len(values), bool)
