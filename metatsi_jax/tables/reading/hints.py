"""What a user can say about a file that is ambiguous by itself."""

import dataclasses
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

CHOICES = {
    "format": ("wide", "long", "day_rows", "scats", "utd19", "pems", "largest"),
    "date_order": ("dmy", "mdy", "ymd"),
    "decimal": (".", ","),
    "duplicates": ("first", "last", "mean", "sum"),
}


def _hint(default: Any, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": meaning})


@dataclasses.dataclass(frozen=True)
class Hints:
    """The keywords of `read`. Each field's `metadata["help"]` describes it for a flag of the same name.

    A field whose default is `()` takes one item or several. Any field may be given as text, and
    None stands for its default. A refusal spells the hint that settles it as `name=`.
    """

    time: Sequence[str] = _hint((), "The time column; or date and hour; or year, month, day, hour, minute.")
    sensor: Sequence[str] = _hint((), "The column, or columns, naming the sensor of each row.")
    value: Sequence[str] = _hint((), "The column, or columns, of readings.")
    missing: Sequence[str] = _hint((), "Numbers that mark a gap, such as -1.")
    not_missing: Sequence[str] = _hint((), "Numbers that look like marks of a gap but are readings.")
    only: Sequence[str] = _hint((), "The sensors to keep.")
    timezone: str | None = _hint(None, "The city's time zone, such as Europe/Berlin.")
    format: str | None = _hint(None, "The layout: " + ", ".join(CHOICES["format"]) + ".")
    date_order: str | None = _hint(None, "The order of day, month and year: dmy, mdy or ymd.")
    language: str | None = _hint(None, "The language of the months' names, such as hr or pl.")
    day_start: float | None = _hint(None, "The hour at which the file's days start, if not midnight.")
    duplicates: str | None = _hint(None, "What to keep of conflicting readings: first, last, mean or sum.")
    decimal: str | None = _hint(None, "The decimal mark: a point or a comma.")
    separator: str | None = _hint(None, "The character between cells; a space for aligned columns.")
    encoding: str | None = _hint(None, "The text encoding, if not Unicode or Windows-1252.")
    header: int | None = _hint(None, "The line that names the columns, counted from 1.")
    sheet: str | None = _hint(None, "The sheet of a workbook.")
    city: str | None = _hint(None, "The city to take from a UTD19 file.")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            given = getattr(self, field.name)
            if field.default == ():
                items = [str(item) for item in as_list(given)]
                if field.name.endswith("missing"):  # A refusal spells several as -1,-200.
                    items = [code for item in items for code in re.split(r",(?=-|\d{3})", item)]
                object.__setattr__(self, field.name, tuple(items))
            elif given is not None:
                object.__setattr__(self, field.name, _checked(field.name, given))


def as_list(given: Any) -> list[Any]:
    """None, one item or several, as a list."""
    if given is None:
        return []
    is_single = isinstance(given, str | bytes | os.PathLike) or not isinstance(given, Iterable)
    return [given] if is_single else list(given)


def _checked(name: str, given: Any) -> Any:
    text = str(given)
    if name in CHOICES and text not in CHOICES[name]:
        raise ValueError(f"{name}= takes one of {', '.join(map(repr, CHOICES[name]))}, not {given!r}.")
    if name == "header":
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(f"header= takes a line number from 1, not {given!r}.")
        return int(text)
    if name == "day_start":
        if not text.replace(".", "", 1).isdecimal() or float(text) >= 24:
            raise ValueError(f"day_start= takes an hour from 0 to 23, not {given!r}.")
        return float(text)
    if name == "separator":
        text = text.replace("\\t", "\t")
        if len(text) != 1:
            raise ValueError(f"separator= takes one character, not {given!r}.")
    return text
