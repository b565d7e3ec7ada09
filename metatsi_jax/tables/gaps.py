"""Gap patterns. Each hides exactly the share that is asked for, to the nearest cell; True means hidden."""

import numpy as np
from jaxtyping import Bool

Mask = Bool[np.ndarray, "n t"]

SCENARIOS = ("keep20", "keep10", "keep05", "keep01", "outage", "blackout")


def points(rng: np.random.Generator, shape: tuple[int, int], rate: float) -> Mask:
    """Single cells, at random."""
    size = shape[0] * shape[1]
    return rng.permutation(np.arange(size) < _hidden_count(size, rate)).reshape(shape)


def outages(
    rng: np.random.Generator, shape: tuple[int, int], rate: float, lengths: tuple[float, float]
) -> Mask:
    """Stretches of each sensor on its own, log-uniform between two lengths in steps."""
    return np.stack([_stretches(rng, shape[1], rate, lengths) for _ in range(shape[0])])


def blackouts(
    rng: np.random.Generator, shape: tuple[int, int], rate: float, lengths: tuple[float, float]
) -> Mask:
    """Stretches that all sensors lose together."""
    return np.tile(_stretches(rng, shape[1], rate, lengths), (shape[0], 1))


def scenario(rng: np.random.Generator, shape: tuple[int, int], name: str, slots: int) -> Mask:
    """A benchmark pattern: `keepNN` keeps NN% of the cells, `outage` hides 20% and `blackout` 10%."""
    hour = slots / 24
    if name.startswith("keep"):
        return points(rng, shape, 1 - int(name.removeprefix("keep")) / 100)
    if name == "outage":
        return outages(rng, shape, 0.2, (2 * hour, min(48 * hour, shape[1] / 5)))
    if name == "blackout":
        return blackouts(rng, shape, 0.1, (hour, 6 * hour))
    raise ValueError(f"unknown gap pattern {name!r}; choose keepNN, outage or blackout")


def _hidden_count(size: int, rate: float) -> int:
    if not 0 <= rate <= 1:
        raise ValueError(f"a gap rate lies between 0 and 1, not at {rate}")
    return round(rate * size)


def _stretches(
    rng: np.random.Generator, steps: int, rate: float, lengths: tuple[float, float]
) -> Bool[np.ndarray, " t"]:
    hidden = _hidden_count(steps, rate)
    shortest, longest = np.log(np.maximum(np.sort(lengths), 1))
    drawn = np.exp(rng.uniform(shortest, longest, hidden)).round().astype(int)
    ends = np.unique(np.minimum(np.cumsum(drawn), hidden))
    # Each stretch goes in before a different kept step, while there are enough of those.
    kept = steps - hidden
    places = np.sort(rng.choice(kept + 1, len(ends), replace=len(ends) > kept + 1))
    mask = np.zeros(steps, bool)
    mask[np.arange(hidden) + np.repeat(places, rng.permutation(np.diff(ends, prepend=0)))] = True
    return mask
