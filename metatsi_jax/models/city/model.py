"""The city model, behind the interface that every model has."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.models.city import calibration, inference, migrations
from metatsi_jax.models.city.episodes import CityEpisodes, fitting_shape
from metatsi_jax.models.city.loss import episode_loss
from metatsi_jax.models.city.network import CityNetwork
from metatsi_jax.models.city.prediction import Prediction
from metatsi_jax.models.city.settings import CitySettings
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.models.city.windows import WindowModel
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.training.trainable import LossTerms, Params


@dataclasses.dataclass(frozen=True)
class CityModel(CitySettings):
    """Fills any table from the sensor's other times and days and from the other sensors."""

    name: ClassVar[str] = "city"

    def init(self, key: PRNGKeyArray) -> Params:
        cells, sensors = jnp.ones((1, 2)), jnp.zeros(1)
        tile = Tile(cells, cells, cells[0], jnp.arange(2), sensors, sensors)
        return CityNetwork(self).init(key, tile)["params"]

    def predict(self, params: Params, tile: Tile) -> Prediction:
        """Every cell's distribution, in the tile's normalised units."""
        layers, fills = nn.apply(CityNetwork.__call__, CityNetwork(self))({"params": params}, tile)
        return Prediction.unstacked(layers)._replace(intermediate=fills)

    def fill(self, params: Params, inputs: Tile) -> Float[Array, "batch n t"]:
        # A loop, not vmap: batched factorisations can hang JAX 0.10 on a CPU.
        return jax.lax.map(lambda tile: self.predict(params, tile).mean, inputs)

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        def terms(one: Any) -> LossTerms:
            return episode_loss(self.predict(params, one.inputs), one.targets, one.weights)

        return jax.tree.map(jnp.mean, jax.lax.map(terms, episodes))

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        return inference.fill_city(WindowModel(self, params), task, request, advance)

    def episodes(self, cities: Sequence[City], **settings: Any) -> Sampler:
        """`shapes` has rows of sensors, days, slots a day and how often that shape is drawn.

        Without them, the episodes are plain crops that fit the cities, as for fine-tuning.
        """
        if "shapes" not in settings:
            return CityEpisodes(cities, Counter(map(fitting_shape, cities)), augment=False, **settings)
        shapes = {tuple(row[:3]): row[3] for row in settings.pop("shapes")}
        return CityEpisodes(cities, shapes, **settings)

    def calibrated(self, params: Params, batches: Sequence[Episodes]) -> Self:
        return dataclasses.replace(
            self, interval_scale=calibration.interval_scale(self.predict, params, batches)
        )

    @classmethod
    def migrated(
        cls, settings: dict[str, Any], params: Params, version: int
    ) -> tuple[dict[str, Any], Params]:
        return migrations.migrated(settings, params, version)
