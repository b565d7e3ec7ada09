"""Known errors around a constant, which a stand-in model fills exactly."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from metatsi_jax import draws, totals
from metatsi_jax.tables import gaps
from metatsi_jax.tables.simulation import simulate_city

DAYS, SENSORS = 60, 100  # with 40 sensors, even exact intervals cover 86% of the mostly filled days
SHAPE = 24 * DAYS, SENSORS


def constant(values):
    return np.nan_to_num(values, nan=100.0)


def shared_by_day(correlation):
    def errors(rng):
        shared = rng.normal(size=(DAYS, SENSORS)).repeat(24, 0)
        return correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=SHAPE)

    return errors


def smooth(rng):
    return lfilter([0.04**0.5], [1, -(0.96**0.5)], rng.normal(size=SHAPE), 0)


def tables(errors):
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(100 + errors(rng), pd.date_range("2024-01-01", periods=SHAPE[0], freq="h"))
    return truth, truth.mask(gaps.outages(rng, SHAPE[::-1], 0.3, (1, 48)).T)


@pytest.mark.parametrize("errors", [*map(shared_by_day, (0.0, 0.3, 0.9)), smooth])
def test_the_interval_covers_totals_whatever_the_errors_share(errors):
    truth, seen = tables(errors)
    result, true = totals(seen, model=constant), truth.resample("D").sum().to_numpy()
    covered, share = (
        ((result.lower <= true) & (true <= result.upper)).to_numpy(),
        result.filled_share.to_numpy(),
    )
    assert covered[(share > 0) & (share < 0.3)].mean() == pytest.approx(0.9, abs=0.05)
    assert covered[share > 0.7].mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("errors", [shared_by_day(0.0), smooth])
def test_draws_are_as_rough_as_the_truth(errors):
    truth, seen = tables(errors)
    inside = seen.isna() & seen.shift().isna()
    drawn, true = (
        each.diff().abs().where(inside).mean(axis=None) for each in (*draws(seen, 1, model=constant), truth)
    )
    assert drawn == pytest.approx(true, rel=0.15)


def test_a_sensor_that_was_stuck_during_a_short_count_does_not_widen_the_counts_interval():
    truth = simulate_city(np.random.default_rng(0), 8, 56, 24).to_frame()
    seen = truth.copy()
    seen.iloc[2 * 24 :, 0] = np.nan
    stuck = seen.copy()
    stuck.iloc[: 2 * 24, 1] = 0.0
    widths = [(each.upper - each.lower).iloc[0, 0] for each in (totals(seen, "year"), totals(stuck, "year"))]
    assert widths[1] < 1.5 * widths[0]
