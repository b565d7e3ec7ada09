"""A tiny training run, for tests that need other processes: WORKDIR [COORDINATOR HOST]."""

import os
import sys

import numpy as np

from metatsi_jax.models.metatsi.model import MetaTSI1D
from metatsi_jax.tables.instances import InstanceEpisodes
from metatsi_jax.tables.simulation import simulate_city
from metatsi_jax.training.hosts import join_hosts
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainer import train

MODEL = MetaTSI1D(
    width=16, layer_scales=(1.0,), scales=(1.0, 3.0), features=16, rank=4, code=8, delay=3, points=49
)
SCHEDULE = Schedule(steps=12, batch_size=4, learning_rate=1e-2)


def episodes():
    """Series of two lengths and cadences."""
    rng = np.random.default_rng(0)
    return InstanceEpisodes(
        [simulate_city(rng, 4, 2, 24, "parking"), simulate_city(rng, 4, 1, 12, "parking")]
    )


def main(workdir, coordinator=None, host=None):
    if coordinator:
        join_hosts(coordinator, 2, int(host))
    draw, drawn = episodes(), []

    def draw_or_die(rng, size):
        drawn.append(size)
        if str(len(drawn)) == os.environ.get("DIE_AT_STEP"):
            os._exit(9)  # as a kill would, with no clean-up
        return draw(rng, size)

    train(MODEL, SCHEDULE, draw_or_die, workdir, checkpoint_every=4, progress=False)
    print(len(drawn))


if __name__ == "__main__":
    main(*sys.argv[1:])
