"""The network as compiled programs, arranged to suit the backend. Every arrangement gives the same layers.

An accelerator takes many tiles at once. A CPU takes one: each core gets a lane of its sensors, and works
through that in blocks whose activations stay in its cache.
"""

import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from metatsi_jax.models.city.network import CityNetwork
from metatsi_jax.models.city.prediction import LAYERS
from metatsi_jax.models.city.settings import CitySettings
from metatsi_jax.models.city.state import Observations, State
from metatsi_jax.models.city.step import Common, Shared, Step
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.tables.tiles import stack
from metatsi_jax.training.trainable import Params

_BLOCK_CELLS = 2304
_BATCH_CELLS = 4_000_000  # their activations take a few GB
_LARGE_TILE_CELLS = 100_000  # a smaller tile's time is nearly all compiling

Projection = Float[np.ndarray, "k LAYERS"]  # the sums of the network's layers that are wanted
Program = Callable[[Params, Sequence[Tile], Projection], Sequence[Float[np.ndarray, "k n t"]]]


def batch_size(tiles: int, cells: int, platform: str) -> int:
    """How many of these tiles to run at once: as many as fit, in equal batches."""
    most = 1 if platform == "cpu" else max(_BATCH_CELLS // cells, 1)
    return math.ceil(tiles / math.ceil(tiles / most))


# A compiled shape holds about 1,000 memory maps, and Linux allows a process 65,530.
@functools.lru_cache(16)
def compiled(
    settings: CitySettings, batch: int, sensors: int, days: int, slots: int, platform: str
) -> Program:
    """The program for one shape of tile. It is freed when it leaves the cache."""
    if platform != "cpu":
        return in_batches(settings, batch)
    lanes = math.gcd(sensors, 2 ** int(math.log2(os.cpu_count() or 1)))
    most = max(_BLOCK_CELLS // (days * slots), 1)
    block = max(size for size in range(1, most + 1) if sensors // lanes % size == 0)
    return in_lanes(settings, lanes, block, careful=sensors * days * slots >= _LARGE_TILE_CELLS)


def in_batches(settings: CitySettings, size: int) -> Program:
    """Takes up to `size` tiles, on the device that holds the weights."""
    network = jax.jit(jax.vmap(lambda *inputs: CityNetwork(settings).apply(*inputs)[0], (None, 0)))

    def run(params: Params, tiles: Sequence[Tile], projection: Projection) -> Sequence[np.ndarray]:
        layers = network({"params": params}, stack([*tiles, *[tiles[0]] * (size - len(tiles))]))
        sums = jnp.einsum("kl,blnt->bknt", projection, layers, precision="highest")
        return list(np.asarray(sums)[: len(tiles)])

    return run


def in_lanes(settings: CitySettings, lanes: int, block: int, careful: bool = False) -> Program:
    """`CityNetwork.__call__`, a part at a time. `lanes * block` must divide the sensors."""
    network, step = CityNetwork(settings), Step(settings)
    jit = functools.partial(jax.jit, compiler_options=_cpu_options(3 if careful else 1))

    @jit
    def start(params: Params, tile: Tile) -> tuple[list[State], Observations, list[Params]]:
        state: Any = network.apply({"params": params}, tile, method="start")
        by_step = [
            jax.tree.map(lambda part, at=at: part[at], params["steps"]) for at in range(settings.steps)
        ]
        return jnp.split(state, lanes, 1), Observations.of(tile, block), by_step

    @jit
    def across(params: Params, states: list[State], tile: Tile, observations: Observations) -> Any:
        # Channel by channel, so that XLA can drop those that are not read.
        state = jnp.stack([jnp.concatenate(channel) for channel in zip(*states, strict=True)])
        return step.apply({"params": params}, state, tile, observations, method="across_sensors")

    @functools.partial(
        jax.jit, donate_argnames="state", compiler_options=_cpu_options(3, new_generator=careful)
    )
    def update(
        params: Params,
        tile: Tile,
        observations: Observations,
        shared: Shared,
        common: Common,
        state: State,
        lane: int,
    ) -> State:
        def on_block(first: Array, state: State) -> Any:
            inputs = (
                _cut(state, first, block),
                tile,
                *_cut((observations, shared), lane * state.shape[1] + first, block),
                common,
            )
            return step.apply({"params": params}, *inputs, method="update")

        return _by_block(on_block, state, block)

    @jit
    def head(params: Params, observations: Observations, state: State, lane: int) -> Array:
        def on_block(first: Array, _: Array) -> Any:
            inputs = _cut(state, first, block), _cut(observations, lane * state.shape[1] + first, block)
            return network.apply({"params": params}, *inputs, method="head")

        return _by_block(on_block, jnp.zeros((LAYERS, *state.shape[1:])), block)

    def layers_by_lane(params: Params, tile: Tile, cores: Executor) -> list[Array]:
        def on_lanes(part: Callable, *inputs: Any) -> list[Array]:
            jax.block_until_ready(inputs)
            return list(cores.map(lambda at: part(*inputs, states[at], at).block_until_ready(), range(lanes)))

        tile = jax.device_put(tile)
        states, observations, by_step = start(params, tile)
        for weights in by_step:
            inputs = tile, observations
            states = on_lanes(update, weights, *inputs, *across(weights, states, *inputs))
        return on_lanes(head, params, observations)

    def run(params: Params, tiles: Sequence[Tile], projection: Projection) -> Sequence[np.ndarray]:
        with ThreadPoolExecutor(lanes) as cores:
            return [
                np.hstack([np.tensordot(projection, lane, 1) for lane in layers_by_lane(params, tile, cores)])
                for tile in tiles
            ]

    return run


def _cpu_options(level: int, new_generator: bool = False) -> dict[str, Any]:
    """A higher level, and XLA's newer code generator, each take longer and give somewhat faster code.

    An unknown option is an error, so they go only to the version that is known to have them.
    """
    options = {
        "xla_backend_optimization_level": level,
        "xla_cpu_use_fusion_emitters": new_generator,
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_parallel_codegen_split_count": os.cpu_count() or 1,
    }
    return options if jax.__version_info__[:2] == (0, 10) else {}


def _cut(arrays: Any, first: Array, size: int) -> Any:
    """Some sensors' rows. Sensors are axis -2 of every array."""
    return jax.tree.map(
        lambda array: jax.lax.dynamic_slice_in_dim(array, first, size, -2, allow_negative_indices=False),
        arrays,
    )


def _by_block(rows_from: Callable[[Array, Array], Array], whole: Float[Array, "c n t"], size: int) -> Array:
    """Replaces each block of `whole`, in place, with `rows_from(its first sensor, whole)`."""

    def paste(whole: Array, first: Array) -> tuple[Array, None]:
        rows = rows_from(first, whole)
        return jax.lax.dynamic_update_slice_in_dim(whole, rows, first, 1, allow_negative_indices=False), None

    return jax.lax.scan(paste, whole, jnp.arange(0, whole.shape[1], size))[0]
