"""Every launcher at smoke size. They share a store, and the slowest compilations are left out."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments.harness.runner import Study


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")

    def run(name, **changes):
        config = importlib.import_module(f"configs.{name}").get_config("smoke")
        config.update(store=str(root / "store"), **changes)
        importlib.import_module(f"experiments.{name}").run(Study(config, root / name))
        results = pd.read_csv(root / name / "results.csv")
        assert np.isfinite(results.select_dtypes("number")).all(axis=None)
        assert results["simulated"].all()
        return results, root / name

    return run


def test_single_city_marks_the_bundled_weights(launch):
    results, folder = launch("single_city")
    errors = results.set_index("method")["mae"]
    assert errors[["Daily profile", "MetaTSI-1D", "City model"]].max() < errors["Average"]
    assert list(results.query("maybe_pretrained_on_city")["method"]) == ["City model"]
    assert "may have been trained on this city" in (folder / "table.md").read_text()


def test_cross_city_trains_one_model_for_all_cities_at_each_seed(launch):
    results, folder = launch("cross_city", methods=("siren_plus_across",), seed=5, seeds=2)
    assert results["city"].nunique() == 2
    assert results["gaps"].str.removesuffix("%").astype(int).between(5, 20).all()
    assert len(list(folder.parent.glob("store/models/siren_plus-*"))) == results["seed"].nunique() == 2


def test_unseen_scores_series_and_cities(launch):
    results, _ = launch("unseen", methods=("metatsi_1d_across",))
    assert results.groupby("unseen")["city"].agg(set).to_dict() == {
        "series": {"simulated_source_1", "simulated_source_2"},
        "cities": {"simulated_target_1"},
    }


def test_sparse_compares_pretrained_and_scratch_at_each_rate(launch):
    results, _ = launch("sparse", from_scratch_on_all=("trmf",))
    rates = results.query("unseen == 'series'").groupby("method")["gaps"].agg(set)
    assert rates["MetaTSI-1D, pretrained"] == rates["TRMF, from scratch"] == {"10%", "5%"}


def test_an_ablation_changes_the_model(launch):
    results, _ = launch("ablation")
    assert list(results["method"]) == ["full", "relu"]
    assert results["mae"].nunique() == 2


def test_a_sweep_includes_the_usual_value(launch):
    results, folder = launch("sweep")
    assert list(results["value"]) == [0.1, 1.0]
    assert results["mae"].nunique() == 2
    assert (folder / "sweep.png").stat().st_size > 1000


def test_adapting_costs_a_code_for_each_series(launch):
    results, folder = launch("efficiency")
    growth = results.groupby("strategy")["parameters"].agg(np.ptp) / np.ptp(results["series"])
    assert growth["adapt a code"] == 8 < growth["fit each series"] / 100
    assert (folder / "efficiency.png").stat().st_size > 1000


def test_latent_draws_its_three_figures(launch):
    results, folder = launch("latent")
    assert list(results["trained_on"]) == [True, True, False]
    assert {path.stem for path in folder.glob("*.png")} == {"codes", "interpolation", "fills"}


def test_the_command_says_that_cities_are_simulated_and_a_rerun_reads_the_store(tmp_path):
    command = [sys.executable, "-m", "experiments.cross_city", "--config=configs/cross_city.py:smoke"]
    command += ["--config.methods=('average',)", f"--workdir={tmp_path}"]
    options = {"cwd": Path(__file__).parents[2], "capture_output": True, "text": True, "check": True}
    assert "the cities are simulated" in subprocess.run(command, **options).stdout
    for path in tmp_path.glob("store/scores/*.json"):
        path.write_text('{"mae": 7, "mse": 49}')
    subprocess.run(command, **options)
    assert list(pd.read_csv(tmp_path / "results.csv")["mae"]) == [7, 7]
