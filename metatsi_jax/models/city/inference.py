"""Runs the city model over a table's tiles and blends their answers."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import jax
import numpy as np
from jaxtyping import Float

from metatsi_jax.models.city.blocks import block_count
from metatsi_jax.models.city.inputs import padded_tile
from metatsi_jax.models.city.network import CityNetwork
from metatsi_jax.models.city.plan import Job, plan
from metatsi_jax.models.city.prediction import Prediction, layer_weights
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.tables.threads import one_blas_thread
from metatsi_jax.tables.tiling import Blend
from metatsi_jax.training.trainable import Params

if TYPE_CHECKING:
    from metatsi_jax.models.city.model import CityModel


def fill_city(
    model: CityModel, params: Params, task: Task, request: Request, advance: Progress
) -> Iterator[GroupResult]:
    """Yields each group of sensors as it is finished. `advance` hears of every sensor's worth of work."""
    plans = [(group, plan(task, group)) for group in task.groups]
    jobs = [job for _, group_jobs in plans for job in group_jobs]
    # Two tiles at a time keep a device busy between its small operations.
    with ThreadPoolExecutor(2 * jax.local_device_count()) as pool, one_blas_thread():
        try:
            run = functools.partial(_run, model, params, task, request)
            programs = [_program(model, *job.shape, task.city.slots) for job in jobs]
            answers = pool.map(run, jobs, programs, itertools.cycle(jax.local_devices()))
            for group, group_jobs in plans:
                sensors = np.sort(group.members)
                blend = Blend(request.layers, len(sensors), len(task.active))
                for job, (layers, width) in zip(group_jobs, answers, strict=False):
                    # Weighted by precision: a tile that cannot see past a gap's end counts less.
                    blend.add(
                        np.searchsorted(sensors, job.sensors[job.targets]), job.window, layers, width**-2
                    )
                    advance(len(sensors) / len(group_jobs))
                yield GroupResult(sensors, np.divide(blend.totals, blend.weights, out=blend.totals))
        finally:
            pool.shutdown(cancel_futures=True)


def _run(
    model: CityModel,
    params: Params,
    task: Task,
    request: Request,
    job: Job,
    program: Callable,
    device: jax.Device,
) -> tuple[Float[np.ndarray, "layers k steps"], Float[np.ndarray, "k steps"]]:
    """One tile's answers for its targets, and their uncertainty in normalised units."""
    steps, slots = task.city.steps_of(job.days), task.city.slots
    block = task.city.values[np.ix_(job.sensors, steps)]
    tile, scaling = padded_tile(block, task.active[steps], task.city.weekday[job.days], job.shape)
    answers = program(*jax.device_put((params, tile), device))[0]
    first = np.searchsorted(job.days, job.window.days[0]) * slots
    answers = np.asarray(answers)[:, job.targets, first : first + len(job.window.taper)]
    layers = np.tensordot(layer_weights(*request, model.interval_scale), answers, 1)
    return layers * scaling.scale[job.targets] + scaling.centre[job.targets], Prediction.unstacked(
        answers
    ).width(0.8) + 0.02


# A compiled shape holds about 1,000 memory maps, and Linux allows a process 65,530.
@functools.lru_cache(16)
def _program(model: CityModel, sensors: int, days: int, slots: int) -> Callable:
    """The jitted model for one shape of tile. It is freed when it leaves the cache."""
    network = CityNetwork(model, block_count(sensors, days * slots, jax.default_backend()))
    return jax.jit(lambda params, tile: network.apply({"params": params}, tile))
