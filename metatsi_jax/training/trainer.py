"""The outer loop (Algorithm 1, lines 1-9), with progress, validation and resumption."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm.auto import tqdm

from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.training import checkpoints
from metatsi_jax.training.outer_step import Schedule, TrainState, build_outer_step, make_optimiser
from metatsi_jax.training.trainable import Params, Trainable, describe


class DivergedError(ValueError):
    """The loss or its gradient stopped being finite."""


def train(
    model: Trainable,
    schedule: Schedule,
    draw: Callable[[np.random.Generator, int], Episodes],
    workdir: str | Path | None = None,
    *,
    params: Params | None = None,
    validate: Callable[[Params], float] | None = None,
    checkpoint_every: int = 500,
    data: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Params:
    """Meta-trains `model` on batches from `draw(rng, batch_size)`, and returns its weights.

    A step's batch depends on the seed and the step alone, so a run that resumes from `workdir` ends
    as an unbroken one would. `params` are the starting weights. `data` describes what `draw` reads,
    so that a workdir is never resumed on other data.
    """
    optimiser = make_optimiser(schedule)
    outer_step = build_outer_step(model, optimiser)
    description = _as_json(describe(model))
    settings = _as_json({**dataclasses.asdict(schedule), "data": data})
    if params is None:
        params = jax.jit(model.init)(jax.random.key(schedule.seed))
    state, start = TrainState(params, jax.jit(optimiser.init)(params)), 0
    if workdir is not None and checkpoints.latest_step(workdir) is not None:
        state, start = _resume(workdir, description, settings, state)

    losses = []
    steps = range(start + 1, schedule.steps + 1)
    for step in (
        bar := tqdm(
            steps, model.name, schedule.steps, initial=start, disable=None if progress else True, leave=False
        )
    ):
        episodes = draw(np.random.default_rng([schedule.seed, step]), schedule.batch_size)
        state, info = outer_step(state, episodes, jax.random.fold_in(jax.random.key(schedule.seed), step))
        if not np.isfinite(jax.tree.leaves(jax.device_get(info))).all():
            saved = None if workdir is None else checkpoints.latest_step(workdir)
            kept = "" if saved is None else f"; the checkpoint of step {saved} in {workdir} is kept"
            raise DivergedError(
                f"the loss or its gradient is not finite at step {step}{kept}. Try a lower learning rate"
            )
        losses.append(float(info.loss))
        if step % checkpoint_every and step < schedule.steps:
            continue
        if workdir is not None:
            leaves = jax.tree.leaves(state.optimiser)
            checkpoints.save(
                workdir, checkpoints.Checkpoint(description, state.params, step, settings, leaves)
            )
        if progress:
            error = f", validation error {validate(jax.device_get(state.params)):.4f}" if validate else ""
            bar.write(f"step {step} of {schedule.steps}: loss {np.mean(losses):.4f}{error}")
        losses.clear()
    return jax.device_get(state.params)


def validator(model: Trainable, batches: Sequence[Episodes]) -> Callable[[Params], float]:
    """The geometric mean, over fixed batches, of the fill's weighted absolute error."""
    fill = jax.jit(model.fill)

    def validate(params: Params) -> float:
        misses = ((np.abs(fill(params, batch.inputs) - batch.targets), batch.weights) for batch in batches)
        return float(
            np.exp(np.mean([np.log(np.average(miss, weights=weights) + 1e-3) for miss, weights in misses]))
        )

    return validate


def _as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(settings))


def _resume(
    workdir: str | Path, description: dict[str, Any], settings: dict[str, Any], fresh: TrainState
) -> tuple[TrainState, int]:
    saved = checkpoints.load(workdir)
    then, now = saved.description | (saved.training or {}), description | settings
    if changed := [key for key in now if then.get(key) != now[key]]:
        raise checkpoints.CheckpointError(
            f"{workdir} holds a run with other settings ({', '.join(changed)}); choose a new workdir"
        )
    if saved.optimiser is None:
        raise checkpoints.CheckpointError(
            f"{workdir} holds exported weights, not a run; choose a new workdir"
        )
    return TrainState(
        saved.params, jax.tree.unflatten(jax.tree.structure(fresh.optimiser), saved.optimiser)
    ), saved.step
