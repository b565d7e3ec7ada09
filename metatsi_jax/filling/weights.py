"""From whatever `model=` was given to a model and its weights."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from metatsi_jax.models import baselines, registry
from metatsi_jax.models.bundled import bundled
from metatsi_jax.models.interface import Imputer
from metatsi_jax.models.metatsi.model import UNFITTED_2D
from metatsi_jax.training import checkpoints
from metatsi_jax.training.trainable import Params

BUNDLED = ("city", "span", "metatsi_1d")


class Trained(NamedTuple):
    """A model with its weights. `impute` takes one as `model=`, so it need not be saved first.

    Args:
        model: The model, which holds its settings.
        params: Its weights, or None for a model that is fitted to the table that it fills.
    """

    model: Imputer
    params: Params | None = None


ModelChoice = str | os.PathLike | Trained | Callable[..., Any]


def resolve(choice: ModelChoice) -> Trained:
    """The model that a name, a checkpoint's folder or a function of `values[sensor, step]` stands for."""
    if isinstance(choice, Trained):
        return choice
    if callable(choice):
        return Trained(baselines.UserFunction(choice))
    if not isinstance(choice, str | os.PathLike):
        raise TypeError(
            f"`model` is a name, a checkpoint's folder or a function, not {type(choice).__name__}"
        )
    if choice in BUNDLED:
        return Trained(*bundled(choice, registry.MODELS[choice]))
    if choice == UNFITTED_2D.name:
        return Trained(UNFITTED_2D)
    folder = Path(choice).expanduser()
    if checkpoints.latest_step(folder) is None and choice in baselines.BASELINES:
        return Trained(registry.build({"name": choice}))
    if not folder.is_dir():
        raise ValueError(
            f"the model {str(choice)!r} is not a checkpoint's folder or one of {', '.join(registry.names())}"
        )
    return Trained(*registry.load(folder))
