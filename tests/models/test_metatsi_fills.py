import numpy as np
import pandas as pd
import pytest

from metatsi_jax import estimate, impute
from tests.filling.tables import error, hourly_counts, thinned

TRUTH = hourly_counts()
SEEN = thinned(TRUTH, 0.7)


@pytest.mark.parametrize("model", ["metatsi_1d", "metatsi_2d"])
def test_metatsi_beats_a_straight_line_keeps_the_readings_and_covers_about_its_level(model):
    result, line = estimate(SEEN, model=model), SEEN.interpolate(limit_direction="both")
    pd.testing.assert_frame_equal(result.value.where(SEEN.notna()), SEEN, check_exact=True)
    assert error(result.value, TRUTH, SEEN) < 0.7 * error(line, TRUTH, SEEN)
    assert 0.8 < ((result.lower <= TRUTH) & (result.upper >= TRUTH)).to_numpy()[SEEN.isna()].mean() < 0.98


def test_metatsi_1d_fills_a_long_table_through_a_gap_of_months():
    truth = hourly_counts(days=200, sensors=2)
    seen = truth.copy()
    seen.iloc[24 * 30 : 24 * 150, 0] = np.nan
    assert error(impute(seen, model="metatsi_1d"), truth, seen) < 0.3 * truth.s0.std()


def test_metatsi_1d_follows_one_days_departure_from_the_usual_week():
    truth = TRUTH.copy()
    day = truth.index.normalize() == truth.index[24 * 9].normalize()
    truth[day] *= 2
    seen = thinned(truth, 0.5)
    gaps = seen[day].isna()
    filled = impute(seen, model="metatsi_1d")[day]
    assert filled[gaps].sum().sum() > 0.85 * truth[day][gaps].sum().sum()


def test_metatsi_has_no_median():
    with pytest.raises(ValueError, match="mean only"):
        impute(SEEN, model="metatsi_1d", statistic="median")
