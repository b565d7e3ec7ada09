"""Learns from a file's rows how it writes a time, so that added rows can be written the same way."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_ZERO, _TICK = pd.Timedelta(0), pd.Timedelta(microseconds=1)
_LONGEST_TEXT = 100


class View(NamedTuple):
    """A moment that a row may state: its own time plus `lag`. If it `closes` a day, midnight is 24:00."""

    lag: pd.Timedelta
    closes: bool = False


class Field(NamedTuple):
    view: View
    unit: str
    form: int


Spelling = tuple[Field | str, ...]


class Speller:
    """Finds the spelling of texts that each belong to one of `times`. `step` is the length of a row."""

    def __init__(self, times: pd.DatetimeIndex, step: pd.Timedelta) -> None:
        self._examples = functools.cache(
            lambda view: {
                unit: [f.to_pylist() for f in forms] for unit, forms in _fields(times, view).items()
            }
        )
        start, closing = View(_ZERO), View(_ZERO, True)
        ends = [View(step), View(step, True), *(View(step - pd.Timedelta(1, unit)) for unit in ("min", "s"))]
        self._own_views: list[tuple[View, ...]] = [*((start, end) for end in ends), (closing,)]
        self._end_views: list[tuple[View, ...]] = [(end,) for end in ends]

    def learn(self, texts: Sequence[str | None], may_be_end: bool = False) -> Spelling | None:
        """The fields and letters that make up every text, the blank ones aside."""
        rows = [row for row, text in enumerate(texts) if text is not None]

        @functools.cache
        def spell(rests: tuple[str, ...], views: tuple[View, ...], used: frozenset[str]) -> Spelling | None:
            if not any(rests):
                return ()
            fresh = [(unit, views, used) for unit in self._examples(views[0]) if unit not in used]
            # A unit's second mention starts the end of a range.
            again = [(unit, views[1:], frozenset[str]()) for unit in sorted(used) if views[1:]]
            for unit, then, before in fresh + again:
                for number, form in enumerate(self._examples(then[0])[unit]):
                    if all(rest.startswith(form[row]) for rest, row in zip(rests, rows, strict=True)):
                        after = tuple(rest[len(form[row]) :] for rest, row in zip(rests, rows, strict=True))
                        if (tail := spell(after, then, before | {unit})) is not None:
                            return (Field(then[0], unit, number), *tail)
            if len({rest[:1] for rest in rests}) > 1:
                return None
            tail = spell(tuple(rest[1:] for rest in rests), views, used)
            return None if tail is None else (rests[0][0], *tail)

        known = tuple(text for text in texts if text is not None)
        if not known or max(map(len, known)) > _LONGEST_TEXT:
            return None
        choices = self._own_views + (self._end_views if may_be_end else [])
        return next(filter(None, (spell(known, views, frozenset()) for views in choices)), None)


def spelled(spelling: Spelling, times: pd.DatetimeIndex) -> pa.Array:
    fields = {view: _fields(times, view) for view in {p.view for p in spelling if isinstance(p, Field)}}
    parts = [part if isinstance(part, str) else fields[part.view][part.unit][part.form] for part in spelling]
    return pc.binary_join_element_wise(pa.repeat("", len(times)), *parts, "")


def is_exact(spelling: Spelling, times: pd.DatetimeIndex) -> bool:
    """Whether the spelling can tell these times, as a column of hours cannot tell half past."""
    return not pc.any(pc.equal(spelled(spelling, times), spelled(spelling, times - _TICK))).as_py()


def _fields(times: pd.DatetimeIndex, view: View) -> dict[str, list[pa.Array]]:
    """The ways to write each unit of the times. Where several units fit, the earlier is meant."""
    times = (times + view.lag).as_unit("us")
    clock = times.tz_localize(None)
    date = (clock - _TICK if view.closes else clock).normalize()
    seconds = np.asarray((clock - date) // pd.Timedelta(seconds=1))
    hour, minute, unix = seconds // 3600, seconds // 60 % 60, times.asi8
    offset = (clock.asi8 - unix) // 60_000_000

    def digits(numbers: np.ndarray | pd.Index, *widths: int) -> list[pa.Array]:
        text = pa.array(np.asarray(numbers)).cast(pa.string())
        return [pc.utf8_lpad(text, width, "0") for width in widths]

    def words(names: pd.Index | np.ndarray) -> list[pa.Array]:
        text = pa.array(np.asarray(names, object), pa.string())
        short = pc.utf8_slice_codeunits(text, 0, 3)
        return [text, short, pc.utf8_upper(short), pc.utf8_lower(short)]

    sign = pa.array(np.where(offset < 0, "-", "+"))
    zone = digits(abs(offset) // 60, 2) + digits(abs(offset) % 60, 2)
    return {
        "year": digits(date.year, 4) + digits(date.year % 100, 2),
        "month": digits(date.month, 2, 1) + words(date.month_name()),
        "day": digits(date.day, 2, 1) + digits(date.day_of_year, 3, 1),
        "hour": digits(hour, 2, 1) + digits((hour - 1) % 12 + 1, 2, 1),
        "minute": digits(minute, 2, 1),
        "second": digits(seconds % 60, 2, 1),
        "fraction": digits(clock.microsecond, 6) + digits(clock.microsecond // 1000, 3),
        "half": words(np.where(hour % 24 < 12, "AM", "PM")),
        "offset": [pc.binary_join_element_wise(sign, zone[0], colon, zone[1], "") for colon in (":", "")],
        "clock": digits(100 * hour + minute, 1) + digits(seconds, 1) + digits(seconds / 3600, 1),
        "weekday": words(date.day_name()) + digits(date.day_of_week, 1) + digits(date.day_of_week + 1, 1),
        "unix": digits(unix // 1_000_000, 1) + digits(unix // 1000, 1),
    }
