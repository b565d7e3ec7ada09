"""`impute` and `estimate`."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Generic, Unpack

from metatsi_jax.filling.findings import Findings
from metatsi_jax.filling.frames import Table, fill
from metatsi_jax.filling.options import FillOptions, takes_fill_options
from metatsi_jax.models.interface import Request


@dataclasses.dataclass(frozen=True)
class Estimate(Generic[Table]):
    """A filled table with its intervals.

    Attributes:
        value: The readings and the fills.
        lower: The lower end of each fill's interval. At a reading it equals `value`.
        upper: The upper end, likewise.
        imputed: True where a value is a fill.
        findings: What was detected, set aside and left empty.
        level: The probability that an interval holds the true value.
        options: The options of the fill.
        readings: The table that was filled, if `at` gave the result other rows.
    """

    value: Table
    lower: Table
    upper: Table
    imputed: Table
    findings: Findings
    level: float | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    readings: Table | None = dataclasses.field(default=None, repr=False)


@takes_fill_options
def impute(table: Table, *, at: Iterable[Any] | None = None, **options: Unpack[FillOptions]) -> Table:
    """Fills the gaps of a table. Readings are never changed.

    Args:
        table: A DataFrame with one column per sensor, or a Series, indexed by time and with NaN in its gaps.
        at: The timestamps to answer at, in place of the table's rows.

    Returns:
        A table of the same type, with the same columns.
    """
    return fill(table, Request.of(options["statistic"]), at=at, **options).layers[0]


@takes_fill_options
def estimate(
    table: Table, level: float = 0.9, *, at: Iterable[Any] | None = None, **options: Unpack[FillOptions]
) -> Estimate[Table]:
    """Fills the gaps of a table as `impute` does, and gives each fill an interval.

    Args:
        table: A DataFrame with one column per sensor, or a Series, indexed by time and with NaN in its gaps.
        level: The probability, from 0.5 to 0.99, that an interval holds the true value.
        at: The timestamps to answer at, in place of the table's rows.
    """
    request = Request.of(options["statistic"], level)
    (value, lower, upper), imputed, findings = fill(table, request, at=at, **options)
    return Estimate(value, lower, upper, imputed, findings, level, options, None if at is None else table)
