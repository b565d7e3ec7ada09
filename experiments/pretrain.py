"""Trains weights to bundle. The result is WORKDIR/export, which `model=` accepts."""

from pathlib import Path

import jax
import numpy as np
import optax
from absl import app, flags, logging
from ml_collections import ConfigDict, config_flags

from metatsi_jax.models import registry
from metatsi_jax.tables.corpus import load_corpus
from metatsi_jax.training import checkpoints
from metatsi_jax.training.hosts import join_hosts
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainer import train, validator


def pretrain(config: ConfigDict, workdir: Path) -> None:
    logging.set_verbosity(logging.ERROR)
    model = registry.build(config.model.to_dict())
    cities = load_corpus(config.data) if config.data else []
    if not cities:
        print("No --config.data folder was given, so the cities are simulated.")
    held_out = [city for city in cities if city.name in config.held_out]
    training = [city for city in cities if city.name not in (*config.held_out, *config.left_out)]
    stages = sorted(config.stages.to_dict().items())[config.first_stage - 1 :]
    last = stages[-1][1]

    unseen = model.episodes(held_out, **last["episodes"] | config.validation_episodes.to_dict())
    rng = np.random.default_rng(0)
    batches = [unseen(rng, last["schedule"]["batch_size"]) for _ in range(config.validation_batches)]
    params, validate = None, validator(model, batches)
    if config.start:  # parts that the checkpoint lacks begin untrained
        params = model.init(jax.random.key(0)) | registry.load(config.start)[1]
    for name, stage in stages:
        trained = train(
            model,
            Schedule(**stage["schedule"]),
            model.episodes(training, **stage["episodes"]),
            workdir / name,
            params=params,
            validate=validate,
            checkpoint_every=config.checkpoint_every,
            data={"cities": [city.name for city in training], **stage["episodes"]},
        )
        share = params is not None and stage.get("start_share")
        params = optax.incremental_update(params, trained, share) if share else trained
    checkpoints.export(workdir / "export", model.calibrated(params, batches), params)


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
