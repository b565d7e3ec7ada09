import jax
import numpy as np
import pytest

from metatsi_jax.filling.weights import resolve
from metatsi_jax.models.city import programs
from metatsi_jax.models.city.episodes import CityEpisodes
from metatsi_jax.models.city.feature_lists import LARGE, STANDARD
from metatsi_jax.models.city.features import FEATURES, GROUPS
from metatsi_jax.models.city.initial_fill import InitialFill
from metatsi_jax.models.city.inputs import make_tile
from metatsi_jax.models.city.loss import episode_loss
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.city.prediction import LAYERS, LEVELS, Prediction, layer_weights
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.tables.simulation import simulate_city
from metatsi_jax.tables.tiles import padded
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainer import train, validator


def tile_of(shape):
    rng = np.random.default_rng(0)
    city = simulate_city(rng, 6, 12, 24)
    seen = np.where(rng.random(city.values.shape) < 0.5, np.nan, city.values)
    active = padded(np.ones(12 * 24, bool), shape[1:], False)
    return make_tile(padded(seen, shape), active, padded(city.weekday, (shape[1] // 24,), 0))[0]


def test_padding_and_blocks_do_not_change_the_prediction():
    model, params = resolve("city")
    plain = jax.jit(model.predict)(params, tile_of((6, 12 * 24)))
    wide = Prediction.unstacked(
        programs.in_lanes(model, 2, 2)(params, [tile_of((8, 14 * 24))], np.eye(LAYERS))[0]
    )
    assert np.abs(wide.mean[:6, : 12 * 24] - plain.mean).mean() < 0.01
    assert (np.diff(plain.below, axis=0) > 0).all() and (np.diff(plain.above, axis=0) > 0).all()


def test_an_accelerators_batches_and_a_cpus_lanes_give_the_same_layers():
    model, first = CityModel(steps=2, width=8, without=("regressions", "codes")), tile_of((6, 12 * 24))
    params, tiles = jax.jit(model.init)(jax.random.key(0)), [first, first._replace(values=-first.values)]
    lanes = programs.in_lanes(model, 3, 1)
    sums = np.random.default_rng(0).random((3, LAYERS), np.float32) / LAYERS
    expected = [lanes(params, [tile], sums)[0] for tile in tiles]
    np.testing.assert_allclose(programs.in_batches(model, 3)(params, tiles, sums), expected, atol=1e-4)


@pytest.mark.parametrize(("tiles", "platform", "size"), [(9, "cpu", 1), (9, "gpu", 9), (11, "tpu", 6)])
def test_batches_are_equal_and_fit_the_device(tiles, platform, size):
    assert programs.batch_size(tiles, 400_000, platform) == size


def test_the_initial_fill_follows_the_day_and_borrows_hours_that_only_others_recorded():
    truth = np.tile(np.sin(np.arange(5 * 24) * 2 * np.pi / 24), (3, 1))
    observed = np.ones_like(truth)
    observed[0, 30:60] = observed[1, np.arange(5 * 24) % 24 < 12] = 0
    tile = Tile(truth * observed, observed, np.ones(5 * 24), np.arange(5), np.zeros(3), np.zeros(3))
    fill, _ = jax.jit(InitialFill().init_with_output)(jax.random.key(0), tile)
    assert np.abs(fill - truth)[0, 30:60].max() < 0.2
    assert np.corrcoef(fill[1], truth[1])[0, 1] > 0.9


def test_each_named_feature_is_one_input_of_the_gates():
    def inputs(features):
        return jax.eval_shape(CityModel(features=features).init, jax.random.key(0))["steps"][
            "inner_kernel"
        ].shape[1]

    assert set(STANDARD) < set(LARGE) <= set(FEATURES)
    assert inputs(tuple(FEATURES)) - inputs(STANDARD) == len(FEATURES) - len(STANDARD)


def test_quantiles_pass_through_the_learned_levels_and_grow_between_and_beyond_them():
    layers, scale = np.r_[0, 0.5, np.arange(1.0, 6), 2 * np.arange(1.0, 6)], (1, 1, 1.1, 1, 1)
    np.testing.assert_allclose(layer_weights("mean", (0.05, 0.5, 0.95), scale) @ layers, [0.5, -3.3, 0, 6.6])
    assert (np.diff(layer_weights("median", np.linspace(0.001, 0.999, 99), scale)[1:] @ layers) > 0).all()


def test_the_loss_is_flat_at_the_true_median_mean_and_quantiles_of_bursts():
    targets = np.random.default_rng(0).gamma(0.5, size=(1, 20_000))
    median, tails = np.median(targets), (1 - np.array(LEVELS)) / 2
    below, above = median - np.quantile(targets, tails), np.quantile(targets, 1 - tails) - median

    def loss(layers):
        prediction = Prediction.unstacked(layers[:, None, None] + np.zeros_like(targets))
        return sum(episode_loss(prediction, targets, np.ones_like(targets)).values())

    assert np.abs(jax.jit(jax.grad(loss))(np.r_[median, targets.mean(), below, above])).max() < 2e-3


def test_training_lowers_the_error_even_with_one_step():
    model = CityModel(steps=1, width=16, without=("times", "nearest", "sensors"))
    draw = CityEpisodes([simulate_city(np.random.default_rng(0), 4, 14, 24)], {(4, 7, 24): 1}, augment=False)
    error = validator(model, [draw(np.random.default_rng(1), 16)])
    params = train(model, Schedule(steps=150, batch_size=1, learning_rate=1e-2), draw, progress=False)
    assert error(params) < 0.85 * error(jax.jit(model.init)(jax.random.key(0)))


def influence(without, cell):
    """How each reading moves an untrained model's fill of the first sensor's `cell`."""
    model, tile = CityModel(steps=1, width=8, without=without), tile_of((6, 12 * 24))
    tile = tile._replace(observed=np.where(np.arange(12 * 24) == cell, 0, np.ones((6, 1), np.float32)))

    def fill(values):
        return model.predict(model.init(jax.random.key(0)), tile._replace(values=values)).median[0, cell]

    return np.abs(jax.jit(jax.grad(fill))(tile.values))


def test_a_group_that_is_left_out_reaches_the_fill_by_no_other_way():
    by_day = influence(("days", "sensors"), cell=5 * 24 + 12)
    assert not by_day[1:].any()
    # Slow kernels in time still reach other days, but favour no hour of them.
    other_days = np.delete(by_day[0].reshape(12, 24), [4, 5, 6], 0).sum(0)
    assert other_days[12] < 2 * np.median(other_days)


@pytest.mark.parametrize("group", GROUPS)
def test_a_group_of_estimators_can_be_left_out(group):
    def gates(**settings):
        return jax.eval_shape(CityModel(**settings).init, jax.random.key(0))["steps"]["outer_kernel"].shape[
            -1
        ]

    assert gates(without=(group,)) < gates()


@pytest.mark.parametrize("settings", [{"without": ("weather",)}, {"hidden": 8}, {"features": ("moon",)}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        CityModel(**settings)
