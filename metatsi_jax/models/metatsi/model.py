"""MetaTSI-1D and MetaTSI-2D: Algorithm 1 for one instance, vmapped over a batch."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths.embedding import delay_coordinates, unembed
from metatsi_jax.maths.inner_loop import Code, inner_loop
from metatsi_jax.maths.normalisation import Moments, denormalise, masked_moments, normalise
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.models.metatsi import inference, migration
from metatsi_jax.models.metatsi.field import Field
from metatsi_jax.models.metatsi.settings import Settings
from metatsi_jax.models.point_fills import impute_points
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.tables.episodes.series import SeriesEpisodes
from metatsi_jax.tables.readings import Readings
from metatsi_jax.training.trainable import LossTerms, Params

_RANDOM_CODE_DEVIATION = 0.1
# A stored code is updated only when its instance is drawn. This factor lets it keep up with the weights.
_STORED_CODE_SCALE = 5.0


class Curve(NamedTuple):
    """A normalised reconstruction on the lattice 0, lag, 2 lag, ..."""

    values: Float[Array, "points n"]
    disagreement: Float[Array, "points n"]  # the variance of the entries that stand for one time
    lag: Float[Array, ""]

    def at(self, times: Float[Array, " q"]) -> Float[Array, "q n"]:
        return _interpolate(self.values, times / self.lag)

    def squared_errors(self, times: Float[Array, " q"], targets: Float[Array, "q n"]) -> Float[Array, "q n"]:
        """The mean squared error of a time's entries is that of their mean, plus their variance."""
        return (self.at(times) - targets) ** 2 + _interpolate(self.disagreement, times / self.lag)


def _interpolate(lattice: Float[Array, "points n"], places: Float[Array, " q"]) -> Float[Array, "q n"]:
    below = jnp.clip(places.astype(int), 0, len(lattice) - 2)
    share = jnp.clip(places - below, 0, 1)[:, None]
    return (1 - share) * lattice[below] + share * lattice[below + 1]


def variation_loss(curve: Curve, present: Float[Array, " n"]) -> Float[Array, ""]:
    """The mean absolute first difference of the reconstruction on [0, 1], gaps included."""
    counted = (jnp.arange(0.5, len(curve.values) - 1) * curve.lag < 1)[:, None] * present
    return (jnp.abs(jnp.diff(curve.values, axis=0)) * counted).sum() / jnp.maximum(counted.sum(), 1)


