"""The estimators' learned parameters: kernel widths, affinities, priors and ridges."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import similarity
from metatsi_jax.models.city.tile import Cells, Tile

# Each kernel in time starts from a width in hours plus one in steps.
WIDTHS = {
    "instant": (0.05, 0.5),
    "minutes": (0.3, 1.0),
    "hours": (1.5, 2.0),
    "daytime": (8.0, 4.0),
    "days": (72.0, 12.0),
}
# The weighted means of residuals. Each has a prior: the weight that shrinks it to zero.
WEIGHTED_MEANS = {
    "times": tuple(WIDTHS),
    "gain": ("days",),
    "days": ("any", "any_around", "like", "like_around"),
    "sensors": ("wide", "shape", "anomaly", "wide_around", "shape_around", "anomaly_around", "shape_days"),
}
# How each kind of neighbour first weighs the correlations of levels, anomalies and quick changes.
_NEIGHBOURS = {"wide": [1.0, 0.5, 0.0], "shape": [1.0, 0.1, 0.0], "anomaly": [0.1, 0.7, 0.7]}
_CODE_RIDGES = {"sensor": 2.0, "instant": 2.0}
_RIDGES = {"level": 0.15, "anomaly": 1.0, "quick": 1.0, "lagged": 4.0}

Named = dict[str, Array]


class KernelParameters(NamedTuple):
    """One step's parameters, as they apply to one tile."""

    widths: Named  # in steps
    any_day: Float[Array, "d d"]
    like_day: Float[Array, "d d"]
    affinities: Named
    priors: Named  # by "group.name" of `WEIGHTED_MEANS`
    code_ridges: Named
    ridges: Named


class Kernels(nn.Module):
    """Widths are in hours and ridges follow the tile's shape, so one set of weights serves every table."""

    without: tuple[str, ...] = ()

    @nn.compact
    def __call__(self, fill: Cells, tile: Tile) -> KernelParameters:
        hours, steps = zip(*WIDTHS.values(), strict=True)
        widths = self.positive("width_hours", hours) / tile.step_hours + self.positive("width_steps", steps)
        # Days are compared by the whole city's values, which would tell a sensor about the others.
        differences = similarity.day_differences(tile.mask(fill) * ("sensors" not in self.without), tile)
        any_day, like_day = self.learned("day_costs", [[0.0, 0.0, 0.0, 0.3], [1.0, 2.0, 0.5, 0.1]])
        blends = self.learned("blends", list(_NEIGHBOURS.values()))
        affinities = self.positive("sharpness", (1.0, 8.0, 10.0))[:, None] * blends
        sensors, instants = tile.present.sum(), tile.active.sum()
        crowding = jnp.log(jnp.stack([sensors / instants, tile.observed.sum() / (sensors * instants)]) + 1e-4)
        slopes = self.learned("ridge_slopes", [[0.5, -0.3]] * len(_RIDGES))
        ridges = self.positive("ridges", tuple(_RIDGES.values())) * jnp.exp((slopes * crowding).sum(1))
        priors = {
            f"{group}.{name}": prior
            for group, names in WEIGHTED_MEANS.items()
            for name, prior in _named(names, self.positive(f"{group}_priors", (0.4,) * len(names))).items()
        }
        return KernelParameters(
            widths=_named(WIDTHS, widths),
            any_day=similarity.day_weights(differences, any_day),
            like_day=similarity.day_weights(differences, like_day),
            affinities=_named(_NEIGHBOURS, affinities),
            priors=priors,
            code_ridges=_named(_CODE_RIDGES, self.positive("code_ridges", tuple(_CODE_RIDGES.values()))),
            ridges=_named(_RIDGES, ridges),
        )

    def learned(self, name: str, start: list) -> Array:
        return self.param(name, lambda _: jnp.array(start))

    def positive(self, name: str, start: tuple[float, ...]) -> Array:
        return jnp.array(start) * jnp.exp(self.param(name, nn.initializers.zeros, (len(start),)))


def _named(names: tuple | dict, rows: Array) -> Named:
    return dict(zip(names, jnp.unstack(rows), strict=True))
