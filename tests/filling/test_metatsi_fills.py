import numpy as np
import pandas as pd
import pytest

from metatsi_jax import estimate, impute
from tests.filling.tables import error, hourly_counts, thinned


@pytest.mark.parametrize("model", ["metatsi_1d", "metatsi_2d"])
def test_metatsi_beats_a_straight_line_keeps_readings_and_gives_a_band(model):
    truth = hourly_counts()
    seen = thinned(truth, 0.7)
    result = estimate(seen, model=model)
    pd.testing.assert_frame_equal(result.value.where(seen.notna()), seen, check_exact=True)
    assert error(result.value, truth, seen) < 0.7 * error(
        seen.interpolate(limit_direction="both"), truth, seen
    )
    assert 0.8 < ((result.lower <= truth) & (truth <= result.upper)).to_numpy()[seen.isna()].mean() < 0.98


def test_metatsi_1d_fills_a_long_table_through_a_gap_of_months():
    truth = hourly_counts(days=200, sensors=2)
    seen = truth.copy()
    seen.iloc[24 * 30 : 24 * 150, 0] = np.nan
    assert error(impute(seen, model="metatsi_1d"), truth, seen) < 0.3 * truth.s0.std()


def test_metatsi_has_no_median():
    with pytest.raises(ValueError, match="mean only"):
        impute(thinned(hourly_counts()), model="metatsi_1d", statistic="median")
