"""Trains weights to bundle. The result is WORKDIR/export, which `model=` accepts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags, logging
from ml_collections import ConfigDict, config_flags

from metatsi_jax.models import registry
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.interface import Episodes, Model
from metatsi_jax.tables.corpus import City, load_corpus
from metatsi_jax.tables.episodes.city import CityEpisodes
from metatsi_jax.tables.episodes.series import SeriesEpisodes
from metatsi_jax.training import checkpoints
from metatsi_jax.training.calibration import calibrated
from metatsi_jax.training.hosts import join_hosts
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainer import train, validator


def episodes_for(
    model: Model, cities: list[City], **settings: Any
) -> Callable[[np.random.Generator, int], Episodes]:
    if isinstance(model, CityModel):
        shapes = {tuple(row[:3]): row[3] for row in settings.pop("shapes")}
        return CityEpisodes(cities, shapes, **settings)
    return SeriesEpisodes(cities, model.clock_days, **settings)  # type: ignore[attr-defined]


def pretrain(config: ConfigDict, workdir: Path) -> None:
    logging.set_verbosity(logging.ERROR)
    model = registry.build(config.model.to_dict())
    cities = load_corpus(config.data) if config.data else []
    if not cities:
        print("No --config.data folder was given, so the cities are simulated.")
    held_out = [city for city in cities if city.name in config.held_out]
    training = [city for city in cities if city.name not in config.held_out]
    stages = config.stages.to_dict()

    unseen = episodes_for(model, held_out, **stages["stage1"]["episodes"] | {"simulated_share": 0.0})
    rng = np.random.default_rng(0)
    batches = [
        unseen(rng, stages["stage1"]["schedule"]["batch_size"]) for _ in range(config.validation_batches)
    ]
    params, validate = None, validator(model, batches)
    for name, stage in sorted(stages.items()):
        params = train(
            model,
            Schedule(**stage["schedule"]),
            episodes_for(model, training, **stage["episodes"]),
            workdir / name,
            params=params,
            validate=validate,
            checkpoint_every=config.checkpoint_every,
            data={"cities": [city.name for city in training], **stage["episodes"]},
        )
    if isinstance(model, CityModel):
        model = calibrated(model, params, batches)
    checkpoints.export(workdir / "export", model, params)


def main(_: list[str]) -> None:
    options = flags.FLAGS
    if options.coordinator:
        join_hosts(options.coordinator, options.hosts, options.host)
    pretrain(options.config, Path(options.workdir))


if __name__ == "__main__":
    config_flags.DEFINE_config_file("config", None, "The run's config file.")
    flags.DEFINE_string("workdir", None, "Where checkpoints go. All hosts must share it.")
    flags.DEFINE_string("coordinator", None, "ADDRESS:PORT of host 0, to train across hosts.")
    flags.DEFINE_integer("hosts", 1, "How many hosts take part.")
    flags.DEFINE_integer("host", 0, "This host's number, from 0.")
    flags.mark_flags_as_required(["config", "workdir"])
    app.run(main)
