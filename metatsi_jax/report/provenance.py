"""The record of how a fill was made."""

import datetime
import importlib.metadata
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from metatsi_jax.filling import Estimate
from metatsi_jax.filling.options import DEFAULTS
from metatsi_jax.filling.weights import Trained

_FILLS = {"mean": "means (expected values)", "median": "medians"}


def fill_name(filled: Estimate) -> str:
    """What the fills are, as in "Fills are medians"."""
    return _FILLS[filled.options.get("statistic", DEFAULTS["statistic"])]


def record(filled: Estimate, settings: Mapping[str, Any]) -> dict[str, str]:
    """The model, the level, the options that are not at their defaults, the version and the date."""
    options = {name: _text(value) for name, value in {**filled.options, **settings}.items()}
    model, defaults = options.pop("model", "not recorded"), dict(DEFAULTS)
    changed = [
        f"{name} = {text}"
        for name, text in options.items()
        if name != "progress" and text != _text(defaults.get(name))
    ]
    return {
        "Model": model,
        "Fills": fill_name(filled),
        "Interval level": "not recorded" if filled.level is None else f"{100 * filled.level:g}%",
        "Options": "; ".join(changed) or "the defaults",
        "Version": f"metatsi_jax {importlib.metadata.version('metatsi_jax')}",
        "Written": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M} UTC",
    }


def _text(option: Any) -> str:
    if isinstance(option, Trained):
        return option.model.name
    if isinstance(option, pd.DataFrame | pd.Series):
        return ", ".join(map(str, pd.DataFrame(option).columns))
    if isinstance(option, Collection) and not isinstance(option, str | tuple | Mapping):
        return ", ".join(map(str, option))
    return getattr(option, "__name__", str(option))
