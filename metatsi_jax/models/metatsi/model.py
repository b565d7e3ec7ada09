"""MetaTSI-1D and MetaTSI-2D: Algorithm 1 for one instance, vmapped over a batch."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths.embedding import delay_coordinates, unembed
from metatsi_jax.maths.inner_loop import Code, inner_loop
from metatsi_jax.maths.normalisation import EPSILON, Moments, denormalise, masked_moments, normalise
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.models.metatsi import inference, migration
from metatsi_jax.models.metatsi.curve import Curve, nan_outside, variation_loss
from metatsi_jax.models.metatsi.field import Field
from metatsi_jax.models.metatsi.local_codes import LONGEST_DAYS, LocalCodes
from metatsi_jax.models.metatsi.settings import Settings
from metatsi_jax.models.point_fills import impute_points
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.tables.episodes.series import SeriesEpisodes
from metatsi_jax.tables.readings import Readings, check_range
from metatsi_jax.training.trainable import LossTerms, Params

_RANDOM_CODE_DEVIATION = 0.1
# A stored code is updated only when its instance is drawn. This factor lets it keep up with the weights.
_STORED_CODE_SCALE = 5.0


@dataclasses.dataclass(frozen=True)
class MetaTSI1D(Settings):
    """One code for each series. Its arguments are those of `Settings`.

    The methods take one sensor at a time, at times in [0, 1], and refuse anything else. Under `jax.jit`,
    where they cannot see the times, those outside the range give NaN. `impute` takes whole tables.
    """

    name: ClassVar[str] = "metatsi_1d"
    whole_tables: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.tracks and (self.whole_tables or self.clock_days != 7):
            raise ValueError("`local_hours` and `profile_hours` need MetaTSI-1D with `clock_days=7`")

    @property
    def field(self) -> Field:
        return Field(self)

    def init(self, key: PRNGKeyArray) -> Params:
        """The weights that all series share, with their Fourier frequencies.

        Args:
            key: The source of both.
        """
        point, code = jnp.zeros(1), jnp.zeros(self.code)
        params = dict(self.field.init(key, (point, point, point), code)["params"])
        if self.tracks:
            readings = Readings(point, point[None], point[None], point, point[0], point)
            curve = self._decoder(params, readings)(code)
            params["local"] = LocalCodes(self).init(jax.random.fold_in(key, 1), curve, readings)["params"]
        if not self.meta_learning:
            params["codes"] = jnp.zeros((self.stored_codes, self.code))
        return params

    def fill(self, params: Params, inputs: Readings) -> Float[Array, "batch q n"]:
        """Algorithm 1, lines 13-17: each instance's values at its queries, with any local codes.

        Args:
            params: The shared weights.
            inputs: Instances stacked along a first axis.
        """

        def fill_one(readings: Readings) -> Array:
            readings, moments = self._normalised(readings)
            decoder = self._decoder(params, readings)
            curve = decoder(self._adapted(decoder, readings, None))
            return denormalise(
                curve.at(readings.queries) + self._departures(params, curve, readings), moments
            )

        self._check(inputs)
        return jax.vmap(fill_one)(inputs)

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        """Algorithm 1, line 9: the terms `error` and `variation`, as means over the batch.

        Args:
            params: The shared weights.
            episodes: The readings to adapt to, and the values to be scored on.
            key: The source of the starting codes, if `random_code` is set.
        """

        def instance_loss(episode: Episodes, key: PRNGKeyArray) -> LossTerms:
            readings, moments = self._normalised(episode.inputs)
            targets, weights = jnp.asarray(episode.targets), jnp.asarray(episode.weights)
            decoder = self._decoder(params, readings)
            if self.meta_learning:
                code = self._adapted(decoder, readings, key)
                curve = decoder(jax.lax.stop_gradient(code) if self.first_order else code)
            else:
                curve = decoder(self._stored_code(params, readings))
            targets = normalise(targets, moments) - self._departures(params, curve, readings)
            errors = curve.squared_errors(readings.queries, targets)
            error = (weights * errors).sum() / jnp.maximum((weights > 0).sum(), 1)
            if not self.meta_learning:  # no inner loop has used the readings, so they count here
                error = (error + self._inner_error(curve, readings)) / 2
            return {
                "error": jnp.sqrt(error + EPSILON) if self.root_loss else error,
                "variation": self.variation_weight * variation_loss(curve, readings.observed.max(0)),
            }

        self._check(episodes.inputs)
        keys = jax.random.split(key, len(episodes.inputs.times))
        return jax.tree.map(jnp.mean, jax.vmap(instance_loss)(episodes, keys))

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        """As `Imputer.impute`. MetaTSI predicts the mean only, with a band from its errors in mock gaps."""
        fill = functools.partial(inference.fill_table, self, params)
        return impute_points(self.name, fill, task, request, advance)

    def episodes(self, cities: Sequence[City], **settings: Any) -> Sampler:
        """As `Model.episodes`. The settings are those of `SeriesEpisodes`."""
        return SeriesEpisodes(cities, self.clock_days, **settings)

    def calibrated(self, params: Params, batches: Sequence[Episodes]) -> Self:
        """As `Model.calibrated`. MetaTSI has no intervals of its own to calibrate."""
        return self

    @classmethod
    def migrated(
        cls, settings: dict[str, Any], params: Params, version: int
    ) -> tuple[dict[str, Any], Params]:
        """Today's settings and weights, from those of a checkpoint in any released format.

        Args:
            settings: The saved settings.
            params: The saved weights.
            version: The checkpoint's format.
        """
        return migration.to_format_3(settings, params) if version < 3 else (settings, params)

    def adapt(self, params: Params, readings: Readings, key: PRNGKeyArray | None = None) -> Code:
        """Algorithm 1, lines 3-7: one instance's code.

        Args:
            params: The shared weights.
            readings: The instance, from `pack`.
            key: The source of the starting code, if `random_code` is set. The default is a fixed key.
        """
        self._check(readings)
        return self._adapted(self._decoder(params, readings), self._normalised(readings)[0], key)

    def decode(self, params: Params, code: Code, readings: Readings) -> Float[Array, "q n"]:
        """Algorithm 1, lines 10-11: a code's own curve, without the local codes that `fill` adds.

        Args:
            params: The shared weights.
            code: Any code.
            readings: The instance, which gives the times to answer at and the units.
        """
        self._check(readings)
        curve = self._decoder(params, readings)(code)
        return denormalise(curve.at(readings.queries), self._normalised(readings)[1])

    def continuous(self, params: Params, code: Code, readings: Readings) -> Float[Array, "q n"]:
        """As `decode`, but exact between the lattice's points: x(τ) = mean_c Φ₁(τ - τ_c)ᵀ C Φ₂(τ_c).

        Args:
            params: The shared weights.
            code: Any code.
            readings: The instance, which gives the times to answer at and the units.
        """
        self._check(readings)
        columns = self._lag(readings) * jnp.arange(self.delay)

        def at(time: Array) -> Array:
            factors = self._apply(params, "__call__", (time - columns, columns, readings.positions), code)
            return jnp.trace(factors.matrix) / self.delay @ factors.sensors

        values = jax.vmap(at)(readings.queries + nan_outside(readings.queries, 1))
        return denormalise(values, self._normalised(readings)[1])

    def _check(self, readings: Readings) -> None:
        if (sensors := readings.values.shape[-1]) > 1 and not self.whole_tables:
            raise ValueError(
                f"MetaTSI-1D takes one sensor at a time, not {sensors}. "
                "Pack each on its own and stack them, or use `impute`, which takes tables"
            )
        check_range(readings.times, "times")
        check_range(readings.queries, "queries")
        if self.tracks:
            for days in readings.days or ():
                check_range(days, "days", LONGEST_DAYS)

    def _normalised(self, readings: Readings) -> tuple[Readings, Moments]:
        """Eq. 22. The methods below take readings in these units."""
        if not self.normalise:
            return readings, Moments(jnp.zeros(()), jnp.ones(()))
        moments = masked_moments(readings.values, readings.observed)
        return readings._replace(values=normalise(readings.values, moments)), moments

    def _departures(self, params: Params, curve: Curve, readings: Readings) -> Float[Array, "q 1"] | float:
        if not self.tracks:
            return 0.0
        return jnp.asarray(LocalCodes(self).apply({"params": params["local"]}, curve, readings))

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
        errors = curve.squared_errors(readings.times, readings.values)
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
            matrix, sensors, rows = self._apply(params, "decode", encodings, code)
            values = unembed(matrix)[inside] @ sensors
            disagreement = jnp.zeros_like(values)
            if self.embedded_loss:
                disagreement = unembed((matrix @ sensors) ** 2)[inside] - values**2
            return Curve(values, disagreement, lag, rows[inside])

        return decoder

    def _lag(self, readings: Readings) -> Float[Array, ""]:
        """δ: the series' own step, unless the lattice is too short for that or follows the clock."""
        finest = jnp.asarray(1 / (self.points - 1))
        return finest if self.clock_days else jnp.maximum(readings.lag, finest)

    def _apply(self, params: Params, method: str, *arguments: Any) -> Any:
        return self.field.apply({"params": params}, *arguments, method=method)


@dataclasses.dataclass(frozen=True)
class MetaTSI2D(MetaTSI1D):
    """A third axis for the sensor's position, and one code for the whole table.

    Args:
        sensor_rank: The core's size along that axis. The other arguments are those of `Settings`.
    """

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
