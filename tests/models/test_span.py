import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from metatsi_jax.models.city.prediction import LAYERS
from metatsi_jax.models.city.span import process, regression
from metatsi_jax.models.city.span.analogues import Ensemble
from metatsi_jax.models.city.span.estimates import estimate
from metatsi_jax.models.city.span.merge import merge
from metatsi_jax.models.city.span.model import SpanModel
from metatsi_jax.models.city.span.refine import cells_to_refine, gap_lengths, merge_inputs
from metatsi_jax.models.city.span.table import Scale, SpanTable, weekly_profile
from metatsi_jax.tables.simulation import KINDS, simulate_city

YEAR = 365.2425


def inputs_for(values, weekday, covariates=None, year=YEAR):
    """The merging network's inputs for the first sensor's gaps, where no window has an answer."""
    table = SpanTable.of(values, covariates, weekday, year)
    (estimates,) = estimate(table, 0, np.flatnonzero(np.isnan(values[0])))
    return merge_inputs(SpanModel(), table, 0, estimates, np.zeros((LAYERS, values.shape[1])))


def test_a_gap_at_an_end_of_the_table_has_its_own_length():
    lengths = gap_lengths(np.array([0, 1, 0, 0, 1, 0, 0, 0, 1, 1], bool))
    assert lengths.clip(0).tolist() == [1, 0, 2, 2, 0, 3, 3, 3, 0, 0]


@pytest.mark.parametrize(("slots", "refined"), [(24, {2: 96}), (1, {0: 2, 1: 26, 2: 98})])
def test_only_sensors_that_lost_days_are_refined(slots, refined):
    city = simulate_city(np.random.default_rng(0), 3, 200, slots)
    values = city.values.copy()
    values[:, [0, -1]] = values[1, 100:124] = values[2, 100:196] = np.nan
    cells = cells_to_refine(SpanTable.of(values, None, city.weekday, YEAR), np.isnan(values), True)
    assert {sensor: len(steps) for sensor, steps in cells.items()} == refined


def test_a_weekday_with_no_readings_takes_the_profile_of_its_kind_of_day():
    weekday = np.arange(140) % 7
    values = np.where(weekday[:, None] < 5, [1.0, 5.0], [0.0, 1.0])
    observed = np.tile(weekday[:, None] != 2, 2)
    np.testing.assert_allclose(weekly_profile(values, observed, weekday), values, atol=0.05)


def test_a_drift_does_not_bend_the_regressions_slopes():
    rng = np.random.default_rng(0)
    drift = np.linspace(-1, 1, 300)[:, None]
    design = (rng.normal(size=(2, 300, 24)) + drift).astype(np.float32)
    wanted = 0.8 * design[0] - 0.3 * design[1]
    fit = regression.regress(
        design,
        (wanted + 3 * drift).astype(np.float32),
        rng.random((300, 24)) < 0.7,
        np.arange(300) % 7,
        np.zeros(2),
    )
    assert np.abs(fit - wanted).mean() < 0.05


def test_the_process_matches_a_dense_refit_without_each_day():
    rng, days = np.random.default_rng(0), np.arange(60)
    features = rng.normal(size=(3, 60, 2)).astype(np.float32)
    calendar, context = process.Calendar(YEAR, days % 7, *features), np.r_[0:20, 30:60]
    daily, coverage = rng.normal(size=(1, 50)).cumsum(1), np.ones(50, np.float32)
    levels = process.fit_levels(daily, coverage, context, days[20:30], calendar)
    order = np.r_[context, 20:30]
    covariance = np.tensordot(
        levels.shares, process.kernels(order, calendar, 1 / np.r_[levels.noise, np.ones(10)]), 1
    ).astype(float)
    for place in (0, 25, 49, 50, 55):
        others = np.setdiff1d(np.arange(50), place)
        weights = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, place])
        assert levels.mean[0, place] == pytest.approx(
            daily.mean() + weights @ (daily[0, others] - daily.mean()), abs=0.02
        )
        assert levels.variance[place] == pytest.approx(
            covariance[place, place] - weights @ covariance[others, place], rel=0.02
        )


def test_a_long_span_is_cut_to_the_days_nearest_the_gap_and_its_season():
    gap = np.arange(1800, 1860)
    context = process.context_days(~np.isin(np.arange(3650), gap), gap, YEAR)
    assert (
        len(context) < 600
        and {1799, 1860, 1830 - 365, 1830 + 365} <= set(context)
        and 1830 + 182 not in context
    )


def estimates_for(values, weekday):
    (estimates,) = estimate(SpanTable.of(values, None, weekday, YEAR), 0, np.flatnonzero(np.isnan(values[0])))
    return estimates


def steady_city():
    """Seven sensors in proportion, of which the first has lost its days 100 to 159."""
    rng = np.random.default_rng(0)
    shared = np.outer(rng.lognormal(0, 0.2, 300), 2 + np.sin(np.arange(24) * np.pi / 12))
    values = shared * rng.uniform(1, 9, (7, 1, 1)) * rng.lognormal(0, 0.02, (7, 300, 24))
    values[0, 100:160] = np.nan
    return values


