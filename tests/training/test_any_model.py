"""The trainer on a toy model, and on a run that the last release left unfinished."""

import dataclasses
import shutil
from pathlib import Path
from typing import ClassVar, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from metatsi_jax.models import MetaTSI1D
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.instances import InstanceEpisodes
from metatsi_jax.training import CheckpointError, Schedule, checkpoints, history, train
from metatsi_jax.training.outer_step import learned_leaves


class Output(NamedTuple):
    scale: jax.Array
    bias: jax.Array


@dataclasses.dataclass(frozen=True)
class Line:
    name: ClassVar[str] = "line"
    steps: int = 1

    def init(self, key):
        layers = [jax.random.normal(key, (3, 3)), jnp.zeros(3)]
        return {"layers": layers, "output": Output(jnp.ones(()), jnp.zeros(())), "fixed_gain": jnp.ones(3)}

    def loss(self, params, episodes, key):
        (matrix, offset), (scale, bias) = params["layers"], params["output"]
        answers = (episodes.inputs @ matrix + offset) * params["fixed_gain"] * scale + bias
        return {"error": ((answers - episodes.targets) ** 2).mean(), "noise": jax.random.uniform(key)}


SCHEDULE = Schedule(steps=100, batch_size=8, learning_rate=0.4, optimiser="muon", weight_decay=0.01)


def draw(rng, size):
    inputs = rng.normal(size=(size, 3)).astype("float32")
    return Episodes(inputs, 2 * inputs + 1, np.ones_like(inputs))


def stopped_at(step):
    drawn = []

    def draw_or_stop(rng, size):
        drawn.append(size)
        if len(drawn) == step:
            raise KeyboardInterrupt
        return draw(rng, size)

    return draw_or_stop


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    options = {"validate": lambda _: 0.5, "checkpoint_every": 50, "progress": False}
    return train(Line(), SCHEDULE, draw, folder, **options), history(folder), options


def test_muon_trains_lists_and_leaves_fixed_arrays_alone(run):
    params, measured, _ = run
    assert measured["error"][-1] < 0.01 * measured["error"][0]
    np.testing.assert_array_equal(params["fixed_gain"], 1)


def test_the_history_has_each_term_at_each_step_and_a_quiet_run_validates(run):
    _, measured, _ = run
    assert set(measured) == {"error", "noise", "loss", "gradient_norm", "validation"}
    np.testing.assert_allclose(measured["loss"], measured["error"] + measured["noise"], rtol=1e-5)
    assert len(set(measured["noise"])) == SCHEDULE.steps  # each step has its own key
    assert list(np.flatnonzero(measured["validation"] == 0.5)) == [49, 99]


def test_a_resumed_run_has_the_same_weights_and_history(run, tmp_path):
    params, measured, options = run
    with pytest.raises(KeyboardInterrupt):
        train(Line(), SCHEDULE, stopped_at(70), tmp_path, **options)
    with pytest.raises(CheckpointError, match=r"other settings \(steps\)"):
        train(Line(steps=2), SCHEDULE, draw, tmp_path, **options)
    chex.assert_trees_all_equal(train(Line(), SCHEDULE, draw, tmp_path, **options), params)
    chex.assert_trees_all_equal(history(tmp_path), measured)


def test_a_run_resumes_after_a_migration_that_moves_its_weights(tmp_path):
    class Halved(Line):
        @classmethod
        def migrated(cls, settings, params, version):
            return settings, params | {"layers": [each / 2 for each in params["layers"]]}

    options = {"checkpoint_every": 50, "progress": False}
    with pytest.raises(KeyboardInterrupt):
        train(Line(), SCHEDULE, stopped_at(70), tmp_path, **options)
    train(Halved(), SCHEDULE, draw, tmp_path, **options)
    errors = history(tmp_path)["error"]
    assert errors[-1] < 0.1 * errors[50]
    assert {int(leaf) for leaf in checkpoints.load(tmp_path).optimiser if leaf.dtype.kind == "i"} == {100}


def test_a_run_of_format_2_ends_as_it_did_in_its_release(tmp_path):
    shutil.copytree(Path(__file__).parent / "released" / "format2_run", tmp_path, dirs_exist_ok=True)
    model = MetaTSI1D(
        width=8, layer_scales=(1.0,), scales=(1.0, 3.0), features=8, rank=2, code=4, delay=2, points=25
    )
    waves = City("waves", np.sin(np.arange(24) / 3.8 + np.arange(4)[:, None]), np.arange(1))
    schedule = Schedule(steps=8, batch_size=2, learning_rate=1e-2, optimiser="muon", weight_decay=0.1)
    params = train(model, schedule, InstanceEpisodes([waves]), tmp_path, progress=False)
    assert sum(np.abs(leaf).sum() for leaf in learned_leaves(params)) == pytest.approx(168.6417, abs=5e-3)
    assert list(np.isnan(history(tmp_path)["loss"])) == [True] * 4 + [False] * 4


def test_runs_that_differ_only_in_their_seed_trace_the_loss_once():
    traces = []

    class Counted(Line):
        def loss(self, *arguments):
            traces.append(1)
            return super().loss(*arguments)

    for seed in (0, 1):
        train(Counted(), Schedule(steps=3, seed=seed), draw, progress=False)
    assert len(traces) == 1
