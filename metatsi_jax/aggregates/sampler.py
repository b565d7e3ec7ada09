"""Draws of a table, one sensor at a time, so that memory does not grow with their number."""

import collections
import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from tqdm.auto import tqdm

from metatsi_jax.aggregates import persistence
from metatsi_jax.aggregates.gaps import Draw, Gaps, gaps_of, row_steps
from metatsi_jax.aggregates.persistence import Contrasts, Shares
from metatsi_jax.aggregates.sharing import Sharing
from metatsi_jax.aggregates.trials import back_test
from metatsi_jax.filling import Filling, FillOptions
from metatsi_jax.models.baselines.simple import linear_interpolation

# A trial that is so many times as overconfident as the usual one says nothing of other sensors. It happens
# where the readings that a trial leaves are stuck.
_FREAK = 5


class SensorDraws(NamedTuple):
    """One sensor's readings with its gaps filled. Gaps that a fill leaves empty hold NaN."""

    sensor: int
    expected: Float[np.ndarray, " rows"]  # as `impute` gives it
    draw: Draw  # so many draws of all its rows
    gaps: Gaps | None  # of its first channel


class Sampler:
    """Back-tests a table whose rows are in order of time, and then draws its gaps."""

    def __init__(self, frame: pd.DataFrame, seed: int, options: FillOptions) -> None:
        self.job: Filling = Filling.of(frame, **options)
        self.rng = np.random.default_rng(seed)
        self.job.findings.warn()
        self.trials = list(back_test(self.job, self.rng, options))
        self._seen, ordinary = collections.defaultdict(list), []
        overconfidence = [each.overconfidence for each in self.trials]
        most = _FREAK * np.median(overconfidence or 1)
        for (_, gaps, errors, _), factor in zip(self.trials, overconfidence, strict=True):
            contrasts = Contrasts.of(gaps.cells, errors, gaps.marginals.spread)
            self._seen[gaps.channel].append(contrasts)
            if factor <= most:
                ordinary.append(contrasts)
        readings = np.median(np.maximum(frame.count(), 1))
        prior = persistence.prior(self.job.gridded.cadence, readings / (row_steps(self.job)[-1] + 1))
        self._table = persistence.table_variances(Contrasts.joined(ordinary), prior)

    def variances(self, channel: int) -> Shares:
        return persistence.sensor_variances(Contrasts.joined(self._seen[channel]), self._table)

    def sensors(self, sharing: Sharing | None = None) -> Iterator[SensorDraws]:
        """Every sensor, in any order. Statistics of single sensors need no `sharing`."""
        space, style = self.job.space, "drawing {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        waiting: dict[int, list[Gaps]] = {sensor: [] for sensor in range(len(space.sensors))}
        with tqdm(
            total=len(waiting), bar_format=style, disable=None if self.job.progress else True, leave=False
        ) as bar:
            for gaps in gaps_of(self.job):
                sensor = space.owner[gaps.channel]
                waiting[sensor].append(gaps)
                if len(waiting[sensor]) == len(space.channels_of(sensor)):
                    yield self._sensor(sensor, waiting.pop(sensor), sharing=sharing)
                    bar.update()
            for sensor, parts in waiting.items():
                yield self._sensor(sensor, parts, sharing=sharing)
                bar.update()

    def tested(self, most: int) -> Iterator[tuple[Float[np.ndarray, " rows"], SensorDraws]]:
        """Some of the back-test's sensors at random: their readings, and draws of those that it hid.

        The table's own gaps have no truth, so they hold the same straight lines in both.
        """
        space = self.job.space
        trials = [each for each in self.trials if space.owner[each.gaps.channel] not in space.encoded]
        for place in self.rng.permutation(len(trials))[:most]:
            gaps = trials[place].gaps
            truth = linear_interpolation(space.channels.T[[gaps.channel]])
            yield truth[0], self._sensor(gaps.channel, [gaps], truth)

    def _sensor(
        self,
        sensor: int,
        parts: list[Gaps],
        around: Float[np.ndarray, "c rows"] | None = None,
        sharing: Sharing | None = None,
    ) -> SensorDraws:
        job, channels = self.job, self.job.space.channels_of(sensor)
        around = job.space.channels.T[channels] if around is None else around
        drawers = [
            gaps.drawer(
                self.variances(gaps.channel), self.rng, sharing and functools.partial(sharing.mixed, gaps)
            )
            for gaps in parts
        ]

        def restored(count: int, fills: list[np.ndarray]) -> Float[np.ndarray, "draws rows"]:
            filled = np.repeat(around[None], count, 0)
            for gaps, values in zip(parts, fills, strict=True):
                filled[:, np.searchsorted(channels, gaps.channel), gaps.rows] = values
            if sensor not in job.space.encoded:
                return filled[:, 0]
            values = np.clip(job.space.restore(sensor, filled), *job.limits[:, sensor])
            return np.where(job.wanted[sensor], values, job.known[:, sensor])

        expected = restored(1, [gaps.marginals.mean for gaps in parts])[0]
        return SensorDraws(
            sensor,
            expected,
            lambda count: restored(count, [draw(count) for draw in drawers]),
            next(iter(parts), None),
        )
