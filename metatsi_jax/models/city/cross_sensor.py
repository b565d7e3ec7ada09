"""The part of a step that needs the whole tile: what the other sensors say about each cell."""

import dataclasses
from functools import cached_property

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import estimators, similarity
from metatsi_jax.models.city.kernels import KernelParameters
from metatsi_jax.models.city.state import StepState
from metatsi_jax.models.city.tile import Cells, Tile

_SHAPE_COMPONENTS = 9
_ANOMALY_COMPONENTS = 3


@dataclasses.dataclass(frozen=True)
class CrossSensor:
    """Nothing here is computed unless a feature asks for it."""

    state: StepState
    tile: Tile
    kernels: KernelParameters
    without: tuple[str, ...]

    def part(self, name: str) -> Float[Array, "... n t"]:
        """A property, such as "usual", or an entry of one, such as "regressions.level"."""
        attribute, _, key = name.partition(".")
        return getattr(self, attribute)[key] if key else getattr(self, attribute)

    @cached_property
    def usual(self) -> Cells:
        """The sensor on like days. Its anomalies are departures from this."""
        usual = estimators.mean_other_days(self.state.completed, self.tile.active, self.kernels.like_day)
        return usual * ("days" not in self.without)

    @cached_property
    def smooth(self) -> Cells:
        """The sensor at nearby times. Its quick changes are departures from this."""
        width = self.kernels.widths["minutes"]
        smooth = estimators.mean_nearby_times(self.state.completed, self.tile.active, width)
        return smooth * ("times" not in self.without)

    @cached_property
    def neighbour_sums(self) -> dict[str, Float[Array, "2 n t"]]:
        """`StepState.evidence`, summed over most sensors, those of like shape and those of like anomalies."""
        return {
            kind: estimators.sum_other_sensors(self.state.evidence, weights)
            for kind, weights in self._neighbour_weights.items()
        }

    @cached_property
    def neighbour_fill(self) -> Cells:
        return self._neighbour_mean(self.state.fill, "shape")

    @cached_property
    def neighbour_messages(self) -> dict[str, Cells]:
        """A message's name starts with the kind of neighbour that it goes to."""
        return {
            name: self._neighbour_mean(sent, kind)
            for name, sent in self.state.messages.items()
            if (kind := name.partition("_")[0]) in self._neighbour_weights
        }

    @cached_property
    def sensor_code(self) -> dict[str, Cells]:
        """The residual as a code on the city's components, and that fit's variance."""
        state, tile = self.state, self.tile
        shapes = similarity.leading_components(self._correlations[0], _SHAPE_COMPONENTS)
        directions = shapes * jax.lax.rsqrt(((shapes**2).sum(0) + 0.1) * tile.present.sum())
        basis = jnp.concatenate([directions.T @ tile.mask(state.fill), 0.5 * tile.active[None]])
        miss, precision = state.residual * state.noise, state.weight / state.noise**2
        fit, variance = estimators.ridge_codes(basis, miss, precision, self.kernels.code_ridges["sensor"])
        return {"fit": fit, "variance": variance}

    @cached_property
    def instant_code(self) -> dict[str, Cells]:
        """Each instant's residuals as a code on the sensors' loadings, and that fit's variance."""
        loadings = similarity.leading_components(self._correlations[1], _ANOMALY_COMPONENTS)
        basis, ridge = jnp.concatenate([loadings.T, 0.5 * self.tile.present[None]]), self.kernels.code_ridges
        fit, variance = estimators.ridge_codes(
            basis, self.state.residual.T, self.state.weight.T, ridge["instant"]
        )
        return {"fit": fit.T, "variance": variance.T}

    @cached_property
    def regressions(self) -> dict[str, Cells]:
        """Each sensor on all the others: their levels, their anomalies and their quick changes."""
        return {
            name: self.state.completed - view + estimators.regress_on_others(view, self.kernels.ridges[name])
            for name, view in self._views.items()
        }

    @cached_property
    def lagged(self) -> Cells:
        """What the slopes of the others' anomalies add to the regression on those anomalies."""
        anomaly, mask = self._views["anomaly"], self.tile.mask
        slopes = mask(jnp.roll(anomaly, -1, 1) - jnp.roll(anomaly, 1, 1))
        rest = mask(self.state.completed - self.regressions["anomaly"])
        return estimators.regress_on(slopes, rest, self.kernels.ridges["lagged"])

    @cached_property
    def _views(self) -> dict[str, Cells]:
        bases = {"level": jnp.zeros(()), "anomaly": self.usual, "quick": self.smooth}
        return {name: self.tile.centre(self.state.completed - base) for name, base in bases.items()}

    @cached_property
    def _correlations(self) -> Float[Array, "3 n n"]:
        views = self.tile.centre(self.state.fill), self._views["anomaly"], self._views["quick"]
        return jnp.stack([similarity.correlations(view) for view in views])

    @cached_property
    def _neighbour_weights(self) -> dict[str, Float[Array, "n n"]]:
        return {
            kind: similarity.sensor_weights(jnp.tensordot(blend, self._correlations, 1), self.tile.present)
            for kind, blend in self.kernels.affinities.items()
        }

    def _neighbour_mean(self, channel: Cells, kind: str) -> Cells:
        weights = self._neighbour_weights[kind]
        return weights / (weights.sum(1, keepdims=True) + 1e-6) @ channel
