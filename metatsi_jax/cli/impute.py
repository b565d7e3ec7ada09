"""`metatsi impute`."""

import warnings

import pandas as pd

from metatsi_jax.aggregates.sums import Totals, check_summable, summed
from metatsi_jax.cli import job
from metatsi_jax.cli.options import Options
from metatsi_jax.evaluation.backtest import evaluate
from metatsi_jax.filling import preparing
from metatsi_jax.filling.api import Estimate, LeftEmptyWarning, fill
from metatsi_jax.models.interface import Request
from metatsi_jax.report import summary
from metatsi_jax.tables.reading import Layout
from metatsi_jax.tables.writing import PAGE_SUFFIXES, TABLE_SUFFIXES, check_fits, write_table


def run(options: Options) -> None:
    _check(options)
    keywords = job.keywords(options)
    loaded = job.load(options.files, options.hints, options.drop_stuck)
    frame = loaded.frame
    at = preparing.regular_times(frame, options.grid) if options.grid else None
    if options.output:
        shape = len(frame if at is None else at), frame.shape[1]
        check_fits(options.output, shape, loaded.layout, options.imputed + 2 * options.interval)
    if options.totals:
        check_summable(frame, options.period)

    evaluation = None
    if options.report or (options.totals and frame.isna().any(axis=None)):
        evaluation = evaluate(frame, options.level, statistic=options.statistic, **keywords)
    level = options.level if options.interval or options.totals or options.report else None
    with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):  # the summary says it
        (value, *ends), imputed, findings = fill(
            frame, Request.of(options.statistic, level), at=at, **keywords
        )
    lines = summary.fill_lines(value, imputed, findings)
    if findings.stuck_sensors:
        lines.append("Pass --drop_stuck to fill their frozen runs.")
    if at is not None:
        lines += _grid_lines(frame, at, findings.cadence)
    job.say(lines)

    if options.output:
        extras = {"imputed": imputed} if options.imputed else {}
        extras |= {"lower": ends[0], "upper": ends[1]} if options.interval else {}
        write_table(options.output, value, loaded.layout, extras)
        print(f"Wrote {options.output}.")
    if level is None:
        return
    filled = Estimate(value, ends[0], ends[1], imputed, findings)
    if options.totals:
        _write_totals(options.totals, summed(filled, evaluation, options.period))
        print(f"Wrote {options.totals}.")
    if options.report:
        from metatsi_jax.report import write_report  # imports matplotlib

        write_report(options.report, filled, evaluation, title=loaded.name, notes=loaded.notes)
        print(f"Wrote {options.report}.")


def _check(options: Options) -> None:
    if not (options.output or options.totals or options.report):
        raise ValueError("say where the result goes, as in --output=filled.csv")
    if options.totals and (options.grid or options.statistic != "mean"):
        raise ValueError("--totals adds up means at the file's own steps; leave out --grid and --statistic")
    job.check_outputs(
        options.files,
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
