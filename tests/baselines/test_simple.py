import numpy as np
import pytest

from metatsi_jax.models.baselines.simple import average, daily_profile, linear_interpolation

NAN = np.nan


def test_the_average_is_each_sensors_own():
    np.testing.assert_array_equal(average(np.array([[1, NAN, 3], [NAN, 7, NAN]])), [[1, 2, 3], [7, 7, 7]])


def test_interpolation_is_straight_inside_and_level_outside():
    filled = linear_interpolation(np.array([[NAN, 1, NAN, NAN, 4, NAN]]))
    np.testing.assert_array_equal(filled, [[1, 1, 2, 3, 4, 4]])


def test_the_profile_tells_weekends_from_working_days():
    weekday = np.arange(28) % 7
    truth = np.outer(np.where(weekday < 5, 10, 4), np.arange(24)).reshape(1, -1).astype(float)
    values = truth.copy()
    values[0, 4 * 24 : 6 * 24] = NAN
    np.testing.assert_allclose(daily_profile(values, weekday, hours=0.1), truth, rtol=0.03, atol=0.01)


def test_the_profile_can_follow_a_day_that_runs_high():
    values = np.ones((1, 5 * 24))
    values[0, -24:] = 3
    values[0, -12] = NAN
    assert daily_profile(values, np.arange(5))[0, -12] < 1.5
    assert daily_profile(values, np.arange(5), residual_share=1)[0, -12] > 2.5


@pytest.mark.parametrize(
    "fill", [average, linear_interpolation, lambda values: daily_profile(values, np.arange(7))]
)
def test_readings_stay_and_an_empty_sensor_stays_empty(fill, seen):
    values = seen.values.copy()
    values[0] = NAN
    filled, observed = fill(values), ~np.isnan(values)
    np.testing.assert_array_equal(filled[observed], values[observed])
    assert np.isnan(filled[0]).all()
    assert np.isfinite(filled[1:]).all()
