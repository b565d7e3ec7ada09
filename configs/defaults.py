"""Spells out every setting, since the command line can override only those that a config holds."""

import dataclasses
import inspect
from typing import Any

from ml_collections import config_dict

from metatsi_jax.models import registry
from metatsi_jax.training.outer_step import Schedule

# `Fitted` takes these from the table, so they are not settings.
_FROM_THE_TABLE = ("values", "weekday", "covariates", "year")


def model_config(name: str, **settings: Any) -> dict[str, Any]:
    """A model's description, with the defaults of the settings that are not given."""
    model: Any = registry.build({"name": name, **settings})
    if hasattr(model, "function"):
        parameters = inspect.signature(model.function).parameters.values()
        skipped = (*_FROM_THE_TABLE, *model.grid)
        settings = {each.name: each.default for each in parameters if each.name not in skipped}
        settings |= {**model.settings, "grid": dict(model.grid)}
    else:
        settings = dataclasses.asdict(model)
    # The command line needs a type, even for None.
    return {"name": name} | {
        key: config_dict.placeholder(float) if value is None else value for key, value in settings.items()
    }


def schedule_config(*values: Any, **settings: Any) -> dict[str, Any]:
    return dataclasses.asdict(Schedule(*values, **settings))
