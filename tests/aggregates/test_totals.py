import numpy as np
import pandas as pd
import pytest

from metatsi_jax import Estimate, Evaluation, impute, totals
from metatsi_jax.aggregates.sums import summed
from metatsi_jax.filling.api import Findings
from metatsi_jax.tables import gaps
from metatsi_jax.tables.simulation import simulate_city


@pytest.fixture(scope="module")
def frame():
    frame = simulate_city(np.random.default_rng(3), 8, 14, 24).to_frame()
    frame.iloc[24:30, 0] = frame.iloc[96:144, 1] = frame.iloc[200:203] = np.nan
    return frame


def test_totals_add_up_the_fill_with_absent_rows_included(frame):
    result = totals(frame.dropna(how="all"))
    np.testing.assert_allclose(result.total, impute(frame).resample("D").sum(), rtol=1e-6)
    np.testing.assert_allclose(result.filled_share, frame.isna().resample("D").mean())
    assert ((result.lower < result.upper) == (result.filled_share > 0)).all(axis=None)
    assert (result.lower.to_numpy() >= frame.resample("D").sum().to_numpy() - 1e-6).all()


def test_a_period_with_a_gap_left_empty_has_no_total(frame):
    result = totals(frame, max_gap="12h")
    assert np.argwhere(result.total.isna()).tolist() == [[4, 1], [5, 1]]


def test_a_partial_period_says_so(frame):
    np.testing.assert_allclose(totals(frame, "month").span_share, 14 / 31)


def test_what_cannot_be_summed_is_refused(frame):
    with pytest.raises(ValueError, match="one of hour, day"):
        totals(frame, "fortnight")
    with pytest.raises(ValueError, match="more than one hour apart"):
        totals(frame[::6], "hour")
    with pytest.raises(ValueError, match="'slow' reports less often"):
        totals(frame.assign(slow=frame["sensor_3"][::4]))
    jitter = pd.to_timedelta(np.random.default_rng(0).uniform(0, 3600, len(frame)), "s")
    with pytest.raises(ValueError, match="regular steps"):
        totals(frame.set_axis(frame.index + jitter))


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.9])
def test_the_interval_covers_totals_whatever_the_errors_share(correlation):
    rng, sensors, days = np.random.default_rng(0), 40, 60
    times = pd.date_range("2024-01-01", periods=days * 24, freq="h")

    def errors():
        shared = rng.normal(size=(days, sensors)).repeat(24, 0)
        return correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=shared.shape)

    imputed = pd.DataFrame(gaps.outages(rng, (sensors, len(times)), 0.3, (1, 48)).T, times)
    value = 100 + imputed * errors()
    findings = Findings(pd.Timedelta(hours=1), [], times[:0], [])
    filled = Estimate(value, value - 1.645 * imputed, value + 1.645 * imputed, imputed, findings)
    sensor, row = np.nonzero(gaps.outages(rng, (sensors, len(times)), 0.3, (1, 48)))
    fill = 100 + errors()[row, sensor]
    hidden = {"round": 0, "sensor": pd.Categorical(sensor), "row": row, "reading": 100, "model": fill}
    evaluation = Evaluation(pd.DataFrame(hidden | {"lower": fill - 1.645, "upper": fill + 1.645}), 0.9, True)

    result = summed(filled, evaluation, "day")
    covered, share = (
        ((result.lower <= 2400) & (result.upper >= 2400)).to_numpy(),
        result.filled_share.to_numpy(),
    )
    assert covered[(share > 0) & (share < 0.3)].mean() == pytest.approx(0.9, abs=0.05)
    assert covered[share > 0.7].mean() == pytest.approx(0.9, abs=0.05)
