"""Figure 2: the time and the parameters of adapting a code, against fitting a network to each series."""

import functools
from collections.abc import Callable

import jax
import numpy as np
import optax

from experiments.harness.cases import Case, Trial
from experiments.harness.cities import load_cities
from experiments.harness.display import markdown, panels, with_spread
from experiments.harness.methods import Method, fill
from experiments.harness.runner import Row, Study, clock, launch
from metatsi_jax.models import batches
from metatsi_jax.models.baselines.networks import minimise
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.instances import pack, step_times
from metatsi_jax.tables.readings import Readings
from metatsi_jax.tables.tiles import stack


def run(study: Study) -> None:
    config, rows = study.config, []
    sources, targets = load_cities(config, "sources", "targets")
    (metatsi,) = study.methods(["metatsi_1d_across"])
    fit_each = _fitter(metatsi, config.fit_steps, config.fit_rate)
    for seed in study.seeds:
        params = study.weights(metatsi, study.source_cases(sources), seed)
        size, whole = optax.tree.size(params), Case(targets[0], config.kept).trial(seed)
        # How each fills, and its parameters: those that all series share, and each series' own.
        strategies: dict[str, tuple[Callable[[City], np.ndarray], int, int]] = {
            "adapt a code": (functools.partial(fill, metatsi.model, params), size, metatsi.model.code),
            "fit each series": (fit_each, 0, size),
        }
        for strategy, (filler, shared, own) in strategies.items():
            for count in sorted({min(count, whole.truth.sensors) for count in config.series}):
                trial = Trial(*(city.crop(slice(count), 0, city.days) for city in whole))
                about = {
                    "strategy": strategy,
                    "series": count,
                    "parameters": shared + own * count,
                    "seed": seed,
                }
                rows.append(about | _timed(filler, trial))
    results = study.results(rows)

    figure, axes = panels(1, 2, (4, 3))
    for panel, quantity in zip(axes.flat, ("seconds", "parameters"), strict=True):
        for strategy, line in results.groupby("strategy"):
            panel.semilogy(line.groupby("series")[quantity].mean(), "o-", label=strategy)
        panel.set(xlabel="series", ylabel=quantity)
    axes[0, 1].legend(frameon=False)
    table = results.groupby(["strategy", "series", "parameters"])[["seconds", "mae"]].agg(with_spread)
    study.publish(markdown(table.reset_index(["series", "parameters"]).astype(str)), efficiency=figure)


def _fitter(metatsi: Method, steps: int, rate: float) -> Callable[[City], np.ndarray]:
    """Trains all of the same network's weights, from scratch and with no inner loop, on each series alone."""
    model, key = metatsi.varied(metatsi.label, inner_steps=0).model, jax.random.key(0)

    @jax.jit
    def fit(readings: Readings) -> jax.Array:
        series = Episodes(readings._replace(queries=readings.times), readings.values, readings.observed)
        params = minimise(
            lambda params: optax.tree.sum(model.loss(params, series, key)), model.init(key), rate, steps
        )
        return model.fill(params, readings)[0, :, 0]

    def fill_block(block: City) -> np.ndarray:
        times = step_times(block, model.clock_days)
        shape = (1, len(times), len(times))
        return np.stack([fit(stack([pack(times, series[None], times, shape)])) for series in block.values])

    def fill_city(city: City) -> np.ndarray:
        windows = batches.windows_of(city, bool(model.clock_days), model.window_steps)
        return batches.fill_in_windows(fill_block, windows, city)

    return fill_city


def _timed(filler: Callable[[City], np.ndarray], trial: Trial) -> Row:
    filler(trial.seen.crop(slice(1), 0, trial.seen.days))  # compiles
    start = clock()
    filled = filler(trial.seen)
    return {"seconds": clock() - start} | trial.errors(filled)


if __name__ == "__main__":
    launch(run)
