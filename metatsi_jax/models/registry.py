"""The learned models that a checkpoint can name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.interface import Model
from metatsi_jax.models.metatsi.model import MetaTSI1D, MetaTSI2D
from metatsi_jax.training import checkpoints
from metatsi_jax.training.trainable import Params

MODELS: dict[str, Any] = {model.name: model for model in (CityModel, MetaTSI1D, MetaTSI2D)}


def build(description: Mapping[str, Any]) -> Model:
    """The inverse of `describe`. Settings that are left out take their defaults."""
    settings = {key: tuple(value) if isinstance(value, list) else value for key, value in description.items()}
    return _model_class(str(settings.pop("name")))(**settings)


def load(folder: str | Path) -> tuple[Model, Params]:
    """The model and weights of a checkpoint in any released format."""
    saved = checkpoints.load(folder)
    settings, params = _model_class(saved.description["name"]).migrated(
        saved.description, saved.params, saved.version
    )
    return build(settings), params


def _model_class(name: str) -> Any:
    if name not in MODELS:
        raise ValueError(f"unknown model {name!r}; choose from {sorted(MODELS)}")
    return MODELS[name]
