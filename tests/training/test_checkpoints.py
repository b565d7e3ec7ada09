import shutil
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

from metatsi_jax.filling.weights import BUNDLED
from metatsi_jax.models import registry
from metatsi_jax.models.bundled import BUNDLED_FOLDER
from metatsi_jax.models.city.feature_lists import LARGE
from metatsi_jax.models.city.inputs import make_tile
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.city.prediction import LAYERS, Prediction
from metatsi_jax.models.city.programs import in_lanes
from metatsi_jax.models.interface import Request, Task
from metatsi_jax.tables.corpus import City
from metatsi_jax.training import checkpoints

MODEL = CityModel(steps=2, without=("days",))
PARAMS = {"layer": {"kernel": np.random.default_rng(0).normal(size=(64, 64)).astype("float32")}}
RELEASED = Path(__file__).parent / "released"


def released_counts():
    rates = 20 + 15 * np.sin(np.arange(72) / 3.8) * np.linspace(0.3, 1, 4)[:, None]
    counts = np.random.RandomState(0).poisson(rates).astype(float)
    counts[:, ::3] = counts[1, 20:50] = np.nan
    return counts


def rewrite(folder, item, old, new):
    path = folder / "checkpoints" / "0" / item
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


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


def test_no_file_can_be_cut_short_unnoticed(folder):
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        try:
            chex.assert_trees_all_equal(checkpoints.load(folder).params, PARAMS)  # orbax never read that file
        except checkpoints.CheckpointError as error:
            assert "damaged" in str(error)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("item", "old", "new"),
    [
        ("about/metadata", '"steps": 2', '"steps": 3'),
        ("about/metadata", '"format_version": 3', '"format_version": 2'),
        ("about/metadata", '"training"', '"trainin"'),
        ("about/metadata", '"model"', '"modem"'),
        ("arrays/_METADATA", '"key": "layer"', '"key": "later"'),
    ],
)
def test_the_checksum_covers_settings_and_names(folder, item, old, new):
    rewrite(folder, item, old, new)
    with pytest.raises(checkpoints.CheckpointError, match="damaged"):
        checkpoints.load(folder)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"width": 8', '"width": 6'),
        ('"widening"', '"widenimg"'),
        ("1.3]", '"x"]'),
        ("1.3]", "NaN]"),
        ('"city"', '"citz"'),
        ('"name"', '"nane"'),
    ],
)
def test_an_older_format_gets_the_checks_that_it_can(tmp_path, old, new):
    shutil.copytree(RELEASED / "format2", tmp_path, dirs_exist_ok=True)
    rewrite(tmp_path, "about/metadata", old, new)
    with pytest.raises(checkpoints.CheckpointError, match="damaged"):
        registry.load(tmp_path)


def test_a_city_model_of_format_2_predicts_what_its_release_did():
    model, params = registry.load(RELEASED / "format2")
    assert (model.steps, model.width, model.hidden) == (2, 8, 14)
    task = Task.of(City("counts", released_counts(), np.arange(4, 7)))
    (result,) = model.impute(params, task, Request.of(level=0.9), lambda _: None)
    np.testing.assert_allclose(result.layers[0, :, 30], [24.3119, 24.5486, 26.7063, 33.0733], rtol=1e-3)
    np.testing.assert_allclose(result.layers[2, :, 30], [27, 28, 32, 38], atol=1)


def test_a_later_format_asks_for_an_upgrade(folder):
    rewrite(folder, "about/metadata", '"format_version": 3', '"format_version": 99')
    with pytest.raises(checkpoints.CheckpointError, match="upgrade"):
        checkpoints.load(folder)


FORMAT_1 = {"features": LARGE, "initial_fill": False, "pooled_statistics": True, "line_gate": False}


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_city_model_of_format_1_predicts_what_version_0_1_did(lanes):
    model, params = registry.load(RELEASED / "format1")
    assert model == CityModel(steps=2, width=8, hidden=14, **FORMAT_1)
    tile, _ = make_tile(released_counts(), np.ones(72, bool), np.arange(4, 7))
    prediction = Prediction.unstacked(in_lanes(model, lanes, 2)(params, [tile], np.eye(LAYERS))[0])
    np.testing.assert_allclose(prediction.mean[:, 30], [0.2646, -0.3947, 0.4813, 0.124], atol=2e-4)
    np.testing.assert_allclose(prediction.above[2, :, 30], [0.3134, 0.3558, 0.3074, 0.3206], atol=2e-4)


def test_the_fewest_hidden_channels_that_format_1_allowed_keep_their_shapes():
    params = jax.eval_shape(CityModel(hidden=13, **FORMAT_1).init, jax.random.key(0))
    assert params["steps"]["inner_kernel"].shape[1] == 84


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_weights_load_and_are_small(name):
    assert registry.load(BUNDLED_FOLDER / name)[0].name == name
    assert sum(path.stat().st_size for path in (BUNDLED_FOLDER / name).rglob("*")) < 5e6
