"""`metatsi evaluate`."""

from metatsi_jax.cli import job
from metatsi_jax.cli.options import Options
from metatsi_jax.cli.terminal import say
from metatsi_jax.evaluation import Evaluation, evaluate
from metatsi_jax.filling import estimate
from metatsi_jax.report import summary
from metatsi_jax.tables.writing import PAGE_SUFFIXES, TABLE_SUFFIXES, write_rows

_SENSORS_SHOWN = 25


def run(options: Options) -> None:
    job.check_outputs(options, (options.output, TABLE_SUFFIXES), (options.report, PAGE_SUFFIXES))
    loaded, fill_options = job.prepare(options)
    suspects = None
    if options.drop_suspects or options.report:
        loaded, suspects = job.screened(loaded, options, fill_options)
    evaluation = evaluate(
        loaded.frame, options.level, rounds=options.rounds, seed=options.seed, **fill_options
    )
    print_overall(evaluation)
    _print_sensors(evaluation)
    if options.output:
        write_rows(options.output, evaluation.by_sensor.reset_index())
        say([f"Wrote {options.output}."])
    if options.report:
        filled = estimate(loaded.frame, options.level, **fill_options)
        job.report(options, loaded, filled, evaluation, suspects=suspects)


def print_overall(evaluation: Evaluation) -> None:
    say(["", summary.backtest_line(evaluation), "", summary.overall_table(evaluation).to_string(), ""])
    if doubts := summary.trust_lines(evaluation):
        say([*doubts, ""])


def _print_sensors(evaluation: Evaluation) -> None:
    scores = summary.sensor_scores(evaluation)
    heading = "By sensor, beside the mean errors of linear interpolation and the daily profile:"
    if len(scores) > _SENSORS_SHOWN:
        heading = (
            f"The {_SENSORS_SHOWN} largest errors of {len(scores):,} sensors; --output=scores.csv has all:"
        )
        scores = scores.nlargest(_SENSORS_SHOWN, "mae")
    say([heading, "", summary.formatted(scores).rename(summary.label).to_string(), ""])
