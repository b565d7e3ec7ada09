"""Numbers that stand for a gap: applies the ones the user names and refuses to guess at others."""

from collections.abc import Iterator, Sequence

import numpy as np

from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import parse_number
from metatsi_jax.tables.reading.source import Findings

_NINES = [99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999]
_HIGH = [*_NINES[2:], 32767, 65535, 2**31 - 1, 2**32 - 1]
# Publishers with several codes count on from the first: -999, -998, -997.
_NEARBY = 10
_FAR_BELOW = [-nines for nines in _NINES] + [-99, -200, -888, -8888, -9900, -32767, -32768, -(2**31)]
_FAR_BELOW += [step - nines for nines in (999, 9999, 99999) for step in range(1, _NEARBY)]
_LOW = [-1, -9, *_FAR_BELOW]


def blank(values: np.ndarray, is_gap: np.ndarray, findings: Findings) -> None:
    """Turns readings into gaps in place, and counts them."""
    findings.marked_missing += int(np.count_nonzero(~np.isnan(values[is_gap])))
    values[is_gap] = np.nan


def blank_missing(values: np.ndarray, hints: Hints, findings: Findings) -> None:
    for number in _in_both_precisions([parse_number(text) for text in hints.missing]):
        blank(values, values == number, findings)


def refuse_sentinels(values: np.ndarray, sensors: Sequence[str], hints: Hints) -> None:
    """Stops at a sensor's lowest or highest value if it looks like a code rather than a reading."""
    allowed = _in_both_precisions([parse_number(text) for text in hints.not_missing])
    suspects: dict[str, str] = {}
    for number, column in _suspects(values, [parse_number(text) for text in hints.missing]):
        if number not in allowed:
            suspects.setdefault(f"{number:.10g}" if number.is_integer() else f"{number:.7g}", sensors[column])
    if suspects:
        code, sensor = next(iter(suspects.items()))
        raise ValueError(
            f"{code} in sensor {sensor!r} looks like a code for a time without a reading. Pass "
            f"missing={','.join([*hints.missing, *suspects])} if so, or not_missing={code} if it is real."
        )


def _in_both_precisions(numbers: Sequence[float]) -> set[float]:
    known = [number for number in numbers if not np.isnan(number)]
    return {*known, *(float(np.float32(number)) for number in known if abs(number) < 1e38)}


def _suspects(values: np.ndarray, named: Sequence[float]) -> Iterator[tuple[float, int]]:
    """Each likely code and its column. Numbers next to a code that the user `named` are likely too."""
    near = [code + step for code in named if abs(code) >= 99 for step in range(-_NEARBY, _NEARBY + 1)]
    low, far_below, high = (_in_both_precisions([*codes, *near]) for codes in (_LOW, _FAR_BELOW, _HIGH))
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    # Where some sensors go a little below zero in earnest, as thermometers do, -1 is an ordinary value.
    is_signed = any(
        np.unique(column[(column < 0) & (column > -99)]).size > 1
        for column in (values[:, position] for position in np.flatnonzero(lowest < 0))
    )
    for position in map(int, np.flatnonzero(lowest < 0)):
        column, number = values[:, position], float(lowest[position])
        count = np.count_nonzero(column == number)
        if number not in low and not (number.is_integer() and count >= 3):
            continue
        rest = column[column > number]
        rest = rest[~np.isin(rest, list(far_below))]
        if rest.size == 0:
            yield number, position
        elif rest.min() >= 0:
            if not is_signed or number < -9 or count > max(2, int(np.count_nonzero(rest <= 1))):
                yield number, position
        elif number < 2 * rest.min() and (number in far_below or rest.min() - number > np.ptp(rest) > 0):
            yield number, position
    for position in map(int, np.flatnonzero(np.isin(highest, list(high)) & (highest > 0))):
        column, number = values[:, position], float(highest[position])
        rest = column[column < number]
        stands_apart = rest.size and (number > 2 * rest.max() or np.count_nonzero(column == number) >= 3)
        if (stands_apart and number > 1.2 * rest.max()) or (rest.size == 0 and number >= 9999):
            yield number, position
