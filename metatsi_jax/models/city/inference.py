"""Fills a table: the network answers window by window, and the whole span then refines the long gaps."""

import functools
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

import jax
import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.models.bundled import bundled
from metatsi_jax.models.city import windows
from metatsi_jax.models.city.prediction import LEVELS, layer_weights
from metatsi_jax.models.city.span import refine
from metatsi_jax.models.city.span.merge import MergeSettings
from metatsi_jax.models.city.span.table import SpanTable
from metatsi_jax.models.city.windows import WindowModel
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.threads import one_blas_thread
from metatsi_jax.tables.tiling import Group
from metatsi_jax.training.trainable import Params

SpanWeights = tuple[MergeSettings, Params]


def fill_city(
    network: WindowModel, task: Task, request: Request, advance: Progress, span: SpanWeights | None = None
) -> Iterator[GroupResult]:
    """Yields each group of sensors as it is finished. Without `span`, its bundled weights serve."""
    # Two tiles at a time keep a device busy between its small operations.
    pool = ThreadPoolExecutor(2 * jax.local_device_count())
    try:
        with one_blas_thread():
            for group in task.groups:
                yield _fill_group(network, span, task, group, request, pool, advance)
    finally:
        pool.shutdown(cancel_futures=True)


def _fill_group(
    network: WindowModel,
    span: SpanWeights | None,
    task: Task,
    group: Group,
    request: Request,
    pool: Executor,
    advance: Progress,
) -> GroupResult:
    members = group.members
    city = task.city.crop(np.r_[members, group.halo], 0, task.city.days)
    wanted = (
        np.isnan(city.values[: len(members)]) & task.active if task.wanted is None else task.wanted[members]
    )
    table = SpanTable.of(city.values, task.covariates, city.weekday, task.year)
    refined = refine.cells_to_refine(table, wanted, len(windows.plan(city)) > 1)
    if not refined:
        weights = layer_weights(*request, network.settings.interval_scale)
        return GroupResult(members, network.predict(city, task.active, wanted, weights, pool, advance))

    span = span or bundled("span", MergeSettings)
    whole = window_layers(network, city, task.active, wanted, pool, lambda done: advance(done / 2))
    layers = np.tensordot(layer_weights(*request, (1.0,) * len(LEVELS)), whole, 1)
    calls = (
        functools.partial(refine.refine, *span, table, sensor, steps, whole[:, sensor], request)
        for sensor, steps in refined.items()
    )
    for (sensor, steps), answers in zip(refined.items(), windows.in_order(pool, calls), strict=True):
        layers[:, sensor, steps] = answers
        advance(len(members) / 2 / len(refined))
    return GroupResult(members, layers)


def window_layers(
    network: WindowModel,
    city: City,
    active: Bool[np.ndarray, " t"],
    wanted: Bool[np.ndarray, "k t"],
    pool: Executor,
    advance: Progress = lambda _: None,
) -> Float[np.ndarray, "LAYERS k t"]:
    """Every layer of the windows' prediction, with its intervals calibrated."""
    calibration = np.diag([1, 1, *network.settings.interval_scale * 2])
    return network.predict(city, active, wanted, calibration, pool, advance)
