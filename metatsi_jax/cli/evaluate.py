"""`metatsi evaluate`."""

import warnings

from metatsi_jax.cli import job
from metatsi_jax.cli.options import Options
from metatsi_jax.cli.terminal import say
from metatsi_jax.evaluation.backtest import Evaluation, evaluate
from metatsi_jax.filling.api import LeftEmptyWarning, estimate
from metatsi_jax.report import summary
from metatsi_jax.tables.spreadsheet_text import protect
from metatsi_jax.tables.writing import PAGE_SUFFIXES, atomic_path

_SENSORS_SHOWN = 25


def run(options: Options) -> None:
    job.check_outputs(options, (options.output, (".csv",)), (options.report, PAGE_SUFFIXES))
    loaded, fill_options = job.prepare(options)
    evaluation = evaluate(
        loaded.frame, options.level, rounds=options.rounds, seed=options.seed, **fill_options
    )
    print_overall(evaluation)
    _print_sensors(evaluation)
    if options.output:
        scores = evaluation.by_sensor.reset_index()
        with atomic_path(options.output) as scratch:
            scores.assign(sensor=scores["sensor"].map(protect)).to_csv(
                scratch, index=False, encoding="utf-8-sig", lineterminator="\r\n"
            )
        say([f"Wrote {options.output}."])
    if options.report:
        from metatsi_jax.report import write_report  # imports matplotlib

        with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):  # the page says it
            filled = estimate(loaded.frame, options.level, **fill_options)
        write_report(options.report, filled, evaluation, title=loaded.name, notes=loaded.notes)
        say([f"Wrote {options.report}."])


def print_overall(evaluation: Evaluation) -> None:
    say(["", summary.backtest_line(evaluation), "", summary.overall_table(evaluation).to_string(), ""])


def _print_sensors(evaluation: Evaluation) -> None:
    scores = summary.sensor_scores(evaluation)
    heading = "By sensor, beside the mean errors of linear interpolation and the daily profile:"
    if len(scores) > _SENSORS_SHOWN:
        heading = (
            f"The {_SENSORS_SHOWN} largest errors of {len(scores):,} sensors; --output=scores.csv has all:"
        )
        scores = scores.nlargest(_SENSORS_SHOWN, "mae")
    say([heading, "", summary.formatted(scores).rename(summary.label).to_string(), ""])
