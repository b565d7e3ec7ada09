import dataclasses
import importlib

import jax
import numpy as np
import pandas as pd
import pytest

from configs import cross_city as cross_city_config
from experiments import build_corpus, cross_city
from experiments.harness import methods
from experiments.harness.display import error_table
from experiments.harness.methods import Bundled, Fitted, Learned
from experiments.harness.runner import Study
from experiments.harness.tasks import cast, half, hide
from experiments.reproduce import EXPERIMENTS, update_page
from metatsi_jax.maths.normalisation import masked_moments
from metatsi_jax.models.baselines.simple import average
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


def test_hiding_is_seeded_and_keeps_the_share(city):
    first, again, other = (hide(city, (0.05, 0.2), seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.seen.values, again.seen.values)
    assert 0.05 <= first.kept <= 0.2
    assert first.kept != other.kept
    assert np.isfinite(first.seen.values).mean() == pytest.approx(first.kept, abs=1e-3)


def test_only_hidden_readings_are_scored_in_the_citys_deviations(city):
    task = hide(city, 0.5, 0)
    fill = np.where(np.isnan(task.seen.values), city.values + 2 * city.values.std(), 1e9)
    np.testing.assert_allclose(task.errors(fill), np.full(city.values.size // 2, 2))


def test_the_halves_share_no_sensor(city):
    assert (
        len(np.unique(np.concatenate([half(city, 0).values, half(city, 1).values]), axis=0)) == city.sensors
    )


def test_a_cell_is_redone_only_when_its_inputs_change(config, city, tmp_path):
    calls = []

    def counted(values, offset=0):
        calls.append(offset)
        return average(values) + offset

    method, task = Fitted("counted", counted), hide(city, 0.2, 0)
    first = Study(config, tmp_path).score(method, task)
    assert Study(config, tmp_path).score(method, task) == first
    assert calls == [0]
    Study(config, tmp_path).score(dataclasses.replace(method, settings={"offset": 1}), task)
    Study(config, tmp_path).score(method, hide(city, 0.2, 1))
    assert calls == [0, 1, 0]


def test_new_bundled_weights_change_the_key(config, tmp_path, monkeypatch):
    context, model = Study(config, tmp_path).context([]), methods.resolve("city").model
    keys = set()
    for weight in (0.0, 0.0, 1.0):
        trained = methods.Trained(model, {"kernel": np.full(3, weight)})
        monkeypatch.setattr(methods, "resolve", lambda _, trained=trained: trained)
        keys.add(Bundled("City model").key(context))
    assert len(keys) == 2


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
    sources, targets = cast(config, "sources", "targets")
    assert [[city.name for city in role] for role in (sources, targets)] == [["east", "north"], ["west"]]
    assert targets[0].values.shape == (config.sensors, config.days * config.slots)


def test_mistakes_are_named(config, tmp_path):
    with pytest.raises(ValueError, match=r"unknown methods.*trfm.*choose from.*trmf"):
        Study(config, tmp_path).methods(["trfm"])
    config.data = str(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="nowhere has 0"):
        cast(config, "sources")
    with pytest.raises(ValueError, match="unknown size"):
        cross_city_config.get_config("huge")


@pytest.mark.parametrize("size", ["smoke", "", "paper"])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_config_names_methods_that_can_be_built(name, size):
    config = importlib.import_module(f"configs.{name}").get_config(size)
    for field in ("methods", "from_scratch", "from_scratch_on_all", "pretrained"):
        assert set(config.get(field, ())) <= set(config.catalogue)
    assert all(method.model.name for method in config.catalogue.values() if isinstance(method, Learned))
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

    study, methods = Study(config, tmp_path), [Fitted("wild", diverging), Fitted("tame", average)]
    rows = [study.score(method, hide(city, kept, 0)) for method in methods for kept in (0.1, 0.2)]
    wild, tame = error_table(study.results(rows), "method", ["kept"]).splitlines()[2:]
    assert (wild.count("diverged"), tame.count("diverged")) == (3, 0)


def test_a_handful_of_readings_gives_no_wild_targets(config, city):
    draw = config.catalogue["timeflow"].episodes([hide(city, 0.03, 0).seen])
    readings, targets, weights = draw(np.random.default_rng(0), 64)
    moments = jax.vmap(masked_moments)(readings.values, readings.observed)
    distances = np.abs(targets - moments.mean[:, None]) / moments.deviation[:, None]
    assert 1 < distances[weights > 0].max() < 4
