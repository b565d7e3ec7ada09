"""What the sensor read on the recorded days that are most like each day with a gap."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from metatsi_jax.models.city.span.fits import Named, Stretch

_ALIKE_DAYS, _RECENT_DAYS = 32, 12


class Ensemble(NamedTuple):
    """Summaries of each cell's analogues."""

    mean: Float[np.ndarray, " m"]
    low: Float[np.ndarray, " m"]  # the 10th percentile
    median: Float[np.ndarray, " m"]
    high: Float[np.ndarray, " m"]  # the 90th
    spread: Float[np.ndarray, " m"]  # the mean distance from the median

    @classmethod
    def of(cls, members: Float[np.ndarray, "m members"]) -> "Ensemble":
        """Members may be NaN, but not all of a cell's."""
        ordered, count = np.sort(members), (~np.isnan(members)).sum(-1, keepdims=True)
        places = (np.array([0.1, 0.5, 0.9]) * (count - 1)).round().astype(int)
        low, median, high = np.moveaxis(np.take_along_axis(ordered, places, -1), -1, 0)
        misses, count = (
            np.nan_to_num(ordered - median[..., None], copy=False),
            count[..., 0].astype(np.float32),
        )
        ones = np.ones(members.shape[-1], np.float32)
        return cls(median + misses @ ones / count, low, median, high, np.abs(misses) @ ones / count)


def ensembles(stretch: Stretch) -> tuple[dict[str, Ensemble], Named]:
    """The analogues' readings, or their misses added to a fit; and how near the analogues are."""
    target, (row, slot), new = stretch.target, stretch.cells, stretch.new
    alike, recent, nearness = _analogue_days(stretch)
    readings = np.where(stretch.seen, target.scores[:, stretch.context], np.nan)
    misses = readings - stretch.shifted[:, stretch.known]
    linear, log = stretch.shifted[:, new][:, row, slot, None]
    fit = stretch.values["proportional"][new][row, slot]

    def on(
        days: Int[np.ndarray, "g count"], table: Float[np.ndarray, "c p"], otherwise: np.ndarray
    ) -> np.ndarray:
        members = table[days].mT[row, slot]
        np.copyto(members[:, 0], otherwise, where=~stretch.seen[days].any(1)[row, slot])
        return members

    members = {
        "alike": on(alike, readings[0], fit),
        "recent": on(recent, readings[0], fit),
        "alike_scaled": target.linear(log + on(alike, misses[1], 0 * fit)),
        "recent_scaled": target.linear(log + on(recent, misses[1], 0 * fit)),
        "alike_shifted": np.maximum(linear + on(alike, misses[0], 0 * fit), target.floor),
    }
    return {name: Ensemble.of(each) for name, each in members.items()}, stretch.by_cell(nearness)


def _analogue_days(stretch: Stretch) -> tuple[Int[np.ndarray, "g alike"], Int[np.ndarray, "g recent"], Named]:
    """The days that should look most alike, the like days nearest in time, and how near both are."""
    shapes = stretch.shifted[1, :, :: max(stretch.shifted.shape[-1] // 24, 1)]
    unlike = _distances(shapes[stretch.new], shapes[stretch.known])
    unlike /= unlike.mean() + 1e-6
    own, theirs = stretch.target.weekday[stretch.gap_days, None], stretch.target.weekday[stretch.context]
    calendar = (
        (0.3 * (own != theirs) + ((own >= 5) != (theirs >= 5))).astype(np.float32) + 1 - stretch.coverage
    )
    apart = np.abs(stretch.gap_days[:, None] - stretch.context).astype(np.float32)
    off_season = np.abs(np.sin(apart * (np.pi / stretch.year)))
    alike = _cheapest(
        2 * unlike + 0.4 * calendar + 0.7 * off_season + 0.15 * np.log1p(apart),
        min(_ALIKE_DAYS, max(len(theirs) // 2, 4)),
    )
    recent = _cheapest(
        0.5 * unlike + 1.5 * calendar + np.log(apart + 7), min(_RECENT_DAYS, max(len(theirs) // 3, 3))
    )
    nearness = {
        "alike_distance": 2 * np.take_along_axis(unlike, alike, 1).mean(1),
        "alike_off_season": 2 * np.take_along_axis(off_season, alike, 1).mean(1),
        "recent_distance": 2 * np.take_along_axis(unlike, recent, 1).mean(1),
    }
    return alike, recent, nearness


def _cheapest(costs: Float[np.ndarray, "g c"], count: int) -> Int[np.ndarray, "g count"]:
    count = min(count, costs.shape[1])
    return np.argpartition(costs, count - 1, 1)[:, :count]


def _distances(rows: Float[np.ndarray, "g f"], columns: Float[np.ndarray, "c f"]) -> Float[np.ndarray, "g c"]:
    """Root mean squared differences."""
    squares = (rows**2).sum(1)[:, None] + (columns**2).sum(1) - 2 * rows @ columns.T
    return np.sqrt(np.maximum(squares, 0) / rows.shape[1])
