"""Chooses readings to hide, in the shape of a table's own gaps.

Arrays run over n sensors and the t steps of the table's grid that hold a row.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from jaxtyping import Int

from metatsi_jax.tables.gaps import Mask

HIDDEN_SHARE = 0.1
_FEWEST_DAYS = 4  # in a shorter table, copies do not keep their time of day
_NEARLY_BEST = 0.8  # a long copy goes where it hides this share of the most readings that it could
_LONG_SHARE = 1 / 12  # of the table's span; few copies of so long a gap fit into a round
_HOST_SHARE = 0.25  # of the sensors, which take on another's gaps in one round


class MockGaps:
    """Copies of a table's gaps. Gaps that start and end together move together."""

    def __init__(
        self, observed: Mask, wanted: Mask, day: int, steps: Int[np.ndarray, " t"], longest: float = np.inf
    ) -> None:
        """Finds the gaps to copy.

        Args:
            observed: The cells that hold readings.
            wanted: The cells that a fill of the table answers. Other gaps are not copied.
            day: The steps in a day.
            steps: The number of each step on the grid.
            longest: The most steps that a gap may have, if the table has none to copy.
        """
        self.observed, self.wanted, self.steps = observed, wanted, steps - steps[0]
        self.unit = day if self.steps[-1] + 1 >= _FEWEST_DAYS * day else 1
        self.days = self.steps[-1] // self.unit + 1
        sensor, start, length = _wanted_gaps(observed, wanted)
        self.is_own = bool(len(sensor))
        if not self.is_own:
            length = np.geomspace(1, max(min(day, longest), 1), 97).astype(int)
            start = np.arange(len(length)) * 37 % len(steps)
            sensor = np.zeros_like(start)
        events = start * (len(steps) + 1) + length
        order = np.argsort(events, kind="stable")
        self.sensor, self.start, self.length = sensor[order], start[order], length[order]
        self.firsts = np.flatnonzero(np.diff(events[order], prepend=-1))
        self.members = np.diff(self.firsts, append=len(order))

    def draw(self, rng: np.random.Generator, rounds: int) -> Iterator[Mask]:
        """For each round, about a tenth of the readings.

        Every sensor gets a like mix of the table's gaps and, in one round at least, its own longest one.
        """
        events, repeats = self._longest_events(rounds)
        own_cells = (repeats * (self.members * self.length[self.firsts])[events]).sum()
        cells = rounds * HIDDEN_SHARE * self.observed.size
        for number, mixed in enumerate(self._mixed(rng, rounds, max(cells - own_cells, cells / 2))):
            own = self._own(rng, events[(np.arange(len(events)) + number) % rounds < repeats])
            hidden = (mixed | own) & self.observed
            too_many = 3 * hidden.sum(1) > 2 * self.observed.sum(1)
            hidden[too_many] = own[too_many]
            yield hidden

    def lend(self, rng: np.random.Generator, rounds: int) -> Iterator[Mask]:
        """Rounds in which well-recorded sensors lose just the times that a sensor with a long gap lost.

        This tests gaps, such as those around a short count, that their own sensor has too few readings for.
        """
        is_long = self.length >= _LONG_SHARE * len(self.steps)
        lenders, counts = np.unique(self.sensor[is_long & self.is_own]), self.observed.sum(1)
        hosts = rng.permutation(np.flatnonzero(counts >= _NEARLY_BEST * counts.max()))
        at_once, lost = max(round(_HOST_SHARE * len(hosts)), 1), self.wanted[lenders].sum(1)
        for first in range(0, len(hosts) if len(lenders) else 0, at_once)[:rounds]:
            chosen, hidden = hosts[first : first + at_once], np.zeros_like(self.observed)
            hidden[chosen] = self.wanted[rng.choice(lenders, len(chosen), p=lost / lost.sum())]
            hidden &= self.observed
            hidden[hidden.sum(1) == counts] = False
            yield hidden

    def _mixed(self, rng: np.random.Generator, rounds: int, cells: float) -> Iterator[Mask]:
        """Copies of gaps at random, on other days and sensors, that cover so many cells in all."""
        sensors, steps = self.observed.shape
        # A copy merges with the gaps that it lands among, so it is cut short by what those would add.
        readings = np.maximum(self.observed.sum(1), 1)
        breaks = np.minimum(np.bincount(self.sensor, minlength=sensors) * self.is_own / readings, 1 - 1e-9)
        length = self.length - np.floor(4 * breaks / (1 - breaks))[self.sensor]
        length = np.clip(length, 1, max(steps // 3, 1)).astype(int)

        sizes = np.add.reduceat(length, self.firsts)
        count = max(round(cells / sizes.mean()), rounds)
        events = (rng.permutation(max(count, len(sizes))) % len(sizes))[:count]
        events = events[np.argsort(sizes[events], kind="stable")]
        turn = np.arange(count)
        across = turn - self.sensor[self.firsts[events]]
        starts = self._moved(self.start[self.firsts[events]], rng.integers(self.days, size=count))
        for number in range(rounds):
            chosen = turn[(turn // sensors + turn % sensors) % rounds == number]
            runs = _ranges(self.firsts[events[chosen]], self.members[events[chosen]])
            owner = np.repeat(chosen, self.members[events[chosen]])
            hidden = np.zeros_like(self.observed)
            rows = np.repeat((self.sensor[runs] + across[owner]) % sensors, length[runs])
            hidden[rows, _ranges(starts[owner], length[runs]) % steps] = True
            yield hidden

    def _longest_events(self, rounds: int) -> tuple[Int[np.ndarray, " k"], Int[np.ndarray, " k"]]:
        """Each sensor's longest gap, and its rounds: the more fills lie in gaps as long, the more."""
        gaps = pd.DataFrame({"sensor": self.sensor, "length": self.length})[: None if self.is_own else 0]
        lengths = gaps.groupby("sensor")["length"]
        alike = gaps["length"].where(2 * gaps["length"] > lengths.transform("max"), 0)
        share = alike.groupby(gaps["sensor"]).sum() / lengths.sum()
        events, first = np.unique(
            np.searchsorted(self.firsts, lengths.idxmax(), "right") - 1, return_index=True
        )
        affordable = rounds * HIDDEN_SHARE * self.observed.size // max(lengths.max().sum(), 1)
        return events, np.clip(np.minimum(np.round(rounds * share.to_numpy()[first]), affordable), 1, rounds)

    def _own(self, rng: np.random.Generator, events: Int[np.ndarray, " k"]) -> Mask:
        """Copies of these gaps on their own sensors, cut short at half of a sensor's readings."""
        hidden = np.zeros_like(self.observed)
        for first, members in zip(self.firsts[events], self.members[events], strict=True):
            sensors, length = self.sensor[first : first + members], self.length[first]
            before = np.r_[0, self.observed[sensors].sum(0).cumsum()]
            covered = before[np.minimum(np.arange(len(self.steps)) + length, len(self.steps))] - before[:-1]
            starts = self._moved(self.start[first], np.arange(self.days))
            starts = starts if covered[starts].any() else np.arange(len(self.steps))
            start = rng.choice(starts[covered[starts] >= _NEARLY_BEST * covered[starts].max()])
            hidden[sensors, start : start + length] = True
        hidden &= self.observed
        for sensor in np.flatnonzero(2 * hidden.sum(1) > self.observed.sum(1)):
            hidden[sensor] &= 2 * hidden[sensor].cumsum() <= self.observed[sensor].sum()
        return hidden

    def _moved(self, start: Int[np.ndarray, "..."], days: Int[np.ndarray, " k"]) -> Int[np.ndarray, " k"]:
        """The same time of day, so many days on, counting round from the table's end to its start."""
        moved = (self.steps[start] + days * self.unit) % (self.days * self.unit)
        return np.searchsorted(self.steps, moved) % len(self.steps)


def _wanted_gaps(observed: Mask, wanted: Mask) -> tuple[Int[np.ndarray, " gaps"], ...]:
    """The sensor, start and length of each gap, from its first wanted cell to its last."""
    gaps = [np.zeros((3, 0), int)]
    for sensor in np.flatnonzero(wanted.any(1)):
        cells = np.flatnonzero(wanted[sensor])
        firsts = np.flatnonzero(np.diff(observed[sensor].cumsum()[cells], prepend=-1))
        starts, ends = cells[firsts], cells[np.r_[firsts[1:], len(cells)] - 1] + 1
        gaps.append(np.stack([np.full(len(starts), sensor), starts, ends - starts]))
    return tuple(np.concatenate(gaps, 1))


def _ranges(starts: Int[np.ndarray, " k"], lengths: Int[np.ndarray, " k"]) -> Int[np.ndarray, " total"]:
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
