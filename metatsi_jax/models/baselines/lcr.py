"""Laplacian convolutional representation (Chen et al., 2024): a sparse, smooth spectrum, found by ADMM."""

import numpy as np
from scipy import fft

from metatsi_jax.models.baselines.fitting import Standardised
from metatsi_jax.models.point_fills import Table

_FIDELITY = 100  # η / λ


def lcr(
    values: Table,
    across_sensors: bool = False,
    threshold: float = 0.5,
    smoothness: float = 1.0,
    reach: int = 2,
    iterations: int = 60,
) -> Table:
    """LCR-1D on each series or, `across_sensors`, LCR-2D.

    `smoothness` is γ / λ and `reach` is the kernel's τ. `threshold` sets λ: it is the shrinkage of a
    Fourier coefficient, in units of the coefficients' root mean square when the gaps hold zeros.
    """
    table = Standardised.of(values)
    axes = (0, 1) if across_sensors else (1,)
    shape = [values.shape[axis] for axis in axes]
    turns = np.outer(np.arange(1, reach + 1), fft.rfftfreq(values.shape[1]))
    laplacian = 2 * (1 - np.cos(2 * np.pi * turns)).sum(0)
    damping = (1 + smoothness * laplacian**2).astype(np.float32)
    shrinkage = float(threshold * np.sqrt(table.observed.mean()))
    pull = (table.observed * _FIDELITY / (1 + _FIDELITY)).astype(np.float32)

    smooth = faithful = table.values
    multiplier = np.zeros_like(smooth)
    for _ in range(iterations):
        spectrum = fft.rfftn(faithful - multiplier, axes=axes, norm="ortho")
        kept = 1 - shrinkage / np.maximum(np.abs(spectrum), shrinkage + 1e-12)
        smooth = fft.irfftn(spectrum * (kept / damping), shape, axes, norm="ortho")
        faithful = (1 - pull) * (smooth + multiplier) + pull * table.values
        multiplier += smooth - faithful
    return table.restore(smooth)
