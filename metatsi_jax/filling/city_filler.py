"""Runs the city model over a table's tiles and blends their answers."""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from metatsi_jax.filling.city_plan import Job, plan
from metatsi_jax.filling.problem import Part, Problem, Request
from metatsi_jax.filling.threads import one_blas_thread
from metatsi_jax.filling.tiling import Blend
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.models.interface import Params
from metatsi_jax.tables.tiles import padded_tile

_BLOCK_CELLS = 12_288  # the per-cell network's activations for this many stay in cache


def fill_city(
    model: CityModel, params: Params, problem: Problem, request: Request, advance: Callable[[float], object]
) -> Iterator[Part]:
    """Yields each group of sensors as it is finished. `advance` hears of every sensor's worth of work."""
    plans = [(group, plan(problem, group)) for group in problem.groups()]
    jobs = [job for _, group_jobs in plans for job in group_jobs]
    # Two tiles at a time keep a device busy between its small operations.
    with ThreadPoolExecutor(2 * jax.local_device_count()) as pool, one_blas_thread():
        try:
            run = functools.partial(_run, params, problem, request)
            programs = [_program(model, *job.shape, problem.grid.slots) for job in jobs]
            answers = pool.map(run, jobs, programs, itertools.cycle(jax.local_devices()))
            for group, group_jobs in plans:
                sensors = np.sort(group.members)
                blend = Blend(request.layers, len(sensors), problem.grid.steps)
                for job, (layers, width) in zip(group_jobs, answers, strict=False):
                    # Weighted by precision: a tile that cannot see past a gap's end counts less.
                    blend.add(
                        np.searchsorted(sensors, job.sensors[job.targets]), job.window, layers, width**-2
                    )
                    advance(len(sensors) / len(group_jobs))
                yield Part(sensors, np.divide(blend.totals, blend.weights, out=blend.totals))
        finally:
            pool.shutdown(cancel_futures=True)


def _run(
    params: Params, problem: Problem, request: Request, job: Job, program: Callable, device: jax.Device
) -> tuple[Float[np.ndarray, "layers k steps"], Float[np.ndarray, "k steps"]]:
    """One tile's answers for its targets, and their uncertainty in normalised units."""
    steps, slots = problem.steps_of(job.days), problem.grid.slots
    block = problem.city.values[np.ix_(job.sensors, steps)]
    tile, scaling = padded_tile(block, problem.active[steps], problem.city.weekday[job.days], job.shape)
    answers = program(
        *jax.device_put((params, tile), device), request.statistic == "median", request.level or 0.9
    )[0]
    first = np.searchsorted(job.days, job.window.days[0]) * slots
    answers = np.asarray(answers)[:, job.targets, first : first + len(job.window.taper)]
    layers = answers[: request.layers] * scaling.scale[job.targets] + scaling.centre[job.targets]
    return layers, answers[3] + 0.02


# A compiled shape holds about 1,000 memory maps, and Linux allows a process 65,530.
@functools.lru_cache(16)
def _program(model: CityModel, sensors: int, days: int, slots: int) -> Callable:
    """The jitted model for one shape of tile. It is freed when it leaves the cache."""
    most = max(_BLOCK_CELLS // (days * slots), 1)
    block = max(size for size in range(1, most + 1) if sensors % size == 0)

    def predict(
        params: Params, tile: Tile, median: Array, level: Array
    ) -> tuple[Float[Array, "4 n t"], tuple]:
        prediction = model.predict(params, tile, sensors // block)
        value = jnp.where(median, prediction.median, prediction.mean)
        width = prediction.below[1] + prediction.above[1]
        # As outputs, these stay out of XLA's scratch block, which is too large for malloc to reuse.
        return jnp.stack([value, *model.interval(prediction, level), width]), prediction.workspace

    return jax.jit(predict)
