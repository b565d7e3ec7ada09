"""Numbers, times and names as people read them."""

import pandas as pd


def duration(length: pd.Timedelta) -> str:
    """Such as "5 d 18 h": two units, of which the second is rounded."""
    unit = "h" if length >= pd.Timedelta(days=1) else "min" if length >= pd.Timedelta(hours=1) else "s"
    rounded = (length + pd.Timedelta(f"0.5{unit}")).floor(unit)
    parts = zip(rounded.components, ("d", "h", "min", "s"), strict=False)
    return " ".join([f"{count} {unit}" for count, unit in parts if count][:2]) or "0 s"


def stamp(time: pd.Timestamp) -> str:
    """The time on the table's own clock, with seconds only if it has them."""
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def counted(count: int, noun: str) -> str:
    """Such as "1 sensor" or "1,200 sensors"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """A share, which reads as 0% or 100% only if it is exactly that."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def figure(number: float) -> str:
    """Three significant digits, or all the whole ones."""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:#.3g}"


def label(name: object, most: int = 36) -> str:
    """A sensor's name on one line of at most `most` letters."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else f"{text[: most // 2]}...{text[3 - most // 2 :]}"
