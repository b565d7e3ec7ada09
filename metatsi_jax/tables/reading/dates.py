"""Dates from text, in the one order and language that fit every row and give a plausible series."""

import functools

import pandas as pd

from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.vocabulary import MONTH_NAMES, plain


def numeric_dates(texts: pd.Series, hints: Hints) -> pd.Series:
    """Dates such as 2024-01-31, 31.1.24 or 20240131. `texts` has an item for each distinct time."""
    distinct = _distinct(texts)
    dashed = distinct.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    dashed = dashed.str.replace(r"\D+", "-", regex=True).str.rstrip("-")
    dashed = dashed.str.replace(r"^(\d{4}-\d\d)$", r"\1-01", regex=True)  # a month stands for its first day
    year_first = dashed.str.match(r"\d{4}")
    if year_first.any() and not year_first.all() and not hints.date_order:
        raise ValueError(
            f"it mixes dates like {distinct[year_first].iloc[0]!r} and {distinct[~year_first].iloc[0]!r}, "
            "as when a spreadsheet has swapped some days and months. Check them, then pass date_order=."
        )
    orders = ["dmy", "ymd"] if distinct.str.contains(".", regex=False).all() else ["dmy", "mdy", "ymd"]
    return _in_order(dashed, [hints.date_order] if hints.date_order else orders, texts)


def worded_dates(texts: pd.Series, hints: Hints) -> pd.Series:
    """Dates with the month's name, such as "3 March 2024" or "Mar 3, 24"."""
    distinct = _distinct(texts)
    if distinct.empty:
        return _in_order(distinct, ["dmy"], texts)
    numbers = distinct.str.extract(r"(\d+)\D+(\d+)")
    words = distinct.str.replace(r"(?i)\d+(?:(?:st|nd|rd|th|er)\b)?|\bde\b", " ", regex=True).map(plain)
    orders = {None: ["dmy", "ymd"], "ymd": ["ymd"]}.get(hints.date_order, ["dmy"])
    readings = {
        language: _in_order(numbers[0] + "-" + words.map(months) + "-" + numbers[1], orders, texts)
        for language, months in _languages(set(words), hints).items()
    }
    return _agreed(_fitting_most(readings), texts, "language")


def _distinct(texts: pd.Series) -> pd.Series:
    return pd.Series(texts.unique(), texts.unique(), dtype="str").drop("", errors="ignore")


def _in_order(dashed: pd.Series, orders: list[str], texts: pd.Series) -> pd.Series:
    """The date of each of `texts`, whose distinct items index `dashed`."""
    has_century, year_first = dashed.str.contains(r"\d{4}"), dashed.str.match(r"\d{4}")

    def read_as(order: str) -> pd.Series:
        short = "-".join(f"%{letter}" for letter in order)
        first, last, brief = (
            pd.to_datetime(dashed, format=form, errors="coerce").dt.as_unit("us")
            for form in ("%Y-%m-%d", short.replace("y", "Y"), short)
        )
        return first.where(year_first, last.where(has_century, brief))

    readings = _fitting_most(
        {order: read_as(order) for order in (orders[:1] if year_first.all() else orders)}
    )
    if len(readings) > 1 and "ymd" in readings:
        # To mistake a two-digit year for the day scatters one month's days over as many years.
        spans = {order: dates.max() - dates.min() for order, dates in readings.items()}
        if not spans.pop("ymd") < min(spans.values()):
            del readings["ymd"]
        elif len(texts) > min(len(dashed) + 1, 31):  # too many times for one reading each year
            readings = {"ymd": readings["ymd"]}
    dates = _agreed(readings, dashed.index.to_series(), "date_order")
    return dates.reindex(texts).set_axis(texts.index)


def _fitting_most(readings: dict[str, pd.Series]) -> dict[str, pd.Series]:
    most = max(dates.count() for dates in readings.values())
    return {name: dates for name, dates in readings.items() if dates.count() == most}


def _agreed(readings: dict[str, pd.Series], texts: pd.Series, hint: str) -> pd.Series:
    """The first of the readings, unless another differs from it."""
    (first, dates), *others = readings.items()
    for other, rival in others:
        if (differs := dates.notna() & rival.notna() & (dates != rival)).any():
            row = differs.idxmax()
            raise ValueError(
                f"the date {texts[row]!r} could be {dates[row]:%d %B %Y} or {rival[row]:%d %B %Y}. "
                f"Pass {hint}={first!r} or {hint}={other!r}."
            )
    return dates


def _languages(words: set[str], hints: Hints) -> dict[str, dict[str, str]]:
    """Each different meaning of the words, among the languages that know most of them. English may mix in."""
    known = _month_numbers()
    if hints.language is not None and hints.language not in known:
        raise ValueError(f"language= takes a code such as hr or pl, not {hints.language!r}.")
    names = [hints.language] if hints.language else ["en"] if words <= set(known["en"]) else list(known)
    meanings: dict[tuple[tuple[str, str], ...], str] = {}
    for name in names:
        months = known["en"] | known[name]
        meanings.setdefault(tuple((word, months[word]) for word in sorted(words & set(months))), name)
    most = max(map(len, meanings))
    return {name: {"": "0", **dict(pairs)} for pairs, name in meanings.items() if len(pairs) == most}


@functools.cache
def _month_numbers() -> dict[str, dict[str, str]]:
    """The number of each month's name, by language."""
    from dateparser.data import language_order
    from dateparser.languages.loader import default_loader

    return {
        locale.shortname: {
            plain(word): str(number)
            for number, month in enumerate(MONTH_NAMES, 1)
            for word in locale.info.get(month, ())
        }
        for locale in default_loader.get_locales(languages=language_order)
    }
