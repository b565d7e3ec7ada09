"""`metatsi impute`."""

import dataclasses
import warnings

import numpy as np
import pandas as pd

from metatsi_jax.aggregates import Totals, aggregate_many, check_aggregates
from metatsi_jax.cli import job
from metatsi_jax.cli.options import Options
from metatsi_jax.cli.terminal import say
from metatsi_jax.evaluation.backtest import evaluate
from metatsi_jax.filling import preparing
from metatsi_jax.filling.api import Estimate, LeftEmptyWarning, fill
from metatsi_jax.models.interface import Request
from metatsi_jax.report import summary
from metatsi_jax.tables.reading import Layout
from metatsi_jax.tables.writing import PAGE_SUFFIXES, TABLE_SUFFIXES, check_fits, write_table


def run(options: Options) -> None:
    _check(options)
    loaded, fill_options = job.prepare(options)
    frame = loaded.frame
    at = preparing.regular_times(frame, options.grid) if options.grid else None
    # Columns that marked fills in an input stay, or the next run would take those fills for readings.
    extras = ["imputed"] if options.imputed or loaded.fills else []
    extras += ["lower", "upper"] if options.interval or "lower" in loaded.fills else []
    if options.output:
        check_fits(options.output, frame if at is None else _on_rows(frame, at), loaded.layout, len(extras))
    if options.totals:
        check_aggregates(frame, ["total"], options.period, fill_options.get("kinds"))

    evaluation = None
    if options.report:
        evaluation = evaluate(frame, options.level, **fill_options)
    level = options.level if "lower" in extras or options.report else None
    with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):  # the summary says it
        (value, *ends), imputed, findings = fill(
            frame, Request.of(options.statistic, level), at=at, **fill_options
        )
    filled = _with_earlier_fills(Estimate(value, *(ends or [value, value]), imputed, findings), loaded.fills)
    say(summary.fill_lines(filled.value, filled.imputed, findings))
    if at is not None:
        say(_grid_lines(frame, at, findings.cadence))

    if options.output:
        layers = {name: getattr(filled, name) for name in extras}
        say([*write_table(options.output, filled.value, loaded.layout, layers), f"Wrote {options.output}."])
    if options.totals:
        with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):
            sums = aggregate_many(
                frame,
                ["total"],
                options.period,
                options.level,
                fills=loaded.fills.get("imputed"),
                **fill_options,
            )
        _write_totals(options.totals, Totals.of(sums["total"]))
        say([f"Wrote {options.totals}."])
    if options.report:
        from metatsi_jax.report import write_report  # imports matplotlib

        write_report(options.report, filled, evaluation, title=loaded.name, notes=loaded.notes)
        say([f"Wrote {options.report}."])


def _with_earlier_fills(filled: Estimate, fills: dict[str, pd.DataFrame]) -> Estimate:
    """Fills that were published before come back as they were, with any interval that they had."""
    if not fills:
        return filled
    earlier = {name: _on_rows(layer, filled.value.index) for name, layer in fills.items()}
    value = earlier["imputed"].fillna(filled.value)
    lower, upper = np.fmin(filled.lower, value), np.fmax(filled.upper, value)
    if "lower" in earlier:
        lower, upper = earlier["lower"].fillna(lower), earlier["upper"].fillna(upper)
    imputed = filled.imputed | earlier["imputed"].notna()
    return dataclasses.replace(filled, value=value, lower=lower, upper=upper, imputed=imputed)


def _on_rows(frame: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
    """`reindex` for times among which an hour may be doubled."""
    own, wanted = (pd.MultiIndex.from_arrays([index, index.duplicated()]) for index in (frame.index, times))
    return frame.set_axis(own).reindex(wanted).set_axis(times)


def _check(options: Options) -> None:
    if not (options.output or options.totals or options.report):
        raise ValueError("say where the result goes, as in --output=filled.csv")
    if options.totals and (options.grid or options.statistic != "mean"):
        raise ValueError("--totals adds up means at the file's own steps; leave out --grid and --statistic")
    job.check_outputs(
        options,
        (options.output, TABLE_SUFFIXES),
        (options.totals, TABLE_SUFFIXES),
        (options.report, PAGE_SUFFIXES),
    )


def _grid_lines(frame: pd.DataFrame, at: pd.DatetimeIndex, cadence: pd.Timedelta) -> list[str]:
    lines = [
        f"Each value on the grid stands for {summary.duration(cadence)}, as a reading does; none is a sum."
    ]
    if unwritten := frame.count(axis=1)[~frame.index.isin(at)].sum():
        lines.append(f"Readings between the grid's times, used but not written: {unwritten:,}.")
    return lines


def _write_totals(path: str, totals: Totals) -> None:
    extras = {name: frame for name, frame in vars(totals).items() if name != "total"}
    write_table(path, totals.total, Layout("long", totals.total.index.name, "sensor", "total"), extras)
