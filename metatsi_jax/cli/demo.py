"""`metatsi demo`."""

import importlib.resources

from matplotlib.figure import Figure

from metatsi_jax.cli import job
from metatsi_jax.cli.evaluate import print_overall
from metatsi_jax.cli.options import Options
from metatsi_jax.cli.terminal import say
from metatsi_jax.evaluation.backtest import Evaluation, evaluate
from metatsi_jax.filling.api import Estimate, estimate
from metatsi_jax.report import plots, summary
from metatsi_jax.tables.writing import atomic_path

SAMPLE = str(importlib.resources.files("metatsi_jax.sample") / "counts.csv")
_CREDIT = "Hourly pedestrian counts by Heart of the City Auckland, CC BY 4.0"


def run(options: Options) -> None:
    job.check_outputs(options, (options.output, (".png", ".svg", ".pdf")))
    say([f"{_CREDIT}."])
    frame = job.load([SAMPLE], {}).frame
    filled = estimate(frame, holidays="NZ", progress=True)
    say(summary.fill_lines(filled.value, filled.imputed, filled.findings))
    evaluation = evaluate(frame, holidays="NZ", progress=True)
    print_overall(evaluation)
    with atomic_path(options.output) as scratch:
        _picture(filled, evaluation).savefig(scratch, dpi=110)
    say([f"Wrote {options.output}.", f"The sample is {SAMPLE}"])


def _picture(filled: Estimate, evaluation: Evaluation) -> Figure:
    figure = Figure(figsize=(10, 6), layout="constrained")
    real, mock = figure.subplots(2)
    sensor = filled.imputed.sum().idxmax()
    gap = filled.value.index[filled.imputed[sensor]].to_series().median()
    plots.plot_series(filled, sensor, around=gap, ax=real).set_title(
        f"A real gap, filled: {sensor}", loc="left", pad=plots.TITLE_PAD
    )
    plots.plot_hidden(evaluation, ax=mock)
    figure.supxlabel(_CREDIT, fontsize="small", color="grey")
    return figure
