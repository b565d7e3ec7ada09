"""How long the errors of a fill last, measured in a back-test and reproduced in draws.

A cell's normal score is a sum of independent smooth noises, one for each time scale, each with a share of
the variance. Deep gaps have more of it at slow scales, so each class of gaps has its own shares.

To measure them, the back-test's errors are split into contrasts between the halves of ever longer blocks
of time (Haar wavelets). Each contrast's variance is linear in the shares, and contrasts are nearly
independent, which gives a likelihood. A prior decides the scales that a table cannot test.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Float, Int

from metatsi_jax.tables.grid import DAY

SCALES = 4 ** np.arange(11)  # in steps; a scale beyond the table's span is one level for all of it
_DEPTHS = 2 * 8 ** np.arange(5)  # the classes' edges: a gap's greatest distance from a reading, in steps
CLASSES = len(_DEPTHS) + 1

# The prior's shares, rounded from back-tests on nine year-long tables of the training corpus.
_FASTEST_SHARES = (0.6, 0.25)
_USUAL_SHARE, _SEASONAL_SHARE = 0.04, 0.2  # of a scale within a gap, below and above `_SEASON`
_SEASON = 30 * DAY
_DECAY = 0.25  # for each scale beyond the gap
_LEVEL_ERROR = 0.2  # a level that rests on k readings is wrong by this share, over k
_PRIOR_CONTRASTS = 2.0  # the prior's weight at each scale
_TABLE_CONTRASTS = 10.0  # the weight, in one sensor's shares, of the whole table's
_TABLE_UPDATES, _SENSOR_UPDATES = 150, 30  # the weaker the prior, the more slowly they converge

Shares = Float[np.ndarray, "classes scales"]


class GapCells(NamedTuple):
    """Cells of one sensor, in order of time."""

    steps: Int[np.ndarray, " cells"]
    classes: Int[np.ndarray, " cells"]

    @classmethod
    def of(
        cls, steps: Int[np.ndarray, " rows"], read: Bool[np.ndarray, " rows"], rows: Int[np.ndarray, " cells"]
    ) -> Self:
        readings, steps = np.r_[-np.inf, steps[read], np.inf], steps[rows]
        after = np.searchsorted(readings, steps)
        distance = np.minimum(readings[after] - steps, steps - readings[after - 1])
        firsts = np.flatnonzero(np.diff(after, prepend=-1))
        depth = np.repeat(np.maximum.reduceat(distance, firsts), np.diff(firsts, append=len(rows)))
        return cls(steps, np.searchsorted(_DEPTHS, depth))


class Noise(NamedTuple):
    """Unit noise at each scale: straight lines between independent normal knots, one scale apart."""

    weights: scipy.sparse.csr_array  # [cells, knots]
    scale: Int[np.ndarray, " knots"]  # each knot's place in `SCALES`
    number: Int[np.ndarray, " knots"]  # its place in time, which is the same for all sensors

    @classmethod
    def of(cls, cells: GapCells, shares: Shares | None = None) -> Self:
        """With `shares`, the scales are weighted so that their sum is a standard normal score."""
        columns, weights, numbers, first = [], [], [], 0
        for place, scale in enumerate(SCALES):
            before, share = np.divmod(cells.steps, scale)
            # Knots are numbered as they occur: a cell in a new interval adds one knot, or two after a jump.
            column = np.cumsum(np.minimum(np.diff(before, prepend=before[0]), 2 if scale > 1 else 1))
            pair = np.stack([1 - share / scale, share / scale])[: 2 if scale > 1 else 1]
            number = np.empty(column[-1] + len(pair), int)
            for side, weight in enumerate(pair / np.linalg.norm(pair, axis=0)):
                number[column + side] = before + side
                columns.append(column + side + first)
                weights.append(weight if shares is None else weight * np.sqrt(shares[cells.classes, place]))
            numbers.append(number)
            first += len(number)
        starts = len(columns) * np.arange(len(cells.steps) + 1)
        matrix = scipy.sparse.csr_array(
            (np.ravel(weights, "F").astype(np.float32), np.ravel(columns, "F"), starts)
        )
        return cls(
            matrix, np.repeat(np.arange(len(SCALES)), list(map(len, numbers))), np.concatenate(numbers)
        )


class Contrasts(NamedTuple):
    """What a back-test saw. Each entry sums like contrasts: those of one sensor, class and length."""

    classes: Int[np.ndarray, " k"]
    weight: Float[np.ndarray, " k"]  # as many contrasts of equal variance would say as much
    energy: Float[np.ndarray, " k"]  # their squares, in units of their variance if all scales had 1
    expected: Float[np.ndarray, "k scales"]  # each scale's share of that variance

    @classmethod
    def of(
        cls, cells: GapCells, errors: Float[np.ndarray, " cells"], spread: Float[np.ndarray, " cells"]
    ) -> Self:
        """From one sensor's errors, and the standard deviations that the model expected of them."""
        noise, parts = Noise.of(cells), [cls.none()]
        by_scale = np.eye(len(SCALES), dtype=np.float32)[noise.scale]
        for label in np.unique(cells.classes[spread > 0]):
            chosen = np.flatnonzero((cells.classes == label) & (spread > 0))
            contrasts, level = _haar(cells.steps[chosen], spread[chosen] / spread.max())
            variances = (contrasts @ noise.weights[chosen]).power(2) @ by_scale
            squares = (contrasts @ (errors[chosen] / spread[chosen])) ** 2
            firsts, size = np.flatnonzero(np.diff(level, prepend=-1)), variances.sum(1, dtype=float) + 1e-30
            total, squared, energy, expected = (
                np.add.reduceat(each, firsts) for each in (size, size**2, squares, variances)
            )
            parts.append(
                cls(
                    np.full(len(firsts), label), total**2 / squared, energy / total, expected / total[:, None]
                )
            )
        return cls.joined(parts)

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros((0, len(SCALES))))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(cls.none(), *parts, strict=True)))


