import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.models.city import estimators, similarity
from metatsi_jax.models.city.sensor_features import EstimatorStatistics
from metatsi_jax.models.city.tile import Tile


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("steps", [5, 64, 100])
@pytest.mark.parametrize("width", [0.3, 4.0, 500.0])
def test_nearby_times_is_the_dense_exponential_kernel(rng, steps, width):
    series = rng.normal(size=(2, 3, steps))
    lags = np.abs(np.arange(steps)[:, None] - np.arange(steps))
    kernel = np.exp(-(lags - 1) / width) * (lags > 0)
    np.testing.assert_allclose(
        jax.jit(estimators.sum_nearby_times)(series, width), series @ kernel, atol=1e-4
    )


def test_other_days_mixes_the_same_slot_only(rng):
    series, weights = rng.normal(size=(2, 12)), rng.random((3, 3))
    np.testing.assert_allclose(
        estimators.sum_other_days(series, weights), series @ np.kron(weights, np.eye(4)).T, atol=1e-5
    )


def test_other_sensors_mixes_the_same_instant_only(rng):
    series, weights = rng.normal(size=(2, 3, 5)), rng.random((3, 3))
    np.testing.assert_allclose(
        estimators.sum_other_sensors(series, weights)[1], weights @ series[1], atol=1e-5
    )


@jax.jit
def line_and_bends(readings, observed):
    nearest = estimators.nearest_readings(observed)
    return estimators.straight_line(readings, nearest), sum(estimators.edge_bends(readings, nearest))


@given(seed=st.integers(0, 999))
def test_the_straight_line_joins_the_nearest_other_readings(seed):
    rng = np.random.default_rng(seed)
    readings, observed = rng.normal(size=(2, 12)), rng.permuted(np.tile(np.arange(12) < 4, (2, 1)), axis=1)
    line, _ = line_and_bends(readings, observed)
    for sensor, step in np.ndindex(2, 12):
        others = np.setdiff1d(np.flatnonzero(observed[sensor]), step)
        assert line[sensor, step] == pytest.approx(
            np.interp(step, others, readings[sensor, others]), abs=1e-5
        )


def test_bends_vanish_on_a_line_and_follow_a_peak():
    step = np.arange(12.0)
    readings, observed = np.stack([2 * step, -((step - 6) ** 2)]), np.tile(np.abs(step - 6) > 1, (2, 1))
    line, bends = line_and_bends(readings, observed)
    np.testing.assert_allclose(bends[0, 5:8], 0, atol=1e-5)
    assert abs(line[1, 6] + bends[1, 6]) < 0.3 * abs(line[1, 6])


def refit_without(features, target, weight, penalty, place):
    kept = weight * (np.arange(len(target)) != place)
    return (
        np.linalg.solve((features * kept) @ features.T + penalty, features @ (kept * target))
        @ features[:, place]
    )


def penalty_of(features, ridge):
    energy = (features**2).sum(1)
    return np.diag((ridge + 1e-4) * (energy + 0.01 * energy.mean() + 1e-3))


def test_codes_equal_a_ridge_refitted_without_the_cell(rng):
    basis, residual = rng.normal(size=(3, 20)), rng.normal(size=(2, 20))
    weight = rng.random((2, 20)) * (rng.random((2, 20)) < 0.7)
    fit, variance = estimators.ridge_codes(basis, residual, weight, 0.5)
    expected = [refit_without(basis, residual[1], weight[1], 0.5 * np.eye(3), place) for place in range(20)]
    np.testing.assert_allclose(fit[1], expected, atol=2e-3)
    covariance = np.linalg.inv((basis * weight[1]) @ basis.T + 0.5 * np.eye(3))
    np.testing.assert_allclose(variance[1], np.diag(basis.T @ covariance @ basis), rtol=5e-3)


def test_regression_on_others_equals_a_refit_without_the_instant(rng):
    table = rng.normal(size=(4, 30)) + rng.normal(size=30)
    penalty = penalty_of(table, 0.1)[1:, 1:]
    expected = [refit_without(table[1:], table[0], np.ones(30), penalty, place) for place in range(30)]
    np.testing.assert_allclose(estimators.regress_on_others(table, 0.1)[0], expected, atol=1e-4)


def test_regression_on_features_equals_a_refit_without_the_instant(rng):
    features, table = rng.normal(size=(3, 30)), rng.normal(size=(2, 30))
    expected = [
        refit_without(features, table[1], np.ones(30), penalty_of(features, 0.1), place)
        for place in range(30)
    ]
    np.testing.assert_allclose(estimators.regress_on(features, table, 0.1)[1], expected, atol=1e-4)


def test_days_weigh_days_that_look_alike_and_never_themselves():
    fill = np.array([[1.0, 2, 1, 2, 9, -9]])
    tile = Tile(fill, fill**0, np.ones(6), np.array([3, 4, 5]), np.zeros(1), np.zeros(1))
    differences = similarity.day_differences(fill, tile)
    np.testing.assert_allclose(differences[0, 1], [0, 0, 1, np.log(2)], atol=1e-5)
    weights = similarity.day_weights(differences, np.array([1.0, 1, 0, 0]))
    assert weights[1, 1] == 0 and weights[1, 0] > 10 * weights[1, 2]


def test_sensors_weigh_the_most_alike_and_neither_themselves_nor_padding(rng):
    centred = rng.normal(size=(4, 500))
    centred[1] += 3 * centred[0]
    centred -= centred.mean(1, keepdims=True)
    alike = similarity.correlations(centred)
    np.testing.assert_allclose(alike, np.corrcoef(centred), atol=1e-3)
    np.testing.assert_allclose(
        similarity.sensor_weights(20 * alike, np.array([1, 1, 1, 0]))[0], [0, 1, 0, 0], atol=1e-5
    )


def test_leading_components_rebuild_a_matrix_of_that_rank(rng):
    loadings = rng.normal(size=(6, 2))
    components = similarity.leading_components(loadings @ loadings.T, 2)
    np.testing.assert_allclose(components @ components.T, loadings @ loadings.T, atol=1e-4)


def test_the_statistics_credits_the_estimator_that_matches_the_readings(rng):
    observed = (rng.random((1, 200)) < 0.5).astype(float)
    residual = rng.normal(size=(1, 200))
    sums = EstimatorStatistics.of(
        np.stack([residual, -residual]), np.ones((1, 1, 200)), residual * observed, observed
    )
    np.testing.assert_allclose(sums.agreement[0], sums.power[0, 0] * np.array([1, -1]), rtol=1e-5)
    assert sums.readings == observed.sum()
