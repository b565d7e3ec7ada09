import importlib
import re
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from absl import flags
from ml_collections import ConfigDict, config_flags

from configs import cross_city as cross_city_config
from experiments import build_corpus, cross_city
from experiments.harness.cases import Case
from experiments.harness.cities import half, load_cities
from experiments.harness.display import error_table, with_spread
from experiments.harness.methods import Method
from experiments.harness.runner import Study
from experiments.reproduce import EXPERIMENTS, update_page
from metatsi_jax.maths.normalisation import masked_moments
from metatsi_jax.models.baselines import UserFunction
from metatsi_jax.tables.simulation import simulate_city
from metatsi_jax.training.trainer import DivergedError


@pytest.fixture
def config():
    return cross_city_config.get_config("smoke")


@pytest.fixture
def city():
    return simulate_city(np.random.default_rng(0), 6, 7, 24)


def write_cities(folder, *names):
    folder.mkdir()
    for seed, name in enumerate(names):
        simulate_city(np.random.default_rng(seed), 12, 16, 96).to_frame().to_parquet(
            folder / f"{name}.parquet"
        )
    return str(folder)


def test_hiding_is_seeded_and_keeps_the_share(config, city, tmp_path):
    case = Study(config, tmp_path).case(city)
    first, again, other = (case.trial(seed).seen.values for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)
    assert 0.05 <= case.kept <= 0.2
    assert np.isfinite(first).mean() == pytest.approx(case.kept, abs=1e-3)


def test_only_hidden_readings_are_scored_in_the_citys_deviations(city):
    trial = Case(city, "outage").trial(0)
    fill = np.where(np.isnan(trial.seen.values), city.values + 2 * city.values.std(), 1e9)
    assert trial.errors(fill) == pytest.approx({"mae": 2, "mse": 4})


def test_a_table_gives_the_spread_of_each_seeds_mean():
    rows = [
        {"method": "a", "city": city, "gaps": "20%", "seed": seed, "mae": mae, "mse": 1.0}
        for city, errors in {"east": (1, 2, 3), "west": (3, 2, 1)}.items()
        for seed, mae in enumerate(errors)
    ]
    line = error_table(pd.DataFrame(rows).assign(maybe_pretrained_on_city=False)).splitlines()[2]
    assert [cell.strip() for cell in line.split("|")[2:5]] == ["2.000 ± 1.000"] * 2 + ["2.000 ± 0.000"]
    assert with_spread(pd.Series([1, np.nan, 3]), 1) == "2.0 ± 1.4 (1 diverged)"


def test_the_halves_share_no_sensor(city):
    assert (
        len(np.unique(np.concatenate([half(city, 0).values, half(city, 1).values]), axis=0)) == city.sensors
    )


def test_cross_city_takes_any_folder(config, tmp_path, capsys):
    config.data, config.methods = (
        write_cities(tmp_path / "data", "east", "north", "west"),
        ("average", "profile"),
    )
    cross_city.run(Study(config, tmp_path))
    results = pd.read_csv(tmp_path / "results.csv")
    assert "lacks manchester_flow" in capsys.readouterr().out
    assert not results["simulated"].any()
    errors = results.pivot(index="city", columns="method", values="mae")
    assert list(errors.index) == ["east", "north", "west"]
    assert (errors["Daily profile"] < errors["Average"]).all()


def test_sources_and_targets_never_overlap_and_are_cropped(config, tmp_path):
    config.data = write_cities(tmp_path / "data", "east", "north", "west")
    sources, targets = load_cities(config, "sources", "targets")
    assert [[city.name for city in role] for role in (sources, targets)] == [["east", "north"], ["west"]]
    assert targets[0].values.shape == (config.sensors, config.days * config.slots)


def test_mistakes_are_named(config, tmp_path):
    with pytest.raises(ValueError, match=r"unknown methods.*trfm.*choose from.*trmf"):
        Study(config, tmp_path).methods(["trfm"])
    config.data = str(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="nowhere has 0"):
        load_cities(config, "sources")
    with pytest.raises(ValueError, match="unknown size"):
        cross_city_config.get_config("huge")


