"""The learned models that a checkpoint can name."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.interface import Model
from metatsi_jax.models.metatsi.model import MetaTSI1D, MetaTSI2D

MODELS: dict[str, Any] = {model.name: model for model in (CityModel, MetaTSI1D, MetaTSI2D)}


def describe(model: Model) -> dict[str, Any]:
    """A model's name and settings, as JSON can hold them."""
    return {"name": model.name, **dataclasses.asdict(model)}  # type: ignore[call-overload]


def build(description: Mapping[str, Any]) -> Model:
    """The inverse of `describe`. Settings that are left out take their defaults."""
    settings = {key: tuple(value) if isinstance(value, list) else value for key, value in description.items()}
    name = settings.pop("name")
    if name not in MODELS:
        raise ValueError(f"unknown model {name!r}; choose from {sorted(MODELS)}")
    return MODELS[name](**settings)
