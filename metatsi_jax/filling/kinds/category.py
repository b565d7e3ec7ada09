"""Codes without an order. The model fills an indicator for each code, and the likeliest one is chosen."""

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr

from metatsi_jax.filling.kinds.timeline import Timeline

_MOST_CODES = 32  # only the commonest codes are ever a fill


def channels(readings: Float[np.ndarray, " rows"], timeline: Timeline) -> Float[np.ndarray, "codes rows"]:
    return np.where(np.isnan(readings), np.nan, readings == _codes(readings)[:, None])


def restored(
    filled: Float[np.ndarray, "... codes rows"], readings: Float[np.ndarray, " rows"], timeline: Timeline
) -> Float[np.ndarray, "... rows"]:
    return np.where(np.isnan(filled[..., 0, :]), np.nan, _codes(readings)[filled.argmax(-2)])


def quantiles(
    filled: Float[np.ndarray, "codes rows"],
    deviations: Float[np.ndarray, "codes rows"],
    scores: Float[np.ndarray, " q"],
    readings: Float[np.ndarray, " rows"],
    timeline: Timeline,
) -> Float[np.ndarray, "q rows"]:
    """The quantiles of the codes in numerical order, with the filled indicators as their probabilities."""
    cumulative = np.cumsum(np.maximum(filled, 0), 0)
    return np.stack(
        [_codes(readings)[(cumulative < level * cumulative[-1]).sum(0)] for level in ndtr(scores)]
    )


def _codes(readings: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " codes"]:
    codes, counts = np.unique(readings[~np.isnan(readings)], return_counts=True)
    return codes[np.sort(np.argsort(-counts, kind="stable")[:_MOST_CODES])]
