"""The cells to draw in one channel, and their draws."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from metatsi_jax.aggregates.marginals import QUANTILES, Marginals, base_load
from metatsi_jax.aggregates.peaks import Peaks
from metatsi_jax.aggregates.persistence import CLASSES, GapCells, Noise, Shares, score_shares
from metatsi_jax.filling import Filling
from metatsi_jax.models.interface import Request
from metatsi_jax.tables.grid import elapsed_seconds

# The model's spread for a whole sensor is itself uncertain by about this share, which moves all its peaks.
_SPREAD_DOUBT = 0.09
# By class of gap. A back-test holds too few deep gaps to show that the model's distributions are too wide.
_LEAST_VARIANCES = np.where(np.arange(CLASSES) < 2, 0.5, 1.0)

Scores = Float[np.ndarray, "cells draws"]
Draw = Callable[[int], Float[np.ndarray, "draws cells"]]


class Gaps(NamedTuple):
    channel: int
    rows: Int[np.ndarray, " cells"]
    cells: GapCells
    marginals: Marginals
    peaks: Peaks | None
    limits: tuple[float, float]
    is_whole: bool  # the channel reads whole numbers only

    def drawer(
        self,
        variances: Shares,
        rng: np.random.Generator,
        shared: Callable[[Scores, Noise], Scores] | None = None,
    ) -> Draw:
        """A function that gives so many draws.

        Args:
            variances: Those of the back-test's errors, as multiples of what the model expected. Its
                distributions are widened or narrowed to match.
            rng: The source of the draws.
            shared: Mixes what other channels share into this one's normal scores.
        """
        classes = self.cells.classes
        marginals = self.marginals.widened(np.sqrt(np.maximum(variances.sum(1), _LEAST_VARIANCES))[classes])
        before, after = (
            np.bincount(classes, each.spread**2, CLASSES) + 1e-300 for each in (self.marginals, marginals)
        )
        noise = Noise.of(self.cells, score_shares(variances, after / before, marginals.linearity))
        doubts, rooms = rng.spawn(2)

        def draw(count: int) -> Float[np.ndarray, "draws cells"]:
            scores = noise.weights @ rng.standard_normal((len(noise.scale), count), np.float32)
            spread = np.exp(_SPREAD_DOUBT * (doubts.standard_normal(count, np.float32) - _SPREAD_DOUBT))
            values = marginals.at(spread * (shared(scores, noise) if shared else scores))
            if self.peaks:
                self.peaks.lower(values, rooms)
            if self.is_whole:  # rounding up or down at random keeps the mean
                values += rng.random(values.shape[::-1], np.float32).T
                np.floor(values, out=values)
            return np.clip(values, *self.limits, out=values)

        return draw


def gaps_of(job: Filling) -> Iterator[Gaps]:
    """Runs the model, and yields each channel that has cells to fill. The rows are in order of time."""
    space, steps = job.space, row_steps(job)
    for channels, layers in job.channel_answers(Request("mean", QUANTILES)):
        for channel, answers in zip(channels, layers.swapaxes(0, 1), strict=True):
            values, sensor = space.channels[:, channel], space.owner[channel]
            read, wanted = ~np.isnan(values), job.wanted[sensor]
            if (
                space.kind_of[sensor] == "register" and wanted.any()
            ):  # it needs the use up to its next reading
                wanted = ~read
            rows = np.flatnonzero(wanted & ~np.isnan(answers[0]))
            if len(rows):
                lowest, highest = job.channel_limits[:, channel]
                own = answers[:, rows]
                base = base_load(values[read], np.minimum(own[0], np.median(own[1:], 0)))
                marginals = Marginals.of(own, np.maximum(lowest, base), highest)
                yield Gaps(
                    channel,
                    rows,
                    GapCells.of(steps, read, rows),
                    marginals,
                    Peaks.of(values[read], marginals.mean),
                    (lowest, highest),
                    not (values[read] % 1).any(),
                )


def row_steps(job: Filling) -> Int[np.ndarray, " rows"]:
    seconds = elapsed_seconds(job.index)
    return np.round((seconds - seconds[0]) / job.gridded.cadence).astype(int)
