"""`metatsi train`."""

import shlex

from metatsi_jax.cli import job
from metatsi_jax.cli.options import Options
from metatsi_jax.cli.terminal import say
from metatsi_jax.fine_tuning import fine_tune
from metatsi_jax.report import summary

_TOO_CLOSE_TO_CALL = 0.02


def run(options: Options) -> None:
    if not options.workdir:
        raise ValueError("say where the run is kept, as in --workdir=mine")
    tuning = fine_tune(
        {file: job.load([file], options.hints).frame for file in options.files},
        options.workdir,
        model=options.model,
        from_scratch=options.from_scratch,
        steps=options.steps,
        learning_rate=options.learning_rate,
        seed=options.seed,
        holidays=job.holidays(options),
        progress=True,
    )
    heading = "On readings hidden in the last quarter of the days, which training never saw:"
    table = summary.formatted(tuning.scores).to_string()
    say(["", heading, "", table, "", verdict(tuning.error_ratio, options.workdir)])


def verdict(error_ratio: float, workdir: str) -> str:
    change, flag = error_ratio - 1, f"--model={shlex.quote(workdir)}"
    if change < -_TOO_CLOSE_TO_CALL:
        return f"The result beats the bundled weights: its error is {-change:.1%} lower. Use it with {flag}"
    if change > _TOO_CLOSE_TO_CALL:
        return f"The result is worse than the bundled weights, by {change:.1%}. Keep to those, not {flag}"
    return f"The result cannot be told from the bundled weights. Keep to those, or use {flag}"