def _haar(
    steps: Int[np.ndarray, " cells"], weights: Float[np.ndarray, " cells"]
) -> tuple[scipy.sparse.csr_array, Int[np.ndarray, " k"]]:
    """The contrasts of the weighted means in each block's halves, and then the sum, with their levels."""
    blocks, level, entries = np.arange(len(steps)), 0, []
    levels: list[int] = []
    while blocks[-1] > 0:
        parents = np.cumsum(np.diff(steps >> level, prepend=steps[0] >> level) > 0)
        mass, whole = np.bincount(blocks, weights)[blocks], np.bincount(parents, weights)[parents]
        side = blocks - blocks[np.searchsorted(parents, parents)]
        split = np.bincount(parents, side) > 0
        (cells,) = np.nonzero(split[parents])
        sign = np.where(side > 0, 1, -1)
        value = sign * weights * (whole - mass) / whole
        entries.append((value[cells], len(levels) + (split.cumsum() - 1)[parents[cells]], cells))
        levels += [level] * split.sum()
        blocks, level = parents, level + 1
    entries.append((weights, np.full(len(steps), len(levels)), np.arange(len(steps))))
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return scipy.sparse.csr_array((values, (rows, columns))), np.array([*levels, level])


def prior(cadence: float, density: float) -> Shares:
    """The shares to expect of steps of so many seconds, of which the share `density` hold a reading."""
    beyond = np.log(SCALES / np.r_[_DEPTHS, 8 * _DEPTHS[-1]][:, None] * 2) / np.log(4)
    shares = np.where(SCALES * cadence > _SEASON, _SEASONAL_SHARE, _USUAL_SHARE) * _DECAY ** beyond.clip(0)
    shares += np.minimum(_LEVEL_ERROR / (density * SCALES), _USUAL_SHARE)
    shares[:, : len(_FASTEST_SHARES)] = _FASTEST_SHARES
    return shares / shares.sum(1, keepdims=True)


def table_variances(seen: Contrasts, prior_shares: Shares) -> Shares:
    """From all sensors' contrasts. They add up to 1 where the model's intervals are as wide as its errors."""
    return _most_probable(seen, prior_shares, _PRIOR_CONTRASTS, _TABLE_UPDATES)


def sensor_variances(seen: Contrasts, table: Shares) -> Shares:
    """From one sensor's contrasts, with the table's variances as the prior."""
    return _most_probable(seen, table, _TABLE_CONTRASTS, _SENSOR_UPDATES)


def _most_probable(seen: Contrasts, start: Shares, weight: float, updates: int) -> Shares:
    """The variances under a normal likelihood and a prior around `start`, by multiplicative updates."""
    # Updates that began at a tiny variance would stay there, whatever the contrasts say.
    variances, by_class = start + _USUAL_SHARE, np.eye(CLASSES)[seen.classes].T * seen.weight
    for _ in range(updates):
        modelled = (seen.expected * variances[seen.classes]).sum(1, keepdims=True) + 1e-30
        responsibility = seen.expected * variances[seen.classes] / modelled
        found = by_class @ (responsibility * seen.energy[:, None] / modelled) + weight * start / variances
        variances = variances * found / (by_class @ responsibility + weight)
    return variances


def score_shares(variances: Shares, available: Float[np.ndarray, " classes"], linearity: float) -> Shares:
    """The shares for normal scores that give these variances to skewed values.

    Where the values have less variance `available`, the slow scales keep theirs, since totals rest on them.
    A correlation r between scores becomes about λ r + (1 - λ) r² between values, for the linearity λ.
    """
    slower = np.cumsum(variances[:, ::-1], 1)[:, ::-1]
    slower = np.minimum(slower / np.minimum(slower[:, :1], available[:, None]), 1)
    slower = 2 * slower / (linearity + np.sqrt(linearity**2 + 4 * (1 - linearity) * slower))
    return np.maximum(-np.diff(slower, append=0), 0)
