"""Figures 4 to 6: the cross-city MetaTSI-1D's codes by city, the series between two codes, and its fills."""

import functools
from collections.abc import Sequence

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from experiments.harness.cases import Trial
from experiments.harness.cities import load_cities
from experiments.harness.display import markdown, panels, with_spread
from experiments.harness.methods import fill
from experiments.harness.runner import Row, Study, launch
from metatsi_jax.models.batches import in_batches
from metatsi_jax.models.metatsi.model import MetaTSI1D
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.instances import pack, standardised, step_times
from metatsi_jax.tables.readings import Readings
from metatsi_jax.training.trainable import Params

_SHARES = np.linspace(0, 1, 5)
_BATCH = 8


def run(study: Study) -> None:
    config, rows, bends = study.config, [], []
    figures: dict[str, Figure] = {}
    sources, targets = load_cities(config, "sources", "targets")
    training = study.source_cases(sources)
    (metatsi,) = study.methods(["metatsi_1d_across"])
    model = metatsi.model
    adapt = jax.jit(jax.vmap(model.adapt, (None, 0)))
    for seed in study.seeds:
        params = study.weights(metatsi, training, seed)
        trials = [case.trial(seed) for case in (*training, *map(study.case, targets))]
        fills = [fill(model, params, trial.seen) for trial in trials]
        codes = np.concatenate(
            [
                in_batches(functools.partial(adapt, params), _series(model, trial.seen), _BATCH)
                for trial in trials
            ]
        )
        cities = np.concatenate([[trial.truth.name] * trial.truth.sensors for trial in trials])
        rows += [
            row | {"trained_on": place < len(training), "seed": seed}
            for place, row in enumerate(_summary(trials, fills, codes, cities))
        ]
        ends = _most_distant(pd.DataFrame(codes).groupby(cities).median())
        path = _path(model, params, _series(model, trials[0].seen)[0], ends)
        line = np.outer(1 - _SHARES, path[0]) + np.outer(_SHARES, path[-1])
        bends.append(100 * np.linalg.norm(path - line, axis=1).max() / np.linalg.norm(path[-1] - path[0]))
        figures = figures or {
            "codes": _codes_figure(codes, cities, seed),
            "interpolation": _path_figure(path, trials[0].truth.slots, ends.index),
            "fills": _fills_figure(trials[-config.examples :], fills[-config.examples :]),
        }
    by_city = study.results(rows).drop(columns="seed").groupby(["city", "trained_on"], sort=False)
    table = by_city.agg(with_spread, digits=2).reset_index("trained_on")
    bend = with_spread(pd.Series(bends), 0)
    study.publish(
        markdown(table.rename(columns=lambda name: name.replace("_", " "))),
        f"The decoded path leaves the straight line between its ends by at most {bend}% of its length.",
        **figures,
    )


def _series(model: MetaTSI1D, city: City) -> list[Readings]:
    times = step_times(city, model.clock_days)
    return [pack(times, row[None], times, (1, len(times), len(times))) for row in standardised(city).values]


def _summary(
    trials: Sequence[Trial], fills: Sequence[np.ndarray], codes: np.ndarray, cities: np.ndarray
) -> list[Row]:
    nearest = NearestNeighbors(n_neighbors=1).fit(codes).kneighbors(return_distance=False)[:, 0]
    return [
        {
            "city": trial.truth.name,
            "nearest_code_in_same_city": (cities[nearest] == cities)[cities == trial.truth.name].mean(),
            "by_chance": (trial.truth.sensors - 1) / (len(cities) - 1),
            "spread_of_fills_over_truth": np.nanstd(filled) / np.nanstd(trial.truth.values),
        }
        for trial, filled in zip(trials, fills, strict=True)
    ]


def _most_distant(centres: pd.DataFrame) -> pd.DataFrame:
    distances = pairwise_distances(centres)
    return centres.iloc[list(np.unravel_index(distances.argmax(), distances.shape))]


def _path(
    model: MetaTSI1D, params: Params, series: Readings, ends: pd.DataFrame
) -> Float[np.ndarray, "shares t"]:
    """The values decoded between two codes, at the times and in the units of one series."""
    between = np.column_stack([1 - _SHARES, _SHARES]) @ ends.to_numpy()
    return np.asarray(jax.jit(jax.vmap(model.decode, (None, 0, None)))(params, between, series))[..., 0]


def _codes_figure(codes: np.ndarray, cities: np.ndarray, seed: int) -> Figure:
    places = TSNE(perplexity=min(30, len(codes) / 4), random_state=seed).fit_transform(codes)
    figure, ((panel,),) = panels(1, 1, (7.5, 4.5))
    for number, city in enumerate(dict.fromkeys(cities)):
        panel.scatter(*places[cities == city].T, s=16, marker="o^s"[number // 10 % 3], label=city)
    panel.set(xticks=[], yticks=[], title="t-SNE of the codes")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _path_figure(path: Float[np.ndarray, "shares t"], slots: int, cities: pd.Index) -> Figure:
    figure, ((panel,),) = panels(1, 1, (10, 3))
    for share, series in zip(_SHARES, path, strict=True):
        panel.plot(
            np.arange(len(series)) / slots, series, color=(share, 0.35, 1 - share), label=f"μ = {share:g}"
        )
    panel.set(
        xlabel="day",
        ylabel="standardised value",
        title=f"From the median code of {cities[0]} to that of {cities[1]}",
    )
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _fills_figure(trials: Sequence[Trial], fills: Sequence[np.ndarray]) -> Figure:
    """Each city's middle sensor, whatever its error, and the histogram of all the city's hidden readings."""
    figure, axes = panels(len(trials), 2, (5.5, 2.1))
    axes[0, 0].get_gridspec().set_width_ratios([3, 1])
    for (series, histogram), trial, filled in zip(axes, trials, fills, strict=True):
        truth, sensor = trial.truth.values, trial.truth.sensors // 2
        days = np.arange(truth.shape[1]) / trial.truth.slots
        series.plot(days, truth[sensor], color="0.75", linewidth=1, label="truth")
        series.plot(days, filled[sensor], "C0", linewidth=1.2, label="fill")
        series.plot(days, trial.seen.values[sensor], "k.", markersize=4, label="kept")
        series.set_title(f"{trial.truth.name}, {np.isfinite(trial.seen.values).mean():.0%} kept", loc="left")
        hidden = np.isnan(trial.seen.values) & ~np.isnan(truth)
        edges = histogram.hist(truth[hidden], 40, color="0.75", density=True)[1]
        histogram.hist(
            filled[hidden].clip(edges[0], edges[-1]), edges, color="C0", density=True, histtype="step"
        )
        histogram.set_yticks([])
    axes[-1, 0].set_xlabel("day")
    axes[-1, 1].set_xlabel("hidden readings")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure


if __name__ == "__main__":
    launch(run)