@pytest.mark.parametrize(("last_low_day", "agreed"), [(100, 1.0), (165, 0.5)])
def test_the_edges_agree_on_a_new_level_only_if_both_show_it(last_low_day, agreed):
    values = steady_city()
    usual = estimates_for(values.reshape(7, -1), np.arange(300) % 7).values["proportional"]
    scale = SpanTable.of(values.reshape(7, -1), None, np.arange(300) % 7, YEAR).sensors[0].scales[0]
    values[0, 95:last_low_day] *= 0.5
    values = values.reshape(7, -1)
    found, new = estimates_for(values, np.arange(300) % 7), Scale.of(values[0], proportional=False)
    level = (found.values["proportional"] * new.deviation + new.centre) * np.exp(found.gains["edge_agreed"])
    ratio = (level / (usual * scale.deviation + scale.centre))[24 * 25 : 24 * 35].mean()
    assert ratio == pytest.approx(agreed, abs=0.1)


def test_the_neighbours_outvote_one_that_fails_during_the_gap():
    values = steady_city()
    healthy = estimates_for(values.reshape(7, -1), np.arange(300) % 7)
    values[1:3, 110:150] *= 0.1
    found = estimates_for(values.reshape(7, -1), np.arange(300) % 7)
    zero = SpanTable.of(values.reshape(7, -1), None, np.arange(300) % 7, YEAR).sensors[0].zero
    ratio = ((found.values["proportional"] - zero) / (healthy.values["proportional"] - zero))[
        24 * 20 : 24 * 40
    ]
    assert ratio.mean() < 0.85
    assert (ratio * np.exp(found.gains["neighbours"][24 * 20 : 24 * 40])).mean() == pytest.approx(1, abs=0.05)


def test_an_ensemble_ignores_members_that_are_missing():
    members = np.random.default_rng(0).gamma(1, size=(5, 14)).astype(np.float32)
    members[:, :3] = np.nan
    summary = Ensemble.of(members)
    np.testing.assert_allclose(summary.mean, np.nanmean(members, 1), rtol=1e-5)
    np.testing.assert_allclose(
        [summary.low, summary.median, summary.high], np.nanquantile(members, [0.1, 0.5, 0.9], 1)
    )


@given(
    seed=st.integers(0, 999),
    kind=st.sampled_from(KINDS),
    sensors=st.integers(1, 4),
    slots=st.sampled_from([1, 2, 24, 32]),
    kept=st.sampled_from([0.0, 0.02, 0.5]),
    fault=st.sampled_from([None, 0.0, -3.0, 7e12]),
)
def test_any_table_gives_finite_ordered_predictions(seed, kind, sensors, slots, kept, fault):
    rng = np.random.default_rng(seed)
    city = simulate_city(rng, sensors, int(rng.integers(3, 60)), slots, kind)
    values = city.values.copy()
    if fault is not None:
        values[rng.integers(sensors)] = fault
    lost = rng.random(values.shape) >= kept
    lost[np.arange(sensors), rng.integers(1, values.shape[1], size=sensors)], lost[0, 0] = False, True
    covariates = rng.normal(size=(1, values.shape[1])) * (seed % 3) if seed % 2 else None
    with np.errstate(divide="raise", over="raise", invalid="raise"):
        prediction = merge(WEIGHTS, inputs_for(np.where(lost, np.nan, values), city.weekday, covariates))
    chex.assert_tree_all_finite(prediction)
    assert (np.diff(prediction.above, axis=0, prepend=0) > 0).all()


WEIGHTS = jax.device_get(jax.jit(SpanModel().init)(jax.random.key(0)))


def test_the_estimates_have_no_unit_and_numpy_merges_them_as_jax_does():
    city = simulate_city(np.random.default_rng(0), 4, 100, 24)
    values = city.values.copy()
    values[0, 500:900] = np.nan
    plain = inputs_for(values, city.weekday)
    rescaled = inputs_for(values * np.array([[1e9], [1e-6], [1], [3]]), city.weekday)
    assert np.abs(plain.values - rescaled.values).mean() < 1e-3
    chex.assert_trees_all_close(merge(WEIGHTS, plain), jax.jit(merge)(WEIGHTS, plain), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("gap", [slice(0, 4), slice(9000, 9007), slice(-3, None)])
def test_misses_are_carried_in_as_kriging_on_the_two_edges_would(gap):
    rng, observed = np.random.default_rng(0), np.ones(40_000, bool)
    misses = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=40_000)) + 0.5 * rng.normal(
        size=40_000
    )
    observed[gap] = False
    steps = np.flatnonzero(~observed)
    edges = np.intersect1d([steps[0] - 1, steps[-1] + 1], np.flatnonzero(observed))
    weights = np.linalg.solve(
        0.9 ** np.abs(edges[:, None] - edges) + 0.25 * np.eye(len(edges)),
        0.9 ** np.abs(edges[:, None] - steps),
    )
    carried = regression.carried_in(misses, observed, steps)
    np.testing.assert_allclose(carried, [misses[edges] @ weights, weights.sum(0)], atol=0.05)
