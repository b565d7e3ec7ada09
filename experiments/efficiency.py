"""Figure 2: the time and the parameters of adapting a code, against fitting a network to each series."""

import functools
from collections.abc import Callable

import jax
import numpy as np
import optax

from experiments.harness.display import markdown, panels
from experiments.harness.methods import Learned, digest, in_units_of
from experiments.harness.runner import Row, Study, clock, launch
from experiments.harness.tasks import Task, cast
from metatsi_jax.models.baselines.networks import minimise
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.readings import Readings
from metatsi_jax.tables.tiles import stack


def run(study: Study) -> None:
    config = study.config
    sources, targets = cast(config, "sources", "targets")
    (metatsi,) = study.methods(["metatsi_1d_across"])
    context, whole = study.context(study.source_tasks(sources)), study.task(targets[0], config.kept)
    params = metatsi.weights(context)
    size = optax.tree.size(params)
    # How each fills, and its parameters: those that all series share, and each series' own.
    strategies: dict[str, tuple[Callable[[City], np.ndarray], int, int]] = {
        "adapt a code": (functools.partial(metatsi.fill_with, params), size, metatsi.model.code),
        "fit each series": (_fitter(metatsi, config.fit_steps, config.fit_rate), 0, size),
    }
    rows = []
    for strategy, (fill, shared, own) in strategies.items():
        for count in sorted({min(count, whole.truth.sensors) for count in config.series}):
            truth, seen = (city.crop(slice(count), 0, city.days) for city in (whole.truth, whole.seen))
            task = Task(truth, seen, whole.kept)
            key = digest(strategy, metatsi.key(context), config.fit_steps, config.fit_rate, task.seen)
            result = study.cell(f"{strategy}, {count} series:", key, functools.partial(_timed, fill, task))
            rows.append({"strategy": strategy, "series": count, "parameters": shared + own * count} | result)
    results = study.results(rows)

    figure, axes = panels(1, 2, (4, 3))
    for panel, quantity in zip(axes.flat, ("seconds", "parameters"), strict=True):
        for strategy, line in results.groupby("strategy"):
            panel.semilogy(line["series"], line[quantity], "o-", label=strategy)
        panel.set(xlabel="series", ylabel=quantity)
    axes[0, 1].legend(frameon=False)
    table = results.set_index("strategy")[["series", "parameters", "seconds", "mae"]].round(3).astype(str)
    study.publish(markdown(table), efficiency=figure)


def _fitter(metatsi: Learned, steps: int, rate: float) -> Callable[[City], np.ndarray]:
    """Trains all of the same network's weights, from scratch and with no inner loop, on each series alone."""
    model = metatsi.varied(metatsi.label, inner_steps=0).model

    @jax.jit
    def fit(readings: Readings) -> jax.Array:
        series = Episodes(readings._replace(queries=readings.times), readings.values, readings.observed)
        params = minimise(
            lambda params: optax.tree.sum(model.loss(params, series, jax.random.key(0))),
            model.init(jax.random.key(0)),
            rate,
            steps,
        )
        return model.fill(params, readings)

    def fill(city: City) -> np.ndarray:
        return in_units_of(city, np.concatenate([fit(stack([each])) for each in metatsi.instances(city)]))

    return fill


def _timed(fill: Callable[[City], np.ndarray], task: Task) -> Row:
    fill(task.seen.crop(slice(2), 0, task.seen.days))  # compiles
    start = clock()
    filled = fill(task.seen)
    return {"seconds": clock() - start, "mae": float(np.abs(task.errors(filled)).mean())}


if __name__ == "__main__":
    launch(run)
