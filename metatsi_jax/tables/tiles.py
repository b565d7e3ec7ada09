"""A block of a table as the city model's normalised, padded input."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.tile import NO_FLOOR, Tile

# With this many readings a sensor's scale is its own, whatever the units of the others.
_ENOUGH = 8

_Tree = TypeVar("_Tree")


class Scaling(NamedTuple):
    centre: Float[np.ndarray, "n 1"]
    scale: Float[np.ndarray, "n 1"]


def make_tile(
    block: Float[np.ndarray, "n t"], active: Bool[np.ndarray, " t"], weekday: Int[np.ndarray, " d"]
) -> tuple[Tile, Scaling]:
    """Masked instance normalisation (Eq. 22) in float64, with the variance shrunk to the city's."""
    observed = ~np.isnan(block)
    count = observed.sum(1)
    centre = np.where(observed, block, 0).sum(1) / np.maximum(count, 1)
    deviations = np.where(observed, block - centre[:, None], 0)
    variance = np.einsum("nt,nt->n", deviations, deviations) / np.maximum(count - 1, 1)

    ordered = np.sort(block, 1)[:, : max(count.max(), 2)]
    positive = ordered[:, 0] >= 0
    rises = np.diff(ordered, axis=1)
    quantum = np.nan_to_num(np.where(rises > 0, rises, np.inf).min(1, initial=np.inf), posinf=0)

    prior = _prior_variance(centre, variance, count, positive)
    scale = np.sqrt((np.maximum(count - 1, 0) * variance + 2 * prior) / (np.maximum(count, 1) + 1))
    scale = np.maximum(scale, np.maximum(1e-9 * np.abs(centre), 1e-30))
    floor = np.where(positive, np.maximum(-centre / scale, NO_FLOOR), NO_FLOOR)
    values, observed, active, floor, quantum = (
        each.astype(np.float32)
        for each in (deviations / scale[:, None], observed, active, floor, quantum / scale)
    )
    tile = Tile(values, observed, active, weekday.astype(np.int32), floor, quantum)  # type: ignore[arg-type]
    return tile, Scaling(centre[:, None], scale[:, None])


def padded_tile(
    block: Float[np.ndarray, "n t"],
    active: Bool[np.ndarray, " t"],
    weekday: Int[np.ndarray, " d"],
    shape: tuple[int, int],
) -> tuple[Tile, Scaling]:
    """As `make_tile`, padded to (sensors, days)."""
    sensors, days = shape
    steps = days * (len(active) // len(weekday))
    return make_tile(
        padded(block, (sensors, steps)), padded(active, (steps,), False), padded(weekday, (days,), 0)
    )


def _prior_variance(
    centre: Float[np.ndarray, " n"],
    variance: Float[np.ndarray, " n"],
    count: Int[np.ndarray, " n"],
    positive: Bool[np.ndarray, " n"],
) -> Float[np.ndarray, " n"]:
    """What the other sensors suggest. Medians, so that one sensor in another unit changes nothing."""
    level, varying = np.abs(centre), (count > 1) & (variance > 0)
    typical = np.median(level[level > 0]) if level.any() else 0.0
    borrowed = np.where(level > 0, np.minimum(typical, 10 * level), typical)
    level = level + 0.5 * borrowed * np.maximum(1 - count / _ENOUGH, 0) ** 2
    alike = varying & positive
    variation = np.median(variance[alike] / level[alike] ** 2) if alike.any() else 0.1
    pooled = np.median(variance[varying]) if varying.any() else variation * level**2
    prior = np.where(positive, variation * level**2, pooled)
    return np.where(count >= _ENOUGH, np.clip(prior, variance / 25, variance * 25), prior)


def padded(array: np.ndarray, shape: tuple[int, ...], value: float = np.nan) -> np.ndarray:
    """The array in the leading corner of a larger one."""
    result = np.full(shape, value, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def stack(instances: Sequence[_Tree]) -> _Tree:
    """Instances of one shape as a batch."""
    return jax.tree.map(lambda *parts: np.stack(parts), *instances)
