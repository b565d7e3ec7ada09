import functools

import jax
import numpy as np
import pandas as pd
import pytest

import metatsi_jax
from metatsi_jax.filling.weights import Trained, resolve
from metatsi_jax.models import registry
from metatsi_jax.models.baselines import BASELINES, SeriesModel
from metatsi_jax.models.baselines.simple import linear_interpolation
from metatsi_jax.models.interface import Request, Task
from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City
from metatsi_jax.training import checkpoints


def layers(choice, city, request=Request()):  # noqa: B008
    model, params = resolve(choice)
    answers = np.full((request.layers, *city.values.shape), np.nan)
    for result in model.impute(params, Task.of(city), request, lambda _: None):
        answers[:, result.sensors] = result.layers
    return answers


@pytest.mark.parametrize("name", ["profile", "lcr_1d", "lcr_2d", "trmf", "siren_plus"])
def test_a_baseline_fills_by_name(name, seen, relative_error):
    frame = seen.to_frame()
    filled = metatsi_jax.impute(frame, model=name)
    assert filled.where(frame.notna()).equals(frame)
    assert relative_error(filled.to_numpy().T) < 0.8


def test_every_baseline_is_registered_under_its_own_name():
    assert len(BASELINES) >= 16
    assert [resolve(name).model.name for name in BASELINES] == list(BASELINES)


def test_a_grid_picks_the_better_setting(seen, relative_error):
    rigid, tuned = (
        layers(Trained(registry.build({"name": "lcr_1d", "grid": {"smoothness": values}})), seen)[0]
        for values in ((1e4,), (1e4, 0))
    )
    assert relative_error(tuned) < 0.5 * relative_error(rigid)


def test_a_function_sees_the_whole_table_in_order_and_cannot_spoil_it():
    values = np.arange(300.0)[:, None] + np.zeros(24)
    values[5], values[:, 3] = np.nan, np.nan

    def row_number(values, weekday):
        values[:] = np.arange(len(values))[:, None] + weekday[0]
        return values

    city = City("wide", values.copy(), np.array([2]))
    expected = np.where(np.arange(300) == 5, np.nan, np.arange(300) + 2)
    np.testing.assert_array_equal(layers(row_number, city)[0, :, 3], expected)
    np.testing.assert_array_equal(city.values, values)


def test_mistaken_models_are_named(seen):
    with pytest.raises(ValueError, match=r"shape \(16, 168\).*not \(168, 16\)"):
        layers(lambda values: values.T, seen)
    with pytest.raises(ValueError, match=r"'trfm' is not.*trmf"):
        resolve("trfm")
    with pytest.raises(TypeError, match="not int"):
        resolve(3)


def test_a_saved_baseline_loads_and_its_folder_outranks_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = registry.build({"name": "siren_plus", "width": 4, "layers": 1})
    assert isinstance(model, SeriesModel)
    checkpoints.export("linear", model, model.init(jax.random.key(0)))
    assert resolve("linear").model == model


@pytest.mark.parametrize("pattern", ["keep50", "outage"])
def test_the_error_band_holds_its_level_in_short_and_long_gaps(pattern):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(200, 28 * 24)).cumsum(1) * 10.0 ** rng.uniform(-2, 4, (200, 1))
    hidden = gaps.scenario(rng, truth.shape, pattern, 24)
    city = City("walks", np.where(hidden, np.nan, truth), np.arange(28) % 7)
    fill, lower, upper = layers(functools.partial(linear_interpolation), city, Request.of(level=0.8))
    assert (lower <= fill).all() and (fill <= upper).all()
    assert ((lower <= truth) & (truth <= upper))[hidden].mean() == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("name", ["average", "linear", "profile", "lcr_1d", "lcr_2d", "trmf"])
@pytest.mark.parametrize("step", ["h", "D", "W"])
def test_a_tiny_constant_table_fills_with_its_constant(name, step):
    series = pd.Series([7.0, 7.0, np.nan, 7.0], pd.date_range("2024-01-01", periods=4, freq=step))
    result = metatsi_jax.estimate(series, model=name)
    assert result.value.iloc[2] == pytest.approx(7)
    assert result.lower.iloc[2] <= result.value.iloc[2] <= result.upper.iloc[2]
