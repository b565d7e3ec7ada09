import numpy as np
import pytest

from metatsi_jax.models.city.bursts import shortfall
from metatsi_jax.models.city.inputs import make_tile

SHAPE = 6, 84 * 24
RANDOM = np.random.default_rng(0)
BURSTS = 5.0 * (RANDOM.random(SHAPE) < 0.2)
SCATTERED = RANDOM.random(SHAPE) < 0.3


def raised(truth, hidden, mean):
    tile, scaling = make_tile(np.where(hidden, np.nan, truth), np.ones(SHAPE[1], bool), np.arange(84) % 7)
    return shortfall((mean - scaling.centre) / scaling.scale + np.zeros(SHAPE), tile) * scaling.scale


@pytest.mark.parametrize("offset", [0, -40])
def test_low_fills_rise_to_the_true_total_and_right_or_high_ones_stay(offset):
    added = raised(BURSTS + offset, SCATTERED, 0.75 + offset)
    assert (0.75 + added[SCATTERED]).mean() == pytest.approx(1, abs=0.05) and not added[~SCATTERED].any()
    assert not raised(
        BURSTS + offset, SCATTERED, BURSTS.mean(1, where=~SCATTERED, keepdims=True) + offset
    ).any()
    assert not raised(BURSTS + offset, SCATTERED, 1.5 + offset).any()


def test_a_sensor_whose_fills_are_right_does_not_take_the_others_rise():
    means = BURSTS.mean(1, where=~SCATTERED, keepdims=True) * np.c_[[1, 0.5, 0.5, 0.5, 0.5, 0.5]]
    added = raised(BURSTS, SCATTERED, means).mean(1, where=SCATTERED)
    assert added[0] < 0.25 and (added[1:] > 0.35).all()  # their shortfalls average 0.42


def test_gaps_at_quiet_hours_are_not_raised_to_the_level_of_their_edges():
    is_quiet = np.broadcast_to(np.arange(SHAPE[1]) % 24 == 3, SHAPE)
    truth = np.where(is_quiet, 0.1, 1) * BURSTS
    assert not raised(truth, is_quiet & (np.arange(SHAPE[1]) // 24 % 2 == 0), 0.15).any()


def test_one_storm_beside_a_gap_of_all_sensors_is_no_evidence():
    truth, hidden = BURSTS.copy(), np.zeros(SHAPE, bool)
    truth[:, 100:104], hidden[:, 101:103] = 50, True
    assert not raised(truth, hidden, 1.0).any()


def test_long_gaps_and_sensors_that_rest_only_at_night_are_left_alone():
    solar = np.maximum(np.sin(np.arange(SHAPE[1]) * np.pi / 12), 0) * RANDOM.uniform(0.5, 1, SHAPE)
    assert not raised(solar, SCATTERED, 0.1).any()
    assert not raised(BURSTS, np.broadcast_to(np.arange(SHAPE[1]) % 100 < 30, SHAPE), 0.1).any()
