"""The back-test behind draws: the model's distributions at hidden readings, and its errors there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.aggregates.gaps import Gaps, gaps_of
from metatsi_jax.aggregates.marginals import Marginals
from metatsi_jax.evaluation.rounds import Rounds, affordable_rounds
from metatsi_jax.filling import Filling, FillOptions
from metatsi_jax.filling.options import Bounds

_CELLS_IN_LENT_ROUNDS = 1_500_000  # each tests only a few long gaps
_TESTED_CELLS, _TESTED_CHANNELS = 4_000_000, (16, 400)  # a larger table is tested on some of its channels
_NORMAL_MEDIAN = 0.6745  # of the size of a standard normal error


class Trial(NamedTuple):
    """One channel's hidden readings in one round."""

    round: int
    gaps: Gaps
    errors: Float[np.ndarray, " cells"]
    missing: Float[np.ndarray, " cells"]  # the share of channels without a reading in each cell's row

    @property
    def overconfidence(self) -> float:
        return _overconfidence(self.errors, self.gaps.marginals.spread)


def back_test(job: Filling, rng: np.random.Generator, options: FillOptions) -> Iterator[Trial]:
    """Hides copies of the table's gaps in its channels. A table with too few readings yields nothing."""
    if not job.wanted.any():
        return
    wanted = job.wanted[job.space.owner]
    channels = _tested_channels(wanted, rng)
    frame = pd.DataFrame(job.space.channels[:, channels], job.index, copy=False)
    rounds = Rounds(frame, wanted[channels], job.findings.cadence, options["max_gap"])
    counts = affordable_rounds(frame.size), affordable_rounds(frame.size, _CELLS_IN_LENT_ROUNDS)
    limits: Bounds = dict(enumerate(map(tuple, job.channel_limits.T[channels])))
    plain: FillOptions = {"model": job.trained, "kinds": "plain", "bounds": limits, "max_gap": None}
    for number, hidden in enumerate(rounds.masks(rng, *counts)):
        missing = (hidden | ~rounds.read).mean(0)
        for gaps in gaps_of(Filling.of(frame.mask(hidden.T), only=hidden.T, **options | plain)):
            channel = channels[gaps.channel]
            errors = _errors(job.space.channels[gaps.rows, channel], gaps.marginals)
            yield Trial(number, gaps._replace(channel=channel), errors, missing[gaps.rows])


def _tested_channels(wanted: Bool[np.ndarray, "m rows"], rng: np.random.Generator) -> Int[np.ndarray, " k"]:
    """All the channels or, of a large table, a sample in which a quarter are those with the most fills."""
    count = int(np.clip(_TESTED_CELLS // wanted.shape[1], *_TESTED_CHANNELS))
    order = np.argsort(-wanted.sum(1), kind="stable")
    rng.shuffle(order[count // 4 :])
    return np.sort(order[:count])


def _errors(readings: Float[np.ndarray, " cells"], marginals: Marginals) -> Float[np.ndarray, " cells"]:
    """Readings less fills. Spikes are cut off where the distributions end, or would end if wide enough."""
    errors = readings - marginals.mean
    return np.clip(errors, *marginals.offsets[:, [0, -1]].T * _overconfidence(errors, marginals.spread))


def _overconfidence(errors: Float[np.ndarray, " cells"], spread: Float[np.ndarray, " cells"]) -> float:
    """How many times as large as expected the usual error is; at least 1."""
    usual = np.median(np.abs(errors[spread > 0]) / spread[spread > 0]) if spread.any() else 0
    return max(usual / _NORMAL_MEDIAN, 1)