@dataclasses.dataclass(frozen=True)
class MetaTSI1D(Settings):
    """One code for each series."""

    name: ClassVar[str] = "metatsi_1d"
    whole_tables: ClassVar[bool] = False

    @property
    def field(self) -> Field:
        return Field(self)

    def init(self, key: PRNGKeyArray) -> Params:
        point = jnp.zeros(1)
        params = self.field.init(key, (point, point, point), jnp.zeros(self.code))["params"]
        return (
            params if self.meta_learning else {**params, "codes": jnp.zeros((self.stored_codes, self.code))}
        )

    def fill(self, params: Params, inputs: Readings) -> Float[Array, "batch q n"]:
        """Algorithm 1, lines 13-17."""
        return jax.vmap(lambda one: self.decode(params, self.adapt(params, one), one))(inputs)

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        """Algorithm 1, line 9, with the variation loss."""

        def instance_loss(episode: Episodes, key: PRNGKeyArray) -> LossTerms:
            readings, (targets, weights) = episode.inputs, map(jnp.asarray, episode[1:])
            decoder = self._decoder(params, readings)
            if self.meta_learning:
                code = self._adapted(decoder, readings, key)
                curve = decoder(jax.lax.stop_gradient(code) if self.first_order else code)
            else:
                curve = decoder(self._stored_code(params, readings))
            errors = curve.squared_errors(readings.queries, normalise(targets, self._moments(readings)))
            error = (weights * errors).sum() / jnp.maximum((weights > 0).sum(), 1)
            if not self.meta_learning:  # no inner loop has used the readings, so they count here
                error = (error + self._inner_error(curve, readings)) / 2
            variation = variation_loss(curve, readings.observed.max(0))
            return {"error": error, "variation": self.variation_weight * variation}

        keys = jax.random.split(key, len(episodes.inputs.times))
        return jax.tree.map(jnp.mean, jax.vmap(instance_loss)(episodes, keys))

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        fill = functools.partial(inference.fill_table, self, params)
        return impute_points(self.name, fill, task, request, advance)

    def episodes(self, cities: Sequence[City], **settings: Any) -> Sampler:
        return SeriesEpisodes(cities, self.clock_days, **settings)

    def calibrated(self, params: Params, batches: Sequence[Episodes]) -> Self:
        return self

    @classmethod
    def migrated(
        cls, settings: dict[str, Any], params: Params, version: int
    ) -> tuple[dict[str, Any], Params]:
        return migration.to_format_3(settings, params) if version < 3 else (settings, params)

    def adapt(self, params: Params, readings: Readings, key: PRNGKeyArray | None = None) -> Code:
        """One instance's code, from its readings (Algorithm 1, lines 3-7)."""
        return self._adapted(self._decoder(params, readings), readings, key)

    def decode(self, params: Params, code: Code, readings: Readings) -> Float[Array, "q n"]:
        """Any code's values at the instance's queries, in its units (Algorithm 1, lines 10-11)."""
        return denormalise(
            self._decoder(params, readings)(code).at(readings.queries), self._moments(readings)
        )

    def continuous(self, params: Params, code: Code, readings: Readings) -> Float[Array, "q n"]:
        """As `decode`, but exact between the lattice's points, at m evaluations a query.

        x(τ) = mean_c Φ₁(τ - τ_c)ᵀ C Φ₂(τ_c).
        """
        columns = self._lag(readings) * jnp.arange(self.delay)

        def at(time: Array) -> Array:
            matrix, sensors = self._apply(
                params, "__call__", (time - columns, columns, readings.positions), code
            )
            return jnp.trace(matrix) / self.delay @ sensors

        return denormalise(jax.vmap(at)(readings.queries), self._moments(readings))

    def _adapted(
        self, decoder: Callable[[Code], Curve], readings: Readings, key: PRNGKeyArray | None
    ) -> Code:
        def error(code: Code) -> Array:
            return self._inner_error(decoder(code), readings)

        start = jnp.zeros(self.code)
        if self.random_code:
            key = jax.random.key(0) if key is None else key
            start = _RANDOM_CODE_DEVIATION * jax.random.normal(key, (self.code,))
        return inner_loop(error, start, self.inner_rate, self.inner_steps, self.longest_step)

    def _inner_error(self, curve: Curve, readings: Readings) -> Float[Array, ""]:
        """Eq. 24."""
        errors = curve.squared_errors(readings.times, normalise(readings.values, self._moments(readings)))
        return (errors * readings.observed).sum() / jnp.maximum(
            readings.observed.sum() + self.prior_readings, 1
        )

    def _stored_code(self, params: Params, readings: Readings) -> Code:
        """Eq. 25's code of a training instance. It is NaN for an instance past `stored_codes`."""
        if readings.instance is None:
            raise ValueError(
                "`meta_learning=False` stores a code for each training instance, and needs "
                "`InstanceEpisodes`. To stop the inner loop's gradient, set `first_order=True` instead"
            )
        return _STORED_CODE_SCALE * jnp.take(params["codes"], readings.instance, 0, mode="fill")

    def _decoder(self, params: Params, readings: Readings) -> Callable[[Code], Curve]:
        """Eq. 12. The lattice runs m - 1 steps past each end, so that every time has all m entries."""
        lag, margin = self._lag(readings), self.delay - 1
        rows, columns = delay_coordinates(-margin * lag, lag, self.points + 2 * margin, self.delay)
        encodings = self._apply(params, "encode", rows, columns, readings.positions)
        inside = slice(margin, margin + self.points)

        def decoder(code: Code) -> Curve:
            matrix, sensors = self._apply(params, "decode", encodings, code)
            values = unembed(matrix)[inside] @ sensors
            if not self.embedded_loss:
                return Curve(values, jnp.zeros_like(values), lag)
            return Curve(values, unembed((matrix @ sensors) ** 2)[inside] - values**2, lag)

        return decoder

    def _lag(self, readings: Readings) -> Float[Array, ""]:
        """δ: the series' own step, unless the lattice is too short for that or follows the clock."""
        finest = jnp.asarray(1 / (self.points - 1))
        return finest if self.clock_days else jnp.maximum(readings.lag, finest)

    def _moments(self, readings: Readings) -> Moments:
        if not self.normalise:
            return Moments(jnp.zeros(()), jnp.ones(()))
        return masked_moments(readings.values, readings.observed)

    def _apply(self, params: Params, method: str, *arguments: Any) -> Any:
        return self.field.apply({"params": params}, *arguments, method=method)


@dataclasses.dataclass(frozen=True)
class MetaTSI2D(MetaTSI1D):
    """A third axis for the sensor's position, and one code for the whole table."""

    name: ClassVar[str] = "metatsi_2d"
    whole_tables: ClassVar[bool] = True

    sensor_rank: int = 16

    @property
    def field(self) -> Field:
        return Field(self, self.sensor_rank)


# With one instance, a code could only repeat what the modulation's biases learn, so it takes no steps.
UNFITTED_2D = MetaTSI2D(
    inner_steps=0, embedded_loss=False, delay=8, rank=24, features=256, variation_weight=0.6
)
