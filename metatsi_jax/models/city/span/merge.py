"""The network that merges a cell's estimates. It runs on JAX arrays to train, and on NumPy's to fill."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from metatsi_jax.models.city.prediction import LEVELS, Prediction
from metatsi_jax.models.city.span.estimates import Estimates
from metatsi_jax.models.city.span.process import PRIOR
from metatsi_jax.training.trainable import Params

_ENSEMBLES = ("alike_scaled", "alike_shifted", "recent_scaled", "alike", "recent")
_FITS = ("proportional", "factors", "plain_factors", "plain_linear", "profile")
_TAILS = ("alike_low", "alike_high", "alike_scaled_low", "alike_scaled_high")  # inputs, but never merged
_GAINS = (
    *(f"{name}_{side}" for name in ("edge", "week") for side in ("before", "after", "between", "agreed")),
    *("unapplied", "neighbours"),
)
_LARGEST_SHIFT = 0.2  # in mean absolute errors; a free shift overfits, and biases totals
_CENTRAL = 3  # the first values and spreads, whose mean the others are measured against
_REGAINED = (0, len(_ENSEMBLES))  # the values, a median and a mean, that each gain makes a new estimate of
_LEAST_SPREAD = 0.01
_LEAST_WIDTH = 1e-4
# The steps between the intervals' ends of an untrained network, in mean absolute errors.
_LADDER = np.array([0.7, 0.9, 0.7, 0.9, 1.4] * 2, np.float32)[:, None]


class MergeInputs(NamedTuple):
    values: Float[np.ndarray, "values m"]
    spreads: Float[np.ndarray, "spreads m"]
    gains: Float[np.ndarray, "gains m"]
    context: Float[np.ndarray, "context m"]
    window: Float[np.ndarray, "LAYERS m"]  # the windows' prediction; of no width where they have none
    zero: Float[np.ndarray, " m"]


@dataclasses.dataclass(frozen=True)
class MergeSettings:
    """The names are those that `estimates.estimate` gives, in the order of the first layer's inputs."""

    width: int = 96
    values: tuple[str, ...] = (
        *(f"{name}_{part}" for part in ("median", "mean") for name in _ENSEMBLES),
        *("linear", "linear_joined", "proportional_joined", "profile_joined", *_FITS, *_TAILS),
    )
    spreads: tuple[str, ...] = (*_ENSEMBLES, "level", "scaled_level")
    gains: tuple[str, ...] = _GAINS
    context: tuple[str, ...] = (
        *(f"{name}_surprise" for name in _GAINS),
        *("dissent", "daily_noise", "edge_weight"),
        *(
            "steps_to_edge",
            "days_to_edge",
            "days_to_far_edge",
            "recorded_days",
            "recorded_share",
            "step_hours",
        ),
        *("level_variance", "neighbours", "neighbour_coverage", "has_covariates", "mean_above_zero", "error"),
        *(f"{name}_error" for name in _FITS),
        *(f"{name}_share" for name in PRIOR),
        *(
            "anomaly_correlation",
            "whole_correlation",
            "alike_distance",
            "alike_off_season",
            "recent_distance",
        ),
    )
    interval_scale: tuple[float, ...] = (1.0,) * len(LEVELS)  # calibrates each level on held-out cities

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of the inputs, the two hidden layers and the outputs."""
        candidates = len(self.values) + 2
        inputs = candidates + len(self.spreads) + len(self.context) + 9
        return (
            inputs,
            self.width,
            self.width,
            2 * (candidates - len(_TAILS) + 1 + len(self.gains)) + 1 + len(_LADDER),
        )

    def inputs(self, estimates: Estimates, window: Float[np.ndarray, "LAYERS m"], zero: float) -> MergeInputs:
        def stacked(named: dict[str, Any], names: tuple[str, ...]) -> np.ndarray:
            return np.stack(
                [np.broadcast_to(named[name], estimates.steps.shape) for name in names], dtype=np.float32
            )

        return MergeInputs(
            stacked(estimates.values, self.values),
            stacked(estimates.spreads, self.spreads),
            stacked(estimates.gains, self.gains),
            stacked(estimates.context, self.context),
            window.astype(np.float32),
            np.full(len(estimates.steps), zero, np.float32),
        )


def merge(params: Params, inputs: MergeInputs) -> Prediction:
    """The median and the mean are each a weighted mean of the estimates, plus a shift."""
    xp = params["input_kernel"].__array_namespace__()
    window = Prediction.unstacked(inputs.window)
    width, centre = window.width(0.8), inputs.values[:_CENTRAL].mean(0)
    has_window, spread = (
        width > 0,
        inputs.spreads[:_CENTRAL].mean(0) + 0.3 * inputs.spreads[-1] + _LEAST_SPREAD,
    )
    candidates = xp.concatenate([xp.where(has_window, inputs.window[:2], centre), inputs.values])
    width = xp.where(has_window, 0.3 * width + _LEAST_WIDTH, spread)

    def compress(values: Any) -> Any:
        return values / xp.sqrt(xp.abs(values) + 0.3)

    about = [
        has_window * 1.0,
        xp.log(width / spread),
        0.5 * xp.log(spread) + 0.5,
        0.5 * compress(centre),
        0.4 * xp.log(xp.clip(centre - inputs.zero, 0, 12) / spread + 0.1),
        compress((candidates[1] - candidates[0]) / width),
        0.5 * compress((centre - candidates[0]) / width),
        0.3 * xp.log((window.above[2] + _LEAST_WIDTH) / (window.below[2] + _LEAST_WIDTH)),
        xp.ones_like(centre),
    ]
    features = [
        compress((candidates - centre) / spread),
        xp.log(inputs.spreads / spread + 0.1),
        inputs.context,
    ]
    hidden = xp.maximum(
        params["input_kernel"].T @ xp.concatenate([*features, xp.stack(about)], dtype=centre.dtype), 0
    )
    hidden = hidden + xp.maximum(params["hidden_kernel"].T @ hidden, 0)
    outputs = params["output_kernel"].T @ hidden
    candidates = candidates[: -len(_TAILS)]
    heights = xp.maximum(inputs.values[np.array(_REGAINED)] - inputs.zero, 0)
    regained = inputs.zero + heights[:, None] * xp.exp(inputs.gains)
    candidates = xp.concatenate([xp.stack([candidates] * 2), regained], 1)
    gates, (trust,), log_steps = xp.split(
        outputs, [len(outputs) - len(_LADDER) - 1, len(outputs) - len(_LADDER)]
    )

    # Intervals lie between the windows' and the estimates' own, on a logarithmic scale.
    trust = has_window * (0.5 + 0.5 * xp.tanh(trust))
    scale = spread * (width / spread) ** trust
    gates = gates.reshape(2, -1, len(centre))
    weights = xp.exp(gates[:, 1:] - gates[:, 1:].max(1, keepdims=True))
    median, mean = (weights * candidates).sum(1) / weights.sum(1) + _LARGEST_SHIFT * xp.tanh(
        gates[:, 0]
    ) * scale
    own = _LADDER * spread
    theirs = xp.concatenate(
        [xp.diff(side, axis=0, prepend=0 * side[:1]) for side in (window.below, window.above)]
    )
    steps = own * xp.exp(trust * xp.log(xp.maximum(theirs, _LEAST_WIDTH) / own) + xp.clip(log_steps, -6, 4))
    return Prediction(median, mean, *xp.cumsum(steps.reshape(2, len(LEVELS), -1), 1))
