"""Temporal regularised matrix factorisation (Yu et al., 2016), by alternating ridge solves."""

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse.linalg import LinearOperator, cg

from metatsi_jax.models.baselines.fitting import Standardised
from metatsi_jax.models.baselines.simple import daily_profile
from metatsi_jax.models.point_fills import Table

Factors = Float[np.ndarray, "k t"]

_FACTOR_DECAY = 0.03  # η


def trmf(
    values: Table,
    weekday: Int[np.ndarray, " d"],
    rank: int = 12,
    ridge: float = 1.0,
    inertia: float = 10.0,
    sweeps: int = 10,
) -> Table:
    """y ≈ W X, where each row of X follows its own autoregression at one step, two steps and one day.

    `ridge` is λ_w and `inertia` is λ_x. The lags wrap round, since the table is of whole days.
    """
    table, steps = Standardised.of(values), values.shape[1]
    lags = (1, 2, steps // len(weekday)) if len(weekday) > 2 else (1, 2)
    start = np.nan_to_num(daily_profile(table.with_gaps, weekday, 0.5, 0.5))
    _, strengths, directions = np.linalg.svd(start.astype(np.float32), full_matrices=False)
    factors = (np.sqrt(strengths)[:, None] * directions)[:rank]
    for _ in range(sweeps):
        loadings = _ridge(factors * table.observed[:, None], table.values, ridge)
        past = np.stack([np.roll(factors, lag, 1) for lag in lags], 1)
        coefficients = _ridge(past, factors, 0.01)
        # A circular autoregression's residual is a filter: this is its gain at each frequency.
        delays = np.exp(-2j * np.pi * np.outer(lags, np.fft.rfftfreq(steps)))
        penalty = inertia * (np.abs(1 - coefficients @ delays) ** 2 + _FACTOR_DECAY)
        factors = _best_factors(table, loadings, penalty.astype(np.float32), factors)
    return table.restore(loadings @ factors)


def _ridge(
    inputs: Float[np.ndarray, "batch k t"], targets: Float[np.ndarray, "batch t"], weight: float
) -> Float[np.ndarray, "batch k"]:
    normal = inputs @ inputs.mT + weight * np.eye(inputs.shape[1], dtype=np.float32)
    return np.linalg.solve(normal, inputs @ targets[..., None])[..., 0]


def _best_factors(
    table: Standardised,
    loadings: Float[np.ndarray, "n k"],
    penalty: Float[np.ndarray, "k frequencies"],
    start: Factors,
) -> Factors:
    def normal(flat: np.ndarray) -> np.ndarray:
        factors = flat.reshape(start.shape)
        roughness = np.fft.irfft(penalty * np.fft.rfft(factors), start.shape[1])
        return (loadings.T @ (table.observed * (loadings @ factors)) + roughness).ravel()

    operator = LinearOperator((start.size, start.size), normal, dtype=np.float32)
    solution, _ = cg(operator, (loadings.T @ table.values).ravel(), start.ravel(), maxiter=12)
    return solution.reshape(start.shape)
