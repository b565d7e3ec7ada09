"""The back-test behind draws: the model's distributions at hidden readings, and its errors there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from metatsi_jax.aggregates.gaps import Gaps, gaps_of
from metatsi_jax.aggregates.marginals import Marginals
from metatsi_jax.evaluation.rounds import Rounds, affordable_rounds
from metatsi_jax.filling import Filling, FillOptions

_CELLS_IN_ALL_ROUNDS = 1_500_000
_MOST_CHANNELS, _MOST_HIDDEN = 500, 500_000  # scored in a round; a larger table has a sample scored
_NORMAL_MEDIAN = 0.6745  # of the size of a standard normal error


class Trial(NamedTuple):
    """One channel's hidden readings in one round."""

    round: int
    gaps: Gaps
    errors: Float[np.ndarray, " cells"]
    missing: Float[np.ndarray, " cells"]  # the share of channels without a reading in each cell's row


def back_test(job: Filling, rng: np.random.Generator, options: FillOptions) -> Iterator[Trial]:
    """Hides copies of the table's gaps in its channels. A table with too few readings yields nothing."""
    if not job.wanted.any():
        return
    channels = job.space.channels
    frame = pd.DataFrame(channels, job.index, copy=False)
    rounds = Rounds(frame, job.wanted[job.space.owner], job.findings.cadence, options["max_gap"])
    count, limits = (
        affordable_rounds(frame.size, _CELLS_IN_ALL_ROUNDS),
        dict(enumerate(map(tuple, job.channel_limits.T))),
    )
    options = options | {"model": job.trained, "kinds": "plain", "bounds": limits, "max_gap": None}
    for number, hidden in enumerate(rounds.masks(rng, count, count)):
        masked = pd.DataFrame(np.where(hidden, np.nan, channels.T).T, job.index, copy=False)
        missing = (hidden | ~rounds.read).mean(0)
        order = rng.permutation(np.flatnonzero(hidden.any(1)))[:_MOST_CHANNELS]
        scored = order[: np.searchsorted(hidden.sum(1)[order].cumsum(), _MOST_HIDDEN) + 1]
        hidden[np.setdiff1d(np.arange(len(hidden)), scored)] = False
        for gaps in gaps_of(Filling.of(masked, only=hidden.T, **options)):
            yield Trial(
                number, gaps, _errors(channels[gaps.rows, gaps.channel], gaps.marginals), missing[gaps.rows]
            )


def _errors(readings: Float[np.ndarray, " cells"], marginals: Marginals) -> Float[np.ndarray, " cells"]:
    """Readings less fills. Spikes are cut off where the distributions end, or would end if wide enough."""
    errors, spread = readings - marginals.mean, marginals.spread
    usual = np.median(np.abs(errors[spread > 0]) / spread[spread > 0]) if spread.any() else 0
    return np.clip(errors, *marginals.offsets[:, [0, -1]].T * max(usual / _NORMAL_MEDIAN, 1))
