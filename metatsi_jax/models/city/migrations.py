"""City models of checkpoint formats 1 and 2, in today's terms."""

from typing import Any

from metatsi_jax.models.city.feature_lists import LARGE, STANDARD
from metatsi_jax.training.trainable import Params

# The new names sort as the old ones did, so a saved optimiser state still lines up with its weights.
_RENAMED = {"opening": "naive_fill", "advice": "gate_bias", "panel": "parameters", "record": "sensor_layer"}


def migrated(settings: dict[str, Any], params: Params, version: int) -> tuple[dict[str, Any], Params]:
    if version >= 3:
        return settings, params
    kept = dict(settings)
    standard, without, scale = version == 2 and kept.pop("lean"), kept.pop("without"), kept.pop("widening")
    return kept | {
        "features": [name for name in (STANDARD if standard else LARGE) if name.split(".")[0] not in without],
        "without": [],
        "initial_fill": standard,
        "pooled_statistics": not standard,
        "line_gate": False,
        "interval_scale": scale,
    }, _renamed(params)


def _renamed(params: Params) -> Params:
    if not isinstance(params, dict):
        return params
    return {_RENAMED.get(name, name): _renamed(part) for name, part in params.items()}