@pytest.mark.parametrize("size", ["smoke", "", "paper", "first_steps"])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_config_names_methods_that_can_be_built(name, size):
    config = importlib.import_module(f"configs.{name}").get_config(size)
    for field in ("methods", "from_scratch", "from_scratch_on_all", "pretrained"):
        assert set(config.get(field, ())) <= set(config.catalogue)
    assert all(Method.of(entry.to_dict()).model.name for entry in config.catalogue.values())
    if size == "paper":
        assert {*config.sources, *config.targets} <= set(build_corpus.TABLE_I)


@pytest.mark.parametrize("old", ["old\n", ""])
def test_a_page_takes_new_tables_and_keeps_its_prose(old, tmp_path):
    page, results = tmp_path / "page.md", tmp_path / "sweep"
    results.mkdir()
    (results / "table.md").write_text("| new\\* |\n")
    (results / "sweep.png").write_bytes(b"picture")
    page.write_text(f"Before\n<!-- sweep -->\n{old}<!-- end -->\n<!-- latent -->\nkept\n<!-- end -->\n")
    update_page(page, results)
    assert (
        page.read_text()
        == "Before\n<!-- sweep -->\n| new\\* |\n\n<!-- end -->\n<!-- latent -->\nkept\n<!-- end -->\n"
    )
    assert (tmp_path / "images" / "experiment_sweep.png").read_bytes() == b"picture"


def test_a_run_that_diverges_is_a_result(config, city, tmp_path):
    def diverging(values):
        raise DivergedError

    study = Study(config, tmp_path)
    methods = [Method("wild", UserFunction(diverging)), *study.methods(["average"])]
    rows = [
        row for method in methods for kept in (0.1, 0.2) for row in study.scores(method, Case(city, kept))
    ]
    wild, tame = error_table(study.results(rows), ["gaps"]).splitlines()[2:]
    assert (wild.count("diverged"), tame.count("diverged")) == (4, 0)


def test_a_handful_of_readings_gives_no_wild_targets(config, city, tmp_path):
    (timeflow,) = Study(config, tmp_path).methods(["timeflow"])
    readings, targets, weights = timeflow.sampler([Case(city, 0.03).trial(0).seen])(
        np.random.default_rng(0), 64
    )
    moments = jax.vmap(masked_moments)(readings.values, readings.observed)
    distances = np.abs(targets - moments.mean[:, None]) / moments.deviation[:, None]
    assert 1 < distances[weights > 0].max() < 4


def leaves(config, prefix="config"):
    for key, value in config.items():
        if isinstance(value, ConfigDict):
            yield from leaves(value, f"{prefix}.{key}")
        else:
            yield f"{prefix}.{key}", value


def parsed(name, *overrides):
    values = flags.FlagValues()
    words = ["launcher", f"--config={Path(__file__).parents[2] / 'configs' / name}.py", *overrides]
    config_flags.DEFINE_config_file("config", flag_values=values, sys_argv=words)
    values(words)
    return values.config


@pytest.mark.parametrize("name", ["ablation", "benchmark", "city_ablation"])
def test_every_value_is_plain_and_can_be_overridden(name):
    given = {key: 0.5 if value is None else value for key, value in leaves(parsed(name))}
    assert {type(value) for value in given.values()} <= {bool, int, float, str, tuple}
    assert dict(leaves(parsed(name, *(f"--{key}={value}" for key, value in given.items())))) == given


@pytest.mark.parametrize(
    "override", ["timeflow.model.layers=9", "lcr_1d.model.grid.threshold=(9,)", "metatsi_1d.schedule.steps=9"]
)
def test_an_override_changes_one_method(override):
    usual, changed = (
        dict(leaves(parsed("unseen", *words))) for words in ([], [f"--config.catalogue.{override}"])
    )
    assert [key for key in usual if usual[key] != changed[key]] == [
        f"config.catalogue.{override.split('=')[0]}"
    ]


def test_configs_import_no_harness():
    folder = Path(__file__).parents[2] / "configs"
    assert not [
        path for path in folder.glob("*.py") if re.search("(from|import) experiments", path.read_text())
    ]
