"""A block of a table as the city model's normalised, padded input."""

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.tile import NO_FLOOR, Tile
from metatsi_jax.tables.scaling import Scaling
from metatsi_jax.tables.tiles import padded


def make_tile(
    block: Float[np.ndarray, "n t"], active: Bool[np.ndarray, " t"], weekday: Int[np.ndarray, " d"]
) -> tuple[Tile, Scaling]:
    observed, scaling = ~np.isnan(block), Scaling.of(block)
    centre, scale = scaling.centre[:, 0], scaling.scale[:, 0]
    ordered = np.sort(block, 1)[:, : max(observed.sum(1).max(), 2)]
    rises = np.diff(ordered, axis=1)
    resolution = np.nan_to_num(np.where(rises > 0, rises, np.inf).min(1, initial=np.inf), posinf=0)
    floor = np.where(ordered[:, 0] >= 0, np.maximum(-centre / scale, NO_FLOOR), NO_FLOOR)
    values, observed, active, floor, resolution = (
        each.astype(np.float32)
        for each in (
            np.where(observed, (block - scaling.centre) / scaling.scale, 0),
            observed,
            active,
            floor,
            resolution / scale,
        )
    )
    return Tile(values, observed, active, weekday.astype(np.int32), floor, resolution), scaling  # type: ignore[arg-type]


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
