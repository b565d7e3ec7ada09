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
    width: int = 64
    layer_scales: tuple[float, ...] = (10.0, 1.0, 0.1)  # one for each modulated layer
    scales: tuple[float, ...] = (0.01, 0.1, 1.0, 5.0, 10.0, 20.0, 50.0, 100.0)
    features: int = 512  # in all, shared among the scales
    rank: int = 32  # the core's size along each time axis
    code: int = 64
    delay: int = 24  # m, the embedding's columns

    # 0 scales each series to [0, 1]. Otherwise [0, 1] is this many days of the local clock and repeats.
    clock_days: int = 0
    points: int = 673  # of the lattice on [0, 1] that is embedded
    window_steps: int = 2016  # the most that `impute` fills at once, in 2D or without a clock

    inner_steps: int = 3
    inner_rate: float = 0.1
    longest_step: float | None = None  # of the inner loop; the paper has no limit
    prior_readings: float = 0.0  # added to the inner loss's divisor, so that a few readings move a code less
    embedded_loss: bool = True  # compare every entry of the embedding with its reading, not only their mean
    variation_weight: float = 0.1

    random_code: bool = False
    hierarchical: bool = True
    sine: bool = True
    first_order: bool = False  # no gradient passes through the inner loop
    meta_learning: bool = True  # if not, each training instance's code is fitted jointly with the weights
    stored_codes: int = 4096  # without meta-learning, the most training instances
    normalise: bool = True
    pooled_scale: bool = False  # `impute` standardises the city as a whole, not each sensor
    input_features: bool = True
