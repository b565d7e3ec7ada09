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
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.models.interface import Params
from metatsi_jax.tables.tiles import make_tile, padded

_BLOCK_CELLS = 8192  # the per-cell network's activations for this many stay in cache


def fill_city(
    model: CityModel, params: Params, problem: Problem, request: Request, advance: Callable[[float], object]
) -> Iterator[Part]:
    """Yields each group of sensors as it is finished. `advance` hears of every sensor's worth of work."""
    devices = itertools.cycle(jax.local_devices())
    with ThreadPoolExecutor(jax.local_device_count()) as pool:
        try:
            for group in problem.groups():
                jobs = plan(problem, group)
                answers = pool.map(functools.partial(_run, model, params, problem, request), jobs, devices)
                blend = _Blend(group.members, problem.grid.steps, request.layers)
                for job, (layers, width) in zip(jobs, answers, strict=True):
                    blend.add(
                        job.sensors[job.targets],
                        job.window.days[0] * problem.grid.slots,
                        layers,
                        job.window.taper / width**2,
                    )
                    advance(len(group.members) / len(jobs))
                yield blend.part()
        finally:
            pool.shutdown(cancel_futures=True)


class _Blend:
    """Overlapping answers, weighted by precision: a tile that cannot see past a gap's end counts less."""

    def __init__(self, sensors: np.ndarray, steps: int, layers: int) -> None:
        self.sensors = np.sort(sensors)
        self.totals, self.weights = np.zeros((layers, len(sensors), steps)), np.zeros((len(sensors), steps))

    def add(self, sensors: np.ndarray, start: int, layers: np.ndarray, weight: np.ndarray) -> None:
        rows, steps = np.searchsorted(self.sensors, sensors), slice(start, start + weight.shape[1])
        self.totals[:, rows, steps] += layers * weight
        self.weights[rows, steps] += weight

    def part(self) -> Part:
        return Part(self.sensors, np.divide(self.totals, self.weights, out=self.totals))


def _run(
    model: CityModel, params: Params, problem: Problem, request: Request, job: Job, device: jax.Device
) -> tuple[Float[np.ndarray, "layers k steps"], Float[np.ndarray, "k steps"]]:
    """One tile's answers for its targets, and their uncertainty in normalised units."""
    steps, slots = problem.steps_of(job.days), problem.grid.slots
    cells = (job.shape[0], job.shape[1] * slots)
    tile, scaling = make_tile(
        padded(problem.city.values[np.ix_(job.sensors, steps)], cells),
        padded(problem.active[steps], cells[1:], False),
        padded(problem.city.weekday[job.days], job.shape[1:], 0),
    )
    answers = _predict(
        model, *jax.device_put((params, tile), device), request.statistic == "median", request.level or 0.9
    )
    first = np.searchsorted(job.days, job.window.days[0]) * slots
    answers = np.asarray(answers)[:, job.targets, first : first + len(job.window.taper)]
    layers = answers[: request.layers] * scaling.scale[job.targets] + scaling.centre[job.targets]
    return layers, answers[3] + 0.02


@functools.partial(jax.jit, static_argnums=0)
def _predict(
    model: CityModel, params: Params, tile: Tile, median: Array, level: Array
) -> Float[Array, "4 n t"]:
    sensors, steps = tile.values.shape
    size = max(size for size in range(1, max(_BLOCK_CELLS // steps, 1) + 1) if sensors % size == 0)
    prediction = model.predict(params, tile, sensors // size)
    value = jnp.where(median, prediction.median, prediction.mean)
    return jnp.stack([value, *model.interval(prediction, level), prediction.below[1] + prediction.above[1]])
