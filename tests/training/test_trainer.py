import dataclasses
import os
import socket
import subprocess
import sys
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

from metatsi_jax.models import registry
from metatsi_jax.training import checkpoints
from metatsi_jax.training.outer_step import Schedule, make_optimiser
from metatsi_jax.training.trainer import DivergedError, train, validator
from tests.training.run_training import MODEL, SCHEDULE, episodes


@pytest.fixture(scope="module")
def unbroken():
    return train(MODEL, SCHEDULE, episodes(), progress=False)


def launch(*words, **environment):
    command = [sys.executable, Path(__file__).with_name("run_training.py"), *words]
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)


def steps_run(process):
    try:
        return process.communicate(timeout=1800)[0].split()[-1:]
    finally:
        process.kill()


def test_training_lowers_the_validation_error_and_says_so(capsys):
    validate = validator(MODEL, [episodes()(np.random.default_rng(1), 8)])
    params = train(MODEL, dataclasses.replace(SCHEDULE, steps=200), episodes(), validate=validate)
    assert validate(params) < 0.5 * validate(jax.jit(MODEL.init)(jax.random.key(0)))
    assert f"validation error {validate(params):.4f}" in capsys.readouterr().out


def test_four_devices_train_as_one_and_their_checkpoint_loads_on_one(tmp_path, unbroken):
    assert steps_run(launch(tmp_path, JAX_NUM_CPU_DEVICES="4")) == ["12"]
    saved = checkpoints.load(tmp_path)
    chex.assert_trees_all_close(saved.params, unbroken, atol=1e-4)
    inputs, fill = (
        episodes()(np.random.default_rng(1), 2).inputs,
        jax.jit(registry.build(saved.description).fill),
    )
    np.testing.assert_allclose(fill(saved.params, inputs), fill(unbroken, inputs), rtol=1e-3, atol=1e-2)


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, unbroken):
    assert steps_run(launch(tmp_path, DIE_AT_STEP="7")) == []
    assert checkpoints.latest_step(tmp_path) == 4
    half_saved = tmp_path / "checkpoints" / "8.orbax-checkpoint-tmp" / "arrays"
    half_saved.mkdir(parents=True)
    chex.assert_trees_all_equal(train(MODEL, SCHEDULE, episodes(), tmp_path, checkpoint_every=4), unbroken)


def test_two_hosts_train_as_one_and_resume(tmp_path, unbroken):
    def run_both(**environment):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        hosts = [launch(tmp_path, address, host, GLOO_SOCKET_IFNAME="lo", **environment) for host in "01"]
        return [steps_run(host) for host in hosts]

    run_both(DIE_AT_STEP="7")
    assert run_both() == [["8"], ["8"]]
    chex.assert_trees_all_close(checkpoints.load(tmp_path).params, unbroken, atol=1e-4)


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path):
    draw, drawn = episodes(), []

    def spoilt(rng, size):
        drawn.append(draw(rng, size))
        return drawn[-1]._replace(targets=drawn[-1].targets * (np.nan if len(drawn) == 8 else 1))

    with pytest.raises(DivergedError, match=r"step 8.*checkpoint of step 4"):
        train(MODEL, SCHEDULE, spoilt, tmp_path, checkpoint_every=4)
    chex.assert_tree_all_finite(checkpoints.load(tmp_path).params)
    with pytest.raises(checkpoints.CheckpointError, match=r"other settings \(seed\)"):
        train(MODEL, dataclasses.replace(SCHEDULE, seed=1), draw, tmp_path)


def test_an_unknown_optimiser_is_refused():
    with pytest.raises(ValueError, match="adam or muon"):
        make_optimiser(Schedule(optimiser="sgd"))
