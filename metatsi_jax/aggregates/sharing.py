"""How far like sensors err together.

Sensors are alike if they depart from their daily profiles together, which a few common factors describe.
Their errors share those factors, most of all while no sensor records, since nothing then shows the factors.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse
from jaxtyping import Float

from metatsi_jax.aggregates.gaps import Gaps, Scores
from metatsi_jax.aggregates.persistence import SCALES, Noise
from metatsi_jax.aggregates.trials import Trial

_FACTORS = 8
_SAMPLED_ROWS = 1024
_SATURDAY = 5
_MISSING_EDGES = (0.5, 0.97)  # classes of rows, by the share of sensors without a reading
_PRIOR_STRENGTH = np.array([0.15, 0.3, 0.7])  # errors' correlation over that of departures, by class
_PRIOR_PAIRS = 50.0
_MOST_SHARED = 0.9


class Sharing(NamedTuple):
    loadings: Float[np.ndarray, "m factors"]
    strength: Float[np.ndarray, " rows"]
    factors: list[Float[np.ndarray, "knots draws factors"]]  # their noise at each scale

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        trials: Sequence[Trial],
        last_step: int,
        count: int,
        rng: np.random.Generator,
    ) -> Self:
        loadings = _loadings(frame)
        strength = _strength(trials, loadings)[np.searchsorted(_MISSING_EDGES, frame.isna().mean(axis=1))]
        shapes = [(last_step // scale + 2, count, loadings.shape[1]) for scale in SCALES]
        return cls(loadings, strength, [rng.standard_normal(shape, np.float32) for shape in shapes])

    def mixed(self, gaps: Gaps, own: Scores, noise: Noise) -> Scores:
        """One channel's normal scores, with a part of its own ones replaced by the common factors."""
        length = np.linalg.norm(self.loadings[gaps.channel])
        if not length:
            return own
        direction = (self.loadings[gaps.channel] / length).astype(np.float32)
        knots = [
            each[noise.number[noise.scale == scale]] @ direction for scale, each in enumerate(self.factors)
        ]
        share = np.minimum(self.strength[gaps.rows, None] * length**2, _MOST_SHARED).astype(np.float32)
        return np.sqrt(1 - share) * own + np.sqrt(share) * (noise.weights @ np.concatenate(knots))


def _loadings(frame: pd.DataFrame) -> Float[np.ndarray, "m factors"]:
    """The principal components of the sensors' departures. Their products approximate the correlations."""
    sample = frame.sample(min(len(frame), _SAMPLED_ROWS), random_state=0)
    usual = sample.groupby([sample.index.hour, sample.index.day_of_week >= _SATURDAY]).transform("mean")
    departures = np.nan_to_num(sample.to_numpy() - usual.to_numpy()).T
    departures /= np.linalg.norm(departures, axis=1, keepdims=True) + 1e-300
    left, sizes, _ = np.linalg.svd(departures, full_matrices=False)
    return (left * sizes)[:, :_FACTORS]


def _strength(
    trials: Sequence[Trial], loadings: Float[np.ndarray, "m factors"]
) -> Float[np.ndarray, " classes"]:
    """Regresses the products of simultaneous errors on those of their sensors' loadings."""
    if not trials:
        return _PRIOR_STRENGTH
    cells = [
        np.broadcast_arrays(
            number, gaps.rows, gaps.channel, errors / (gaps.marginals.spread + 1e-300), missing
        )
        for number, gaps, errors, missing in trials
    ]
    number, row, channel, score, missing = map(np.concatenate, zip(*cells, strict=True))
    _, first, time = np.unique(number * (row.max() + 1) + row, return_index=True, return_inverse=True)

    def over_pairs(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """By class, the sum of the weighted vectors' products over pairs of sensors at one time."""
        matrix = scipy.sparse.csr_array((weights, (time, channel)), (len(first), len(vectors)))
        pairs = ((matrix @ vectors) ** 2).sum(1) - matrix.power(2) @ (vectors**2).sum(1)
        return np.bincount(np.searchsorted(_MISSING_EDGES, missing[first]), pairs, len(_PRIOR_STRENGTH))

    found = over_pairs(score, loadings) / (np.mean(score**2) + 1e-12)
    squares = np.einsum("mi,mj->mij", loadings, loadings).reshape(len(loadings), -1)
    expected = over_pairs(np.ones(len(score)), squares)
    return np.maximum(found + _PRIOR_PAIRS * _PRIOR_STRENGTH, 0) / (expected + _PRIOR_PAIRS)
