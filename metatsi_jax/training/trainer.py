"""The outer loop (Algorithm 1, lines 1-9), with progress, validation and resumption."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm.auto import tqdm

from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.training import checkpoints
from metatsi_jax.training.outer_step import Schedule, TrainState, build_outer_step, make_optimiser
from metatsi_jax.training.resuming import resume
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
    """Meta-trains a model, and returns its weights.

    A step's batch and key depend on the seed and the step alone, so a run that resumes ends as an unbroken
    one would.

    Args:
        model: A frozen dataclass of settings, with `name`, `init` and `loss`.
        schedule: The steps, batch size, optimiser and seed.
        draw: `draw(rng, batch_size)` returns a batch of `Episodes`.
        workdir: Where checkpoints and the run's `history` are saved. A run that is found there resumes.
        params: The starting weights. By default the model draws them.
        validate: Returns the error of some weights. It is called at every checkpoint step, and at the last.
        checkpoint_every: Steps between checkpoints.
        data: Describes what `draw` reads, so that a workdir is never resumed on other data.
        progress: Whether to show a progress bar, and print the loss at each checkpoint step.
    """
    description = checkpoints.as_json(describe(model))
    settings = checkpoints.as_json({**dataclasses.asdict(schedule), "data": data})
    init, start_optimiser, outer_step = _compiled(
        _Program(type(model), repr(description), dataclasses.replace(schedule, seed=0), model)
    )
    key = jax.random.key(schedule.seed)
    params = init(key) if params is None else params
    state, start = TrainState(params, start_optimiser(params)), 0
    history: checkpoints.History = collections.defaultdict(lambda: np.full(schedule.steps, np.nan))
    if workdir is not None and checkpoints.latest_step(workdir) is not None:
        state, start, earlier = resume(workdir, model, settings, state)
        for name, values in earlier.items():
            history[name][:start] = values

    steps, reported = range(start + 1, schedule.steps + 1), start
    bar = tqdm(
        steps, model.name, schedule.steps, initial=start, disable=None if progress else True, leave=False
    )
    for step in bar:
        episodes = draw(np.random.default_rng([schedule.seed, step]), schedule.batch_size)
        state, info = outer_step(state, episodes, jax.random.fold_in(key, step))
        measured = jax.device_get(info.terms | {"loss": info.loss, "gradient_norm": info.gradient_norm})
        if not np.isfinite(list(measured.values())).all():
            raise _diverged(step, workdir)
        for name, value in measured.items():
            history[name][step - 1] = value
        if step % checkpoint_every and step < schedule.steps:
            continue
        line = f"step {step} of {schedule.steps}: loss {history['loss'][reported:step].mean():.4f}"
        if validate:
            history["validation"][step - 1] = error = validate(jax.device_get(state.params))
            line += f", validation error {error:.4f}"
        if workdir is not None:
            so_far = {name: values[:step] for name, values in history.items()}
            leaves = jax.tree.leaves(state.optimiser)
            checkpoints.save(
                workdir,
                checkpoints.Checkpoint(description, state.params, step, settings, leaves, history=so_far),
            )
        if progress:
            bar.write(line)
        reported = step
    return jax.device_get(state.params)


def validator(model: Trainable, batches: Sequence[Episodes]) -> Callable[[Params], float]:
    """A `validate` for `train`: the geometric mean, over fixed batches, of the weighted absolute error.

    Args:
        model: The model, whose `fill` is scored.
        batches: Episodes that training does not see.
    """
    fill = jax.jit(model.fill)

    def validate(params: Params) -> float:
        misses = ((np.abs(fill(params, batch.inputs) - batch.targets), batch.weights) for batch in batches)
        return float(
            np.exp(np.mean([np.log(np.average(miss, weights=weights) + 1e-3) for miss, weights in misses]))
        )

    return validate


@dataclasses.dataclass(frozen=True)
class _Program:
    """What a compiled step depends on. Runs that differ only in their seed or data share one."""

    kind: type
    settings: str
    schedule: Schedule
    model: Trainable = dataclasses.field(compare=False)


@functools.lru_cache(4)
def _compiled(program: _Program) -> tuple[Callable, Callable, Callable]:
    optimiser = make_optimiser(program.schedule)
    return jax.jit(program.model.init), jax.jit(optimiser.init), build_outer_step(program.model, optimiser)


def _diverged(step: int, workdir: str | Path | None) -> DivergedError:
    saved = None if workdir is None else checkpoints.latest_step(workdir)
    kept = "" if saved is None else f"; the checkpoint of step {saved} in {workdir} is kept"
    return DivergedError(
        f"the loss or its gradient is not finite at step {step}{kept}. Try a lower learning rate"
    )
