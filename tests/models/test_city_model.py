import jax
import numpy as np
import pytest

from metatsi_jax.filling.weights import resolve
from metatsi_jax.models.city.inputs import make_tile
from metatsi_jax.models.city.model import LEVELS, CityModel, Prediction, episode_loss
from metatsi_jax.models.city.opening import Opening
from metatsi_jax.models.city.panel import GROUPS, SPARE
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.simulation import simulate_city
from metatsi_jax.tables.tiles import padded


def tile_of(shape):
    rng = np.random.default_rng(0)
    city = simulate_city(rng, 6, 12, 24)
    seen = np.where(rng.random(city.values.shape) < 0.5, np.nan, city.values)
    active = padded(np.ones(12 * 24, bool), shape[1:], False)
    return make_tile(padded(seen, shape), active, padded(city.weekday, (shape[1] // 24,), 0))[0]


def test_padding_and_blocks_do_not_change_the_prediction():
    model, params = resolve("city")
    predict = jax.jit(model.predict, static_argnums=2)
    plain, wide = predict(params, tile_of((6, 12 * 24)), 1), predict(params, tile_of((8, 14 * 24)), 4)
    assert np.abs(wide.mean[:6, : 12 * 24] - plain.mean).mean() < 0.01
    assert (np.diff(plain.below, axis=0) > 0).all() and (np.diff(plain.above, axis=0) > 0).all()


def test_the_opening_follows_the_day_and_borrows_hours_that_only_others_recorded():
    truth = np.tile(np.sin(np.arange(5 * 24) * 2 * np.pi / 24), (3, 1))
    observed = np.ones_like(truth)
    observed[0, 30:60] = observed[1, np.arange(5 * 24) % 24 < 12] = 0
    tile = Tile(truth * observed, observed, np.ones(5 * 24), np.arange(5), np.zeros(3), np.zeros(3))
    fill, _ = jax.jit(Opening().init_with_output)(jax.random.key(0), tile)
    assert np.abs(fill - truth)[0, 30:60].max() < 0.2
    assert np.corrcoef(fill[1], truth[1])[0, 1] > 0.9


@pytest.mark.parametrize("group", GROUPS)
def test_a_lean_model_does_without_exactly_the_spare_answers(group):
    def inputs(lean):
        model = CityModel(lean=lean, without=tuple(other for other in GROUPS if other != group))
        return jax.eval_shape(model.init, jax.random.key(0))["steps"]["inner_kernel"].shape[1]

    assert inputs(lean=False) - inputs(lean=True) == len(SPARE[group].split())


def test_intervals_pass_through_the_learned_levels_and_grow_between_them():
    gaps = np.arange(1.0, 6).reshape(5, 1, 1)
    prediction = Prediction(np.zeros((1, 1)), np.zeros((1, 1)), gaps, 2 * gaps, None)
    model = CityModel(widening=(1, 1, 1.1, 1, 1))
    np.testing.assert_allclose(
        np.ravel([model.quantile(prediction, end) for end in (0.05, 0.95)]), [-3.3, 6.6], rtol=1e-5
    )
    assert (
        np.diff([model.quantile(prediction, end).item() for end in np.linspace(0.001, 0.999, 19)]) > 0
    ).all()


def test_the_loss_is_flat_at_the_true_median_mean_and_quantiles():
    targets = np.random.default_rng(0).gamma(4, size=(1, 20_000))
    episode = Episodes(tile_of((6, 12 * 24))._replace(quantum=np.zeros(1)), targets, np.ones_like(targets))
    median, tails = np.median(targets), (1 - np.array(LEVELS)) / 2
    below, above = median - np.quantile(targets, tails), np.quantile(targets, 1 - tails) - median

    def loss(guess):
        mean, draft, below, above = guess
        terms = episode_loss(
            Prediction(median, mean, below[:, None, None], above[:, None, None], draft + np.zeros((2, 1, 1))),
            episode,
        )
        return sum(terms.values())

    slopes = jax.grad(loss)((targets.mean(), median, below, above))
    assert max(np.abs(slope).max() for slope in slopes) < 2e-3


@pytest.mark.parametrize("group", GROUPS)
def test_a_group_of_estimators_can_be_left_out(group):
    def gates(**settings):
        return jax.eval_shape(CityModel(**settings).init, jax.random.key(0))["steps"]["outer_kernel"].shape[
            -1
        ]

    assert gates(without=(group,)) < gates()


@pytest.mark.parametrize("settings", [{"without": ("weather",)}, {"hidden": 8}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        CityModel(**settings)
