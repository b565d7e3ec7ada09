"""Takes a run up again from its workdir, in any released format."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from metatsi_jax.training import checkpoints
from metatsi_jax.training.checkpoints import CheckpointError, History
from metatsi_jax.training.migration import migrated
from metatsi_jax.training.outer_step import TrainState, learned_leaves
from metatsi_jax.training.trainable import Trainable, describe


def resume(
    workdir: str | Path, model: Trainable, settings: dict[str, Any], fresh: TrainState
) -> tuple[TrainState, int, History]:
    """The saved state, step and history, if that run had this model and these `settings`."""
    stored = checkpoints.load(workdir)
    saved = stored if stored.description.get("name") != model.name else migrated(type(model), stored, workdir)
    # The model and the schedule may both have `steps`, so each is compared on its own.
    pairs = ((saved.description, describe(model)), (saved.training or {}, settings))
    changed = [key for then, now in checkpoints.as_json(pairs) for key in now if then.get(key) != now[key]]
    if saved.optimiser is None:
        raise CheckpointError(f"{workdir} holds exported weights, not a run; choose a new workdir")
    if changed:
        raise CheckpointError(
            f"{workdir} holds a run with other settings ({', '.join(changed)}); choose a new workdir"
        )
    leaves = checkpoints.named_leaves(saved.params)
    params = _shaped_like(fresh.params, [leaves[name] for name in checkpoints.named_leaves(fresh.params)])
    moments = saved.optimiser
    if not _same_arrays(learned_leaves(stored.params), learned_leaves(saved.params)):
        # A migration moved the weights, so their moments start again. The rate keeps its place.
        moments = [
            np.full_like(leaf, saved.step) if np.issubdtype(leaf.dtype, np.integer) else leaf
            for leaf in jax.tree.leaves(fresh.optimiser)
        ]
    return TrainState(params, _shaped_like(fresh.optimiser, moments)), saved.step, saved.history or {}


def _shaped_like(tree: Any, leaves: list[np.ndarray]) -> Any:
    return jax.tree.unflatten(jax.tree.structure(tree), leaves)


def _same_arrays(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(np.array_equal, first, second))
