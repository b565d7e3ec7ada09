"""The rounds of a back-test: which of a table's readings each one hides."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from jaxtyping import Bool

from metatsi_jax.evaluation.mock_gaps import MockGaps
from metatsi_jax.filling import arguments
from metatsi_jax.filling.options import Duration
from metatsi_jax.tables.grid import DAY, Grid, clock_seconds

_MOST_ROUNDS = 5
_CELLS_IN_ALL_ROUNDS = 500_000


class Rounds:
    """`MockGaps` on a table's rows. Rows that share a step of the grid are hidden together."""

    def __init__(
        self,
        frame: pd.DataFrame,
        wanted: Bool[np.ndarray, "n rows"],
        cadence: pd.Timedelta,
        max_gap: Duration,
    ) -> None:
        """`wanted` marks the cells that a fill of the table answers."""
        seconds, step = clock_seconds(frame.index), cadence.total_seconds()
        self.read = frame.notna().to_numpy().T
        steps, self.step_of_row = np.unique(Grid.covering(seconds, step).cells(seconds), return_inverse=True)
        order = np.argsort(self.step_of_row, kind="stable")
        firsts = np.flatnonzero(np.diff(self.step_of_row[order], prepend=-1))
        observed, wanted = (np.logical_or.reduceat(each[:, order], firsts, 1) for each in (self.read, wanted))
        day, longest = max(round(DAY / step), 1), arguments.gap_seconds(max_gap) / step
        self.gaps = MockGaps(observed, wanted & ~observed, day, steps, longest)

    def masks(
        self, rng: np.random.Generator, rounds: int, lent_rounds: int = 0
    ) -> Iterator[Bool[np.ndarray, "n rows"]]:
        """The readings to hide in each round that hides any."""
        masks = itertools.chain(self.gaps.draw(rng, rounds), self.gaps.lend(rng, lent_rounds))
        return (mask[:, self.step_of_row] & self.read for mask in masks if mask.any())


def affordable_rounds(cells: int, budget: int = _CELLS_IN_ALL_ROUNDS) -> int:
    """The rounds, from one to five, in which a table of so many cells stays within a budget of cells."""
    return int(np.clip(budget // max(cells, 1), 1, _MOST_ROUNDS))
