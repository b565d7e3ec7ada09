"""Runs the network over a group's overlapping windows of days, and blends their answers."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.models.city.blocks import block_count
from metatsi_jax.models.city.inputs import padded_tile
from metatsi_jax.models.city.network import CityNetwork
from metatsi_jax.models.city.prediction import Prediction
from metatsi_jax.models.city.settings import CitySettings
from metatsi_jax.models.interface import Progress
from metatsi_jax.tables import tiling
from metatsi_jax.tables.corpus import City
from metatsi_jax.training.trainable import Params

# The longest window for each cadence: a season of hours, four weeks of quarter hours, a week of minutes.
_WINDOW_DAYS = {8: 182, 24: 84, 48: 56, 144: 28, 480: 14, 1440: 7}
_LEAST_WIDTH = 0.02  # in deviations; it caps a window's weight in the blend

# XLA's older CPU code generator compiles this network a quarter sooner, and its code is as fast. An unknown
# option is an error, so it is passed only to the version that is known to have it.
_QUICK_COMPILE = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__[:2] == (0, 10) else {}

Result = TypeVar("Result")


class WindowModel(NamedTuple):
    settings: CitySettings
    params: Params

    def predict(
        self,
        city: City,
        active: Bool[np.ndarray, " t"],
        wanted: Bool[np.ndarray, "k t"],
        projection: Float[np.ndarray, "layers LAYERS"],
        pool: Executor,
        advance: Progress = lambda _: None,
    ) -> Float[np.ndarray, "layers k t"]:
        """Sums of the prediction's layers for the city's first k sensors, in its units.

        A window is run only if some sensor has both a reading and a wanted cell in it. Where no window had
        a sensor's reading, all its layers are 0.
        """
        observed = ~np.isnan(city.values[: len(wanted)])
        windows = [
            each
            for each in plan(city)
            if (wanted[:, each.steps].any(1) & observed[:, each.steps].any(1)).any()
        ]
        run = functools.partial(self._run, city, active, len(wanted), projection)
        devices = itertools.cycle(jax.local_devices())
        blend = tiling.Blend(len(projection), *wanted.shape)
        answers = in_order(pool, (functools.partial(run, each, next(devices)) for each in windows))
        for window, (layers, precision) in zip(windows, answers, strict=True):
            blend.add(slice(None), window, layers, precision)
            advance(len(wanted) / len(windows))
        return np.divide(blend.totals, blend.weights, out=blend.totals, where=blend.weights > 0)

    def _run(
        self,
        city: City,
        active: Bool[np.ndarray, " t"],
        targets: int,
        projection: Float[np.ndarray, "layers LAYERS"],
        window: tiling.Window,
        device: jax.Device,
    ) -> tuple[Float[np.ndarray, "layers k steps"], Float[np.ndarray, "k steps"]]:
        """One window's layers and their precision: a window that cannot see past a gap's end counts less."""
        shape = tiling.padded_size(city.sensors), tiling.padded_days(len(window.days))
        tile, scaling = padded_tile(
            city.values[:, window.steps], active[window.steps], city.weekday[window.days], shape
        )
        program = compiled(self.settings, *shape, city.slots)
        layers = np.asarray(program(*jax.device_put((self.params, tile), device))[0])
        cells = slice(targets), slice(len(window.taper))
        projected = (
            np.tensordot(projection.astype(np.float32), layers, 1)[:, *cells] * scaling.scale[:targets]
        )
        projected += projection[:, :2].sum(1)[:, None, None] * scaling.centre[:targets]
        width = np.asarray(Prediction.unstacked(layers[:, *cells]).width(0.8))
        return projected, tile.observed[:targets].max(1, keepdims=True) / (width + _LEAST_WIDTH) ** 2


def plan(city: City) -> list[tiling.Window]:
    longest = next(days for slots, days in _WINDOW_DAYS.items() if city.slots <= slots)
    return tiling.windows(city.days, city.slots, longest, longest // 7)


def in_order(pool: Executor, calls: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Each call's result. Only a few run ahead, so that results cannot pile up."""
    running: collections.deque = collections.deque()
    for call in calls:
        running.append(pool.submit(call))
        if len(running) > 4 * jax.local_device_count():
            yield running.popleft().result()
    yield from (each.result() for each in running)


# A compiled shape holds about 1,000 memory maps, and Linux allows a process 65,530.
@functools.lru_cache(16)
def compiled(settings: CitySettings, sensors: int, days: int, slots: int) -> Callable:
    """The jitted network for one shape of tile. It is freed when it leaves the cache.

    It returns the last state too: as an output, that stays out of XLA's scratch block, which would
    otherwise be too large for malloc to reuse.
    """
    network = CityNetwork(settings, block_count(sensors, days * slots, jax.default_backend()))
    return jax.jit(
        lambda params, tile: network.apply({"params": params}, tile), compiler_options=_QUICK_COMPILE
    )
