import json
import shutil
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

from metatsi_jax.filling.weights import BUNDLED, BUNDLED_FOLDER
from metatsi_jax.models import registry
from metatsi_jax.models.city.inputs import make_tile
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.training import checkpoints

MODEL = CityModel(steps=2, without=("days",))
PARAMS = {"layer": {"kernel": np.random.default_rng(0).normal(size=(64, 64)).astype("float32")}}


@pytest.fixture
def folder(tmp_path):
    checkpoints.export(tmp_path, MODEL, PARAMS)
    return tmp_path


def test_a_checkpoint_carries_its_model_and_can_be_moved(folder, tmp_path_factory):
    saved = checkpoints.load(shutil.move(folder / "checkpoints", tmp_path_factory.mktemp("moved")) + "/..")
    assert registry.build(saved.description) == MODEL
    chex.assert_trees_all_equal(saved.params, PARAMS)


def test_exported_weights_do_not_name_their_folder(folder):
    assert not any(str(folder).encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_missing_checkpoint_is_named(tmp_path):
    with pytest.raises(checkpoints.CheckpointError, match="no checkpoint in"):
        checkpoints.load(tmp_path)


@pytest.mark.parametrize(
    "harm", [lambda data: data[:100], lambda data: data[:5000] + b"flipped!" + data[5008:]]
)
def test_damage_is_noticed(folder, harm):
    largest = max(
        (path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size
    )
    largest.write_bytes(harm(largest.read_bytes()))
    with pytest.raises(checkpoints.CheckpointError, match="damaged"):
        checkpoints.load(folder)


def test_a_later_format_asks_for_an_upgrade(folder):
    about = folder / "checkpoints" / "0" / "about" / "metadata"
    about.write_text(json.dumps(json.loads(about.read_text()) | {"format_version": 99}))
    with pytest.raises(checkpoints.CheckpointError, match="upgrade"):
        checkpoints.load(folder)


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_city_model_of_format_1_predicts_what_version_0_1_did(blocks):
    model, params = registry.load(Path(__file__).parent / "released" / "format1")
    assert model == CityModel(steps=2, width=8, hidden=14, lean=False)
    rates = 20 + 15 * np.sin(np.arange(72) / 3.8) * np.linspace(0.3, 1, 4)[:, None]
    counts = np.random.RandomState(0).poisson(rates).astype(float)
    counts[:, ::3] = counts[1, 20:50] = np.nan
    tile, _ = make_tile(counts, np.ones(72, bool), np.arange(4, 7))
    prediction = jax.jit(model.predict, static_argnums=2)(params, tile, blocks)
    np.testing.assert_allclose(prediction.mean[:, 30], [0.2646, -0.3947, 0.4813, 0.124], atol=2e-4)
    np.testing.assert_allclose(prediction.above[2, :, 30], [0.3134, 0.3558, 0.3074, 0.3206], atol=2e-4)


def test_the_fewest_hidden_channels_that_format_1_allowed_keep_their_shapes():
    params = jax.eval_shape(CityModel(hidden=13, lean=False).init, jax.random.key(0))
    assert params["steps"]["inner_kernel"].shape[1] == 84


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_weights_load_and_are_small(name):
    assert registry.load(BUNDLED_FOLDER / name)[0].name == name
    assert sum(path.stat().st_size for path in (BUNDLED_FOLDER / name).rglob("*")) < 5e6
