"""Training tasks made of the readings that a table has, as in the paper's experiments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.tables.instances import InstanceEpisodes, standardised
from metatsi_jax.tables.scaling import masked_moments
from metatsi_jax.tables.tiles import padded

_HANDFUL = 10
_WILD_DEVIATIONS = 4
_ALONG_TIME = ("times", "values", "observed", "queries")


def instance_episodes(
    cities: Sequence[City],
    clock_days: int,
    held_out: float = 0.3,
    whole_tables: bool = False,
    padding: int = 64,
) -> Sampler:
    """Batches of the cities' series, or of their whole tables.

    The outer loss is on the share `held_out` of the readings; at 0 both loops use them all. Lengths are
    rounded up to a multiple of `padding`, so that similar tables share a compilation.
    """
    draw = InstanceEpisodes([standardised(city) for city in cities], clock_days, whole_tables, held_out)

    def lengthened(part: Any) -> np.ndarray:
        return padded(part, (len(part), -(-part.shape[1] // padding) * padding, *part.shape[2:]), 0)

    def padded_draw(rng: np.random.Generator, size: int) -> Episodes:
        episodes = _without_wild_targets(draw(rng, size))
        along_time = {name: lengthened(getattr(episodes.inputs, name)) for name in _ALONG_TIME}
        return episodes._replace(
            inputs=episodes.inputs._replace(**along_time),
            targets=lengthened(episodes.targets),
            weights=lengthened(episodes.weights),
        )

    return padded_draw


def _without_wild_targets(episodes: Episodes) -> Episodes:
    """A handful of readings may hardly deviate, and a target in those units would swamp the loss."""
    readings = np.where(episodes.inputs.observed, episodes.inputs.values, np.nan)
    count, mean, variance = (
        each.reshape(len(readings), 1, -1) for each in masked_moments(np.concatenate(readings.mT))
    )
    squares = (episodes.targets - mean) ** 2
    tame = (count >= _HANDFUL) | (count * squares < _WILD_DEVIATIONS**2 * (count - 1) * variance)
    return episodes._replace(weights=episodes.weights * tame)
