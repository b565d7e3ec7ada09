"""Fits MetaTSI-2D to the one table that it is to fill."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import numpy as np
from jaxtyping import Float

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.instances import pack, step_times
from metatsi_jax.tables.tiles import stack
from metatsi_jax.training.outer_step import Schedule, TrainState, build_outer_step, make_optimiser

if TYPE_CHECKING:
    from metatsi_jax.models.metatsi.model import MetaTSI1D

FIT = Schedule(steps=500, learning_rate=3e-3, weight_decay=0.1)

_FITS = 5
_FOLDS = 10
_CHECK_EVERY = 10
_PATIENCE = 8  # checks without a better fit
_MOST_POINTS_PER_DAY = 96


def fit_and_fill(model: MetaTSI1D, block: City) -> Float[np.ndarray, "n t"]:
    """The mean of a few fits. Each holds out different readings, and stops where it predicts them best."""
    steps = block.values.shape[1]
    model = dataclasses.replace(
        model, clock_days=block.days, points=min(steps, _MOST_POINTS_PER_DAY * block.days) + 1
    )
    start, outer_step, fill = _compiled(model)
    times = step_times(block, model.clock_days)
    whole, observed = pack(times, np.nan_to_num(block.values), times), ~np.isnan(block.values.T)
    fold = np.random.default_rng(0).integers(_FOLDS, size=whole.values.shape)
    fills = []
    for seed in range(_FITS):
        held_out = observed & (fold == seed)
        used = (observed & ~held_out).astype(np.float32)
        batch = stack([Episodes(whole._replace(observed=used), whole.values, used)])
        state, tries = start(jax.random.key(seed)), []
        for step in range(1, FIT.steps + 1):
            state, _ = outer_step(state, batch, jax.random.key(seed))
            if step % _CHECK_EVERY == 0:
                answer = np.asarray(fill(state.params, batch.inputs))[0]
                tries.append((np.abs(answer - whole.values)[held_out].sum(), -step, answer))
                if step + min(tries)[1] >= _PATIENCE * _CHECK_EVERY:
                    break
        fills.append(min(tries)[2])
    return np.mean(fills, 0).T


@functools.lru_cache(4)
def _compiled(model: MetaTSI1D) -> tuple[Callable, Callable, Callable]:
    optimiser = make_optimiser(FIT)

    def start(key: jax.Array) -> TrainState:
        params = model.init(key)
        return TrainState(params, optimiser.init(params))

    return jax.jit(start), build_outer_step(model, optimiser), jax.jit(model.fill)
