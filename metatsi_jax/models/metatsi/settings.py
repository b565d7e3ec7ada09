"""MetaTSI's hyperparameters. The defaults suit a CPU; `PAPER_SIZE` holds those of section 5.1."""

import dataclasses
from typing import Any

PAPER_SIZE: dict[str, Any] = {
    "width": 1024,
    "layer_scales": (10.0, 5.0, 1.0, 0.1, 0.01),
    "features": 2048,
    "rank": 128,
    "code": 128,
    "inner_rate": 0.01,
    "points": 3360,
}

# Table VII's rows, as changes to the settings.
VARIATIONS: dict[str, dict[str, Any]] = {
    "random_code": {"random_code": True},
    "fixed_modulation": {"hierarchical": False},
    "relu": {"sine": False},
    "first_order": {"first_order": True},
    # Nothing has taught these weights to adapt in a few steps, so a new series gets many short ones.
    "no_meta_learning": {"meta_learning": False, "inner_steps": 100, "longest_step": 0.1},
    "no_variation_loss": {"variation_weight": 0.0},
    "no_delay_embedding": {"delay": 1},
    "no_normalisation": {"normalise": False, "pooled_scale": True},
    "no_fourier_features": {"input_features": False},
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The hyperparameters of MetaTSI-1D and MetaTSI-2D.

    Args:
        width: The size of each hidden layer.
        layer_scales: The spread of each modulated layer's own frequencies, so also the number of layers.
        scales: The spread of the frequencies in each band of the input.
        features: The number of input Fourier features, shared among the `scales`.
        rank: The core's size along each time axis.
        code: The size of an instance's code.
        delay: The number of columns in the delay embedding, m.
        clock_days: 0 scales each series to [0, 1]. Otherwise [0, 1] is this many days, and repeats.
        points: The number of points in the lattice on [0, 1] that is embedded.
        inner_steps: The number of gradient steps on a code.
        inner_rate: Their learning rate.
        longest_step: A limit on their length. The paper has none.
        prior_readings: Added to the inner loss's divisor, so that a few readings move a code less.
        embedded_loss: Whether each entry of the embedding is compared with its reading, or only their mean.
        variation_weight: The weight of the variation loss.
        random_code: Whether the inner loop starts at random, rather than at zero.
        hierarchical: Whether each layer has its own modulation, rather than one shared phase shift.
        sine: Whether the activation is a sine, rather than ReLU.
        meta_learning: If False, each training instance's code is fitted jointly with the weights.
        normalise: Whether each instance is normalised.
        input_features: Whether the first layer sees Fourier features, rather than the raw coordinate.
        first_order: Whether the gradient through the inner loop is stopped.
        stored_codes: The most training instances without `meta_learning`. Any more give a loss of NaN.
        root_loss: Whether the outer loss is each series' root error, so that noisy series do not dominate.
        local_hours: The spacing of each track of local codes that runs along the window. The paper has none.
        profile_hours: The spacing of each track that repeats daily.
        local_steps: The number of gradient steps on the local codes.
        window_steps: The most time steps that `impute` fills at once, in 2D or without a clock.
        window_readings: On a clock, `impute` adds weeks to a window, up to four, to reach this many readings.
        pooled_scale: Whether `impute` standardises the city as a whole, rather than each sensor.
    """

    width: int = 64
    layer_scales: tuple[float, ...] = (10.0, 1.0, 0.1)
    scales: tuple[float, ...] = (0.01, 0.1, 1.0, 5.0, 10.0, 20.0, 50.0, 100.0)
    features: int = 512
    rank: int = 32
    code: int = 64
    delay: int = 24

    clock_days: int = 0
    points: int = 673

    inner_steps: int = 3
    inner_rate: float = 0.1
    longest_step: float | None = None
    prior_readings: float = 0.0
    embedded_loss: bool = True
    variation_weight: float = 0.1

    random_code: bool = False
    hierarchical: bool = True
    sine: bool = True
    meta_learning: bool = True
    normalise: bool = True
    input_features: bool = True
    first_order: bool = False
    stored_codes: int = 4096
    root_loss: bool = False

    local_hours: tuple[float, ...] = ()
    profile_hours: tuple[float, ...] = ()
    local_steps: int = 6

    window_steps: int = 2016
    window_readings: int = 150
    pooled_scale: bool = False

    @property
    def tracks(self) -> int:
        """The number of tracks of local codes."""
        return len(self.local_hours) + len(self.profile_hours)
