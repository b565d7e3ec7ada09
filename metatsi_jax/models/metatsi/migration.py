"""Reads MetaTSI's checkpoints of formats 1 and 2, which did not store their Fourier frequencies."""

from typing import Any

import numpy as np
from jaxtyping import Float

from metatsi_jax.maths.fourier import draw_frequencies
from metatsi_jax.training.trainable import Params


def to_format_3(settings: dict[str, Any], params: Params) -> tuple[dict[str, Any], Params]:
    """Adds the frequencies that the weights were trained with, and renames the first-order setting."""
    networks = {
        name: params[name] | _frequencies(settings, 0 if name == "sensors" else settings["clock_days"])
        for name in ("rows", "columns", "sensors")
        if name in params
    }
    return settings | {"meta_learning": True, "first_order": not settings["meta_learning"]}, params | networks


def _frequencies(settings: dict[str, Any], clock_days: int) -> dict[str, np.ndarray]:
    """The input's bands were drawn from seed 0, and each layer's from the layer's number."""
    layers = [
        draw_frequencies(seed, [scale], settings["width"])
        for seed, scale in enumerate(settings["layer_scales"], 1)
    ]
    drawn = {"fixed_layer_frequencies": np.concatenate(layers)}
    if settings["input_features"]:
        drawn["fixed_input_frequencies"] = np.asarray(
            draw_frequencies(0, settings["scales"], settings["features"])
        )
    return {name: _rounded(bands, clock_days) if clock_days else bands for name, bands in drawn.items()}


def _rounded(per_week: Float[np.ndarray, "scales k"], days: int) -> Float[np.ndarray, "scales k"]:
    """As `on_the_clock`, but these formats rounded slow frequencies too, to zero."""
    daily = np.arange(per_week.shape[1]) % 2 == 0
    return np.where(daily, np.round(per_week / 7) * days, np.round(per_week / 7 * days))
