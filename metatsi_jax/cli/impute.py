"""`metatsi impute`."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from metatsi_jax.aggregates import Aggregate, aggregate_many, check_aggregates
from metatsi_jax.cli import by_period, job
from metatsi_jax.cli.options import Options
from metatsi_jax.cli.terminal import say
from metatsi_jax.evaluation import evaluate
from metatsi_jax.filling import Estimate, FillOptions, fill, preparing
from metatsi_jax.models.interface import Request
from metatsi_jax.report import summary
from metatsi_jax.tables.writing import PAGE_SUFFIXES, TABLE_SUFFIXES, check_fits, write_rows, write_table


def run(options: Options) -> None:
    hows = list(dict.fromkeys(options.aggregate or (["total"] if options.totals else [])))
    _check(options, hows)
    loaded, fill_options = job.prepare(options)
    at = preparing.regular_times(loaded.frame, options.grid) if options.grid else None
    # Unmarked, a fill would pass for the reading that it replaces, or for a reading in the next run.
    extras = ["imputed"] if options.imputed or options.drop_suspects or loaded.fills else []
    extras += ["lower", "upper"] if options.interval or "lower" in loaded.fills else []
    if options.output:
        rows = loaded.frame if at is None else _on_rows(loaded.frame, at)
        check_fits(options.output, rows, loaded.layout, len(extras))
    if hows:
        check_aggregates(loaded.frame, hows, options.period, fill_options["kinds"])

    loaded, suspects = job.screened(loaded, options, fill_options)
    if options.suspects:
        write_rows(options.suspects, suspects)
        say([f"Wrote {options.suspects}."])
    if not (options.output or options.report or hows):
        return

    filled = _filled(loaded, at, options.level if "lower" in extras or options.report else None, fill_options)
    say(summary.fill_lines(filled.value, filled.imputed, filled.findings, filled.readings))
    if at is not None:
        say(_grid_lines(loaded.frame, at, filled.findings.cadence))
    if options.output:
        layers = {name: getattr(filled, name) for name in extras}
        say([*write_table(options.output, filled.value, loaded.layout, layers), f"Wrote {options.output}."])

    results: dict[Any, Aggregate] = {}
    if hows:
        earlier = loaded.fills.get("imputed")
        results = aggregate_many(
            loaded.frame, hows, options.period, options.level, fills=earlier, **fill_options
        )
        by_period.hand_over(results, options.totals)
    if options.report:
        evaluation = evaluate(loaded.frame, options.level, **fill_options)
        job.report(options, loaded, filled, evaluation, aggregates=results, suspects=suspects)


def _check(options: Options, hows: list[str]) -> None:
    if not (options.output or options.report or options.suspects or hows):
        raise ValueError("say where the result goes, as in --output=filled.csv")
    if hows and (options.grid or options.statistic != "mean"):
        raise ValueError(
            "--totals and --aggregate use means at the file's own steps; leave out --grid and --statistic"
        )
    tables = [(path, TABLE_SUFFIXES) for path in (options.output, options.totals, options.suspects)]
    job.check_outputs(options, *tables, (options.report, PAGE_SUFFIXES))


def _filled(
    loaded: job.Loaded, at: pd.DatetimeIndex | None, level: float | None, options: FillOptions
) -> Estimate:
    """The fill. Those of an earlier run come back as they were, with any interval that they had."""
    times = loaded.frame.index if at is None else at
    earlier = {name: _on_rows(layer, times) for name, layer in loaded.fills.items()}
    settled = earlier.get("lower" if level else "imputed")
    skip = None if settled is None else settled.notna().to_numpy()
    request = Request.of(options["statistic"], level)
    (value, *ends), imputed, findings = fill(loaded.frame, request, at=at, skip=skip, **options)
    lower, upper = ends or (value, value)
    filled = Estimate(
        value, lower, upper, imputed, findings, level, options, None if at is None else loaded.frame
    )
    if not earlier:
        return filled
    value = earlier["imputed"].fillna(value)
    lower, upper = np.fmin(lower, value), np.fmax(upper, value)
    if "lower" in earlier:
        lower, upper = earlier["lower"].fillna(lower), earlier["upper"].fillna(upper)
    return dataclasses.replace(
        filled, value=value, lower=lower, upper=upper, imputed=imputed | earlier["imputed"].notna()
    )


def _on_rows(frame: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
    """`reindex` for times among which an hour may be doubled."""
    own, wanted = (pd.MultiIndex.from_arrays([index, index.duplicated()]) for index in (frame.index, times))
    return frame.set_axis(own).reindex(wanted).set_axis(times)


def _grid_lines(frame: pd.DataFrame, at: pd.DatetimeIndex, cadence: pd.Timedelta) -> list[str]:
    lines = [
        f"Each value on the grid stands for {summary.duration(cadence)}, as a reading does; none is a sum."
    ]
    if unwritten := frame.count(axis=1)[~frame.index.isin(at)].sum():
        lines.append(f"Readings between the grid's times, used but not written: {unwritten:,}.")
    return lines
