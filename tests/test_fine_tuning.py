import jax
import numpy as np
import pytest

from metatsi_jax import fine_tune, fine_tuning
from metatsi_jax.cli.main import run
from metatsi_jax.cli.train import verdict
from metatsi_jax.filling.weights import resolve
from metatsi_jax.models.city.features import GROUPS
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.tables.simulation import simulate_city
from metatsi_jax.training import checkpoints


@pytest.fixture(scope="module")
def frame():
    return simulate_city(np.random.default_rng(3), 8, 14, 24).to_frame().rename_axis("time")


@pytest.fixture
def quick_compiles():
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.mark.usefixtures("quick_compiles")
def test_an_interrupted_run_resumes_and_leaves_a_model_to_use(frame, tmp_path, capsys, monkeypatch):
    tiny = CityModel(steps=2, width=16, without=GROUPS[1:])
    first = jax.device_get(jax.jit(tiny.init)(jax.random.key(0)))
    checkpoints.export(tmp_path / "tiny", tiny, first)
    frame.to_parquet(tmp_path / "city.parquet")
    monkeypatch.chdir(tmp_path)
    words = ["train", "city.parquet", "--workdir=mine", "--model=tiny", "--steps=3"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(CityModel, "calibrated", interrupt)
        assert run(words) == 130
    assert "step 3 of 3" in capsys.readouterr().out

    assert run(words) == 0
    printed = capsys.readouterr().out
    assert "step 3 of 3" not in printed
    assert "worse than the bundled weights" in printed
    result = resolve("mine")
    assert result.model.interval_scale != tiny.interval_scale
    assert not all(jax.tree.leaves(jax.tree.map(np.array_equal, result.params, first)))
    assert run(["impute", "city.parquet", "--model=mine", "--output=filled.csv", "--grid=1h"]) == 0

    (frame * 2).to_parquet("city.parquet")
    assert run(words) == 1
    assert "other settings (data)" in capsys.readouterr().err


def test_training_never_sees_the_days_that_score_it(frame, tmp_path, monkeypatch):
    def train(model, schedule, draw, *_, **__):
        np.testing.assert_array_equal(draw.cities[0].values, frame[: 11 * 24].T)
        raise InterruptedError

    monkeypatch.setattr(fine_tuning, "train", train)
    with pytest.raises(InterruptedError):
        fine_tune({"city": frame}, tmp_path)


def test_other_checkpoints_are_never_replaced(frame, tmp_path):
    (tmp_path / "checkpoints" / "7").mkdir(parents=True)
    with pytest.raises(ValueError, match="already holds checkpoints"):
        fine_tune({"city": frame}, tmp_path)


def test_a_short_table_is_refused(frame, tmp_path):
    with pytest.raises(ValueError, match=r"town: .* at least 4 days"):
        fine_tune({"town": frame[:72]}, tmp_path)


@pytest.mark.parametrize(
    ("ratio", "words"), [(0.9, "10.0% lower"), (0.995, "cannot be told"), (1.1, "worse")]
)
def test_the_verdict_follows_the_errors(ratio, words):
    assert words in verdict(ratio, "mine")
