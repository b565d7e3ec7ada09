import chex
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.models.city.episodes import CityEpisodes, draw_gaps
from metatsi_jax.models.city.inputs import make_tile
from metatsi_jax.tables.corpus import City, load_corpus
from metatsi_jax.tables.episodes.series import SeriesEpisodes
from metatsi_jax.tables.instances import InstanceEpisodes, step_times
from metatsi_jax.tables.simulation import KINDS, simulate_city

CITY = simulate_city(np.random.default_rng(0), 12, 21, 96)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("slots", [1, 24, 1440])
def test_simulated_cities_are_complete_and_vary(kind, slots):
    city = simulate_city(np.random.default_rng(1), 3, 4, slots, kind)
    assert city.values.shape == (3, 4 * slots) and city.values.std(1).max() > 0


def test_a_corpus_round_trips_through_parquet(tmp_path):
    CITY.to_frame().to_parquet(tmp_path / "town.parquet")
    (town,) = load_corpus(tmp_path)
    assert (town.name, town.weekday[0]) == ("town", CITY.weekday[0])
    np.testing.assert_array_equal(town.values, CITY.values)


@given(seed=st.integers(0, 10**6), shape=st.sampled_from([(1, 7, 24), (8, 3, 96), (16, 60, 1), (4, 1, 288)]))
def test_city_episodes_are_finite_seeded_and_never_show_their_targets(seed, shape):
    draw = CityEpisodes([CITY], {shape: 1}, simulated_share=0.5)
    batch = draw(np.random.default_rng(seed), 1)
    chex.assert_tree_all_finite(batch)
    chex.assert_trees_all_equal(batch, draw(np.random.default_rng(seed), 1))
    assert batch.targets.shape == (1, shape[0], shape[1] * shape[2])
    assert batch.weights.any() and not (batch.weights * batch.inputs.observed).any()


def test_series_episodes_are_scored_at_other_times_than_they_see():
    batch = SeriesEpisodes([CITY.crop(slice(None), 0, 7)])(np.random.default_rng(0), 6)
    chex.assert_tree_all_finite(batch)
    for times, observed, queries, weights in zip(
        batch.inputs.times, batch.inputs.observed, batch.inputs.queries, batch.weights, strict=True
    ):
        assert weights.any() and not set(times[observed[:, 0] > 0]) & set(queries[weights[:, 0] > 0])


@pytest.mark.parametrize("held_out", [0, 0.25])
def test_the_outer_loss_reuses_the_readings_unless_some_are_held_out(held_out):
    batch = InstanceEpisodes([CITY], held_out=held_out)(np.random.default_rng(0), 4)
    assert batch.inputs.observed.mean() == pytest.approx(1 - held_out, abs=0.02)
    assert batch.weights.mean() == pytest.approx(held_out or 1, abs=0.02)


def test_a_series_episodes_days_unwrap_its_times():
    inputs = SeriesEpisodes([CITY])(np.random.default_rng(0), 6).inputs
    drift = (inputs.days[0] - 7 * inputs.times + 0.5) % 1 - 0.5
    assert np.abs(drift).max() < 1e-4 and inputs.days[0].max() > 7


def test_clock_time_is_the_place_in_the_week():
    np.testing.assert_allclose(
        step_times(City("", np.zeros((1, 4)), np.array([6, 0])), 7) * 7, [6.25, 6.75, 0.25, 0.75]
    )


def test_a_tile_is_the_same_in_any_unit_and_restores_its_readings():
    active, units = np.ones(21 * 96, bool), np.r_[1e9, 1e-6, np.ones(10)][:, None]
    tile, scaling = make_tile(CITY.values, active, CITY.weekday)
    chex.assert_trees_all_close(make_tile(CITY.values * units, active, CITY.weekday)[0], tile, atol=1e-4)
    np.testing.assert_allclose(tile.values * scaling.scale + scaling.centre, CITY.values, atol=1e-3)


def test_a_constant_series_is_no_episode_even_if_rounding_gives_it_a_deviation():
    flat = CITY.with_values(np.full(CITY.values.shape, 0.1))
    batch = SeriesEpisodes([flat, CITY])(np.random.default_rng(0), 40)
    assert np.isfinite(batch.weights).all() and (batch.weights.max((1, 2)) > 1e-6).all()


def test_a_network_failure_takes_most_sensors_and_spares_different_ones():
    hidden = draw_gaps(np.random.default_rng(1), "network", (40, 4000), 24)
    failing = hidden.mean(0) > 0.5
    assert 0.04 < failing.mean() < 0.25
    assert (hidden[:, failing].mean(1) > 0.6).all() and not hidden[:, failing].all(1).any()
