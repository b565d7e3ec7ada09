"""The city model's settings."""

import dataclasses

from metatsi_jax.models.city.feature_lists import STANDARD
from metatsi_jax.models.city.features import FEATURES, GROUPS, groups_read_by
from metatsi_jax.models.city.prediction import LEVELS
from metatsi_jax.models.city.state import CONTROLS, MESSAGES

_FEWEST_HIDDEN = len(CONTROLS) + len(MESSAGES) - 1  # the last message is optional


@dataclasses.dataclass(frozen=True)
class CitySettings:
    steps: int = 4  # unrolled inner steps
    width: int = 64  # of the networks' layers
    hidden: int = 16  # channels that each cell carries from step to step
    features: tuple[str, ...] = STANDARD  # names in `features.FEATURES`, in order
    without: tuple[str, ...] = ()  # `GROUPS` whose information is removed, wherever it would enter
    initial_fill: bool = True  # False starts from each sensor's mean
    pooled_statistics: bool = False  # whether a sensor's gates also see the estimators' record on all sensors
    line_gate: bool = True  # whether the fill may end on the straight line between the nearest readings
    interval_scale: tuple[float, ...] = (1.0,) * len(LEVELS)  # calibrates each level on held-out cities

    def __post_init__(self) -> None:
        if not set(self.without) < set(GROUPS):
            raise ValueError(f"`without` takes some of {GROUPS}, not {self.without}")
        if unknown := [name for name in self.features if name not in FEATURES]:
            raise ValueError(f"unknown features {unknown}; see models/city/features.py")
        if self.hidden < _FEWEST_HIDDEN or self.steps < 1:
            raise ValueError(f"`hidden` is at least {_FEWEST_HIDDEN}, and `steps` at least 1")
        if len(self.interval_scale) != len(LEVELS) or min(self.interval_scale) <= 0:
            raise ValueError(f"`interval_scale` is {len(LEVELS)} numbers above zero")

    @property
    def used_features(self) -> tuple[str, ...]:
        """The `features` that read no removed group, and no hidden channel that is absent."""
        messages = (None, *MESSAGES[: self.hidden - len(CONTROLS)])
        return tuple(
            name
            for name in self.features
            if groups_read_by(name).isdisjoint(self.without) and FEATURES[name].message in messages
        )
