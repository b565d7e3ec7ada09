"""The factorised field (Eq. 18) over the delay embedding's rows and columns, and over sensors."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.metatsi.mapping import Encoding, MappingNetwork
from metatsi_jax.models.metatsi.settings import Settings


def factorised(
    core: Float[Array, "a b k"], rows: Float[Array, "r a"], columns: Float[Array, "m b"]
) -> Float[Array, "r m k"]:
    """Eq. 18: C ×₁ Φ₁ ×₂ Φ₂. The core's third axis is left for the sensors' factors."""
    return jnp.einsum("ra,amk->rmk", rows, jnp.einsum("abk,mb->amk", core, columns))


class Factors(NamedTuple):
    """The product of `matrix` and `sensors` is each sensor's embedded series."""

    matrix: Float[Array, "r m k"]
    sensors: Float[Array, "k n"]
    rows: Float[Array, "r a"]  # Φ₁


class Field(nn.Module):
    """With a `sensor_rank` of 0 there is no sensor axis: the field is MetaTSI-1D's."""

    settings: Settings
    sensor_rank: int = 0

    def setup(self) -> None:
        settings, rank = self.settings, self.settings.rank
        self.rows = MappingNetwork(settings, rank, settings.clock_days)
        self.columns = MappingNetwork(settings, rank, settings.clock_days)
        if self.sensor_rank:
            self.sensors = MappingNetwork(settings, self.sensor_rank)
        shape = (rank, rank, max(self.sensor_rank, 1))
        self.core = self.param("core", nn.initializers.normal(0.5 / (rank * shape[2] ** 0.5)), shape)

    def __call__(self, coordinates: tuple[Array, Array, Array], code: Float[Array, " code"]) -> Factors:
        return self.decode(self.encode(*coordinates), code)

    def encode(
        self, rows: Float[Array, " r"], columns: Float[Array, " m"], sensors: Float[Array, " n"]
    ) -> list[Encoding]:
        encodings = [self.rows.encode(rows), self.columns.encode(columns)]
        return [*encodings, self.sensors.encode(sensors)] if self.sensor_rank else encodings

    def decode(self, encodings: list[Encoding], code: Float[Array, " code"]) -> Factors:
        rows = self.rows.decode(encodings[0], code)
        matrix = factorised(self.core, rows, self.columns.decode(encodings[1], code))
        sensors = self.sensors.decode(encodings[2], code).T if self.sensor_rank else jnp.ones((1, 1))
        return Factors(matrix, sensors, rows)
