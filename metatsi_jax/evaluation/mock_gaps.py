"""Chooses readings to hide, in the shape of a table's own gaps."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int

from metatsi_jax.tables.gaps import Mask

HIDDEN_SHARE = 0.1


class MockGaps:
    """Copies of the table's gaps, moved to other days and sensors at the same time of day.

    Gaps that start and end together move together. A table with none is given gaps of up to a day.
    """

    def __init__(self, observed: Bool[np.ndarray, "n t"], day: int, longest: float = np.inf) -> None:
        """`day` and `longest`, the longest gap worth copying, are in steps."""
        self.observed, self.day = observed, day
        steps = observed.shape[1]
        sensor, start, length = _runs(~observed)
        # A copy merges with the gaps that it lands among, so it is cut short by what those would add.
        breaks = np.minimum(np.bincount(sensor, minlength=len(observed)) / observed.sum(1), 1 - 1e-9)
        trimmed = length - np.floor(4 * breaks / (1 - breaks))[sensor]
        wanted = length <= longest
        self.is_own = bool(wanted.any())
        if self.is_own:
            sensor, start, length, trimmed = (each[wanted] for each in (sensor, start, length, trimmed))
        else:
            trimmed = length = np.geomspace(1, max(min(day, longest), 1), 97).astype(int)
            start = np.arange(len(length)) * 37 % steps
            sensor = np.zeros_like(start)
        events = start * (steps + 1) + length
        order = np.argsort(events, kind="stable")
        self.sensor, self.start = sensor[order], start[order]
        self.length = np.clip(trimmed[order], 1, max(steps // 3, 1)).astype(int)
        self.firsts = np.flatnonzero(np.diff(events[order], prepend=-1))

    def draw(self, rng: np.random.Generator, rounds: int) -> Iterator[Mask]:
        """For each round, about a tenth of the readings. Every sensor gets a like mix of gaps."""
        sensors, steps = self.observed.shape
        members, cells = (
            np.diff(self.firsts, append=len(self.sensor)),
            np.add.reduceat(self.length, self.firsts),
        )
        count = max(round(rounds * HIDDEN_SHARE * self.observed.size / cells.mean()), rounds)
        events = (rng.permutation(max(count, len(cells))) % len(cells))[:count]
        events = events[np.argsort(cells[events], kind="stable")]
        turn = np.arange(count)
        across = turn - self.sensor[self.firsts[events]]
        unit = self.day if steps >= 4 * self.day else 1
        later = unit * rng.integers(steps // unit, size=count)
        for number in range(rounds):
            chosen = turn[(turn // sensors + turn % sensors) % rounds == number]
            runs = _ranges(self.firsts[events[chosen]], members[events[chosen]])
            owner = np.repeat(chosen, members[events[chosen]])
            rows = np.repeat((self.sensor[runs] + across[owner]) % sensors, self.length[runs])
            columns = _ranges(self.start[runs] + later[owner], self.length[runs]) % (steps // unit * unit)
            hidden = np.zeros_like(self.observed)
            hidden[rows, columns] = True
            hidden &= self.observed
            hidden[3 * hidden.sum(1) > 2 * self.observed.sum(1)] = False
            yield hidden


def _runs(mask: Mask) -> tuple[Int[np.ndarray, " runs"], ...]:
    """The row, start and length of each stretch of True."""
    rows, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return rows[::2], edges[::2], edges[1::2] - edges[::2]


def _ranges(starts: Int[np.ndarray, " k"], lengths: Int[np.ndarray, " k"]) -> Int[np.ndarray, " total"]:
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
