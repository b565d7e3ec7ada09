"""Every model by name, and the model that a checkpoint holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metatsi_jax.models import baselines
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.city.span.model import SpanModel
from metatsi_jax.models.interface import Model
from metatsi_jax.models.metatsi.model import MetaTSI1D, MetaTSI2D
from metatsi_jax.training import checkpoints
from metatsi_jax.training.migration import migrated
from metatsi_jax.training.trainable import Params, from_description

MODELS: dict[str, Any] = {model.name: model for model in (CityModel, SpanModel, MetaTSI1D, MetaTSI2D)}


def names() -> list[str]:
    """The names of all models and baselines."""
    return [*MODELS, *baselines.BASELINES]


def build(description: Mapping[str, Any]) -> Model:
    """Makes a model or a baseline from plain values.

    Args:
        description: Its `name` and any settings, such as `{"name": "trmf", "rank": 4}`. Settings that are
            left out take their defaults.
    """
    return from_description(_builder(description["name"]), description)


def load(folder: str | Path) -> tuple[Model, Params]:
    """The model and weights of a checkpoint in any released format.

    Args:
        folder: A run's workdir, or a folder of exported weights.
    """
    saved = checkpoints.load(folder)
    name = str(saved.description.get("name"))
    if name not in MODELS and name not in names():
        raise checkpoints.CheckpointError(
            f"the checkpoint in {folder} is damaged, or its model {name!r} is unknown"
        )
    saved = migrated(_builder(name), saved, folder)
    return build(saved.description), saved.params


def _builder(name: str) -> Any:
    if name in MODELS:  # the baselines are imported only when one is asked for
        return MODELS[name]
    if name not in baselines.BASELINES:
        raise ValueError(f"unknown model {name!r}; choose from {', '.join(names())}")
    return baselines.BASELINES[name]
