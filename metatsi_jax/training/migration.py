"""Brings a checkpoint of any released format up to today's."""

import math
from pathlib import Path
from typing import Any

import jax

from metatsi_jax.training import checkpoints
from metatsi_jax.training.checkpoints import Checkpoint
from metatsi_jax.training.trainable import Params, Trainable, describe, from_description


def migrated(kind: Any, saved: Checkpoint, folder: str | Path) -> Checkpoint:
    """The checkpoint with today's settings and weights, for a model of the class `kind`.

    In formats 1 and 2 no checksum covers the settings or the arrays' names. So the settings must at least
    be of the right types, and make a valid model that has exactly these arrays.
    """
    settings, params, is_old = saved.description, saved.params, saved.version < checkpoints.FORMAT_VERSION
    try:
        if hasattr(kind, "migrated"):
            settings, params = kind.migrated(settings, params, saved.version)
        model = from_description(kind, settings)
        if is_old and not (_well_typed(model) and _shapes(params) == _shapes(_template(model))):
            raise ValueError("the settings do not describe the arrays")
    except Exception as error:  # damaged settings can fail anywhere in a model's code
        if is_old:
            raise checkpoints.damaged(folder, saved.step) from error
        raise checkpoints.CheckpointError(
            f"{folder} holds a model that this version cannot build: {error}"
        ) from error
    return saved._replace(description=describe(model), params=params)


def _well_typed(model: Trainable) -> bool:
    """Whether each setting is like its default: a switch, a finite number, a name or a tuple of such."""
    return all(_alike(value, getattr(type(model), name, None)) for name, value in describe(model).items())


def _alike(value: Any, default: Any) -> bool:
    if default is None:
        return True
    if isinstance(default, tuple):
        return isinstance(value, tuple) and all(_alike(each, next(iter(default), None)) for each in value)
    if type(default) in (int, float):
        return value is None or (type(value) in (int, float) and math.isfinite(value))
    return isinstance(value, type(default))


def _template(model: Trainable) -> Params:
    return jax.eval_shape(model.init, jax.random.key(0))


def _shapes(params: Params) -> dict[str, tuple[int, ...]]:
    return {name: leaf.shape for name, leaf in checkpoints.named_leaves(params).items()}
