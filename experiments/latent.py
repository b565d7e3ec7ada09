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

from experiments.harness.display import markdown, panels
from experiments.harness.methods import Learned, in_batches
from experiments.harness.runner import Study, launch
from experiments.harness.tasks import Task, cast
from metatsi_jax.training.trainable import Params

_SHARES = np.linspace(0, 1, 5)


def run(study: Study) -> None:
    config = study.config
    sources, targets = cast(config, "sources", "targets")
    training = study.source_tasks(sources)
    tasks = [*training, *map(study.task, targets)]
    (metatsi,) = study.methods(["metatsi_1d_across"])
    params = metatsi.weights(study.context(training))

    adapt = functools.partial(jax.jit(jax.vmap(metatsi.model.adapt, (None, 0))), params)
    codes = np.concatenate([in_batches(adapt, metatsi.instances(task.seen)) for task in tasks])
    cities = np.concatenate([[task.truth.name] * task.truth.sensors for task in tasks])
    nearest = NearestNeighbors(n_neighbors=1).fit(codes).kneighbors(return_distance=False)[:, 0]
    fills = [metatsi.fill_with(params, task.seen) for task in tasks]
    centres = pd.DataFrame(codes).groupby(cities).median()
    distances = pairwise_distances(centres)
    ends = centres.iloc[list(np.unravel_index(distances.argmax(), distances.shape))]
    path = _path(metatsi, params, tasks[0], ends)
    line = np.outer(1 - _SHARES, path[0]) + np.outer(_SHARES, path[-1])
    bend = np.linalg.norm(path - line, axis=1).max() / np.linalg.norm(path[-1] - path[0])

    results = study.results(
        [
            {
                "city": task.truth.name,
                "trained_on": place < len(training),
                "nearest_code_in_same_city": (cities[nearest] == cities)[cities == task.truth.name].mean(),
                "by_chance": (task.truth.sensors - 1) / (len(cities) - 1),
                "spread_of_fills_over_truth": np.std(fill) / np.nanstd(task.truth.values),
            }
            for place, (task, fill) in enumerate(zip(tasks, fills, strict=True))
        ]
    )
    study.publish(
        markdown(results.set_index("city").round(2).rename(columns=lambda name: name.replace("_", " "))),
        f"The decoded path leaves the straight line between its ends by at most {bend:.0%} of its length.",
        codes=_codes_figure(codes, cities, config.seed),
        interpolation=_path_figure(path, tasks[0].truth.slots, ends.index),
        fills=_fills_figure(tasks[-config.examples :], fills[-config.examples :]),
    )


def _path(
    metatsi: Learned, params: Params, task: Task, centres: pd.DataFrame
) -> Float[np.ndarray, "shares t"]:
    """The series decoded between two codes, at the times and in the units of the task's first sensor."""
    between = np.column_stack([1 - _SHARES, _SHARES]) @ centres.to_numpy()
    decode = jax.jit(jax.vmap(metatsi.model.decode, (None, 0, None)))
    return np.asarray(decode(params, between, metatsi.instances(task.seen)[0]))[..., 0]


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


def _fills_figure(tasks: Sequence[Task], fills: Sequence[np.ndarray]) -> Figure:
    """Each city's middle sensor, whatever its error, and the histogram of all the city's hidden readings."""
    figure, axes = panels(len(tasks), 2, (5.5, 2.1))
    axes[0, 0].get_gridspec().set_width_ratios([3, 1])
    for (series, histogram), task, fill in zip(axes, tasks, fills, strict=True):
        truth, sensor = task.truth.values, task.truth.sensors // 2
        days = np.arange(truth.shape[1]) / task.truth.slots
        series.plot(days, truth[sensor], color="0.75", linewidth=1, label="truth")
        series.plot(days, fill[sensor], "C0", linewidth=1.2, label="fill")
        series.plot(days, task.seen.values[sensor], "k.", markersize=4, label="kept")
        series.set_title(f"{task.truth.name}, {task.kept:.0%} kept", loc="left")
        hidden = np.isnan(task.seen.values) & ~np.isnan(truth)
        edges = histogram.hist(truth[hidden], 40, color="0.75", density=True)[1]
        histogram.hist(
            fill[hidden].clip(edges[0], edges[-1]), edges, color="C0", density=True, histtype="step"
        )
        histogram.set_yticks([])
    axes[-1, 0].set_xlabel("day")
    axes[-1, 1].set_xlabel("hidden readings")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure


if __name__ == "__main__":
    launch(run)
