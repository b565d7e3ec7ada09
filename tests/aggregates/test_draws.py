import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax import draws, impute

FREE = {"model": "profile"}


def test_draws_are_seeded_counts_that_keep_the_readings_and_average_to_the_fill(frame):
    drawn, gaps = draws(frame, 300), frame.isna().to_numpy()
    assert all(each.mask(gaps).equals(frame) for each in drawn[:5])
    values = np.array(drawn)[:, gaps]
    assert (values >= 0).all() and (values == values.round()).all()
    assert (np.abs(values.mean(0) - impute(frame).to_numpy()[gaps]) < 0.25 * values.std(0)).all()
    first, again, other = (draws(frame, 2, seed, **FREE) for seed in (0, 0, 1))
    assert first[1].equals(again[1]) and not first[1].equals(other[1]) and not first[1].equals(first[0])


def test_like_sensors_err_together_in_a_blackout(truth):
    rng = np.random.default_rng(0)
    common = rng.normal(size=(len(truth), 2)).repeat(4, 1)
    table = pd.DataFrame(50 + 5 * common + rng.normal(size=truth.shape), truth.index)
    table.iloc[100:110] = table.iloc[200:205] = np.nan
    correlation = np.corrcoef([each.iloc[104] for each in draws(table, 200, **FREE)], rowvar=False)
    assert correlation[:4, :4].min() > 0.6 and np.abs(correlation[:4, 4:]).max() < 0.3


def test_draws_respect_kinds_and_bounds(truth, frame):
    table = truth.assign(
        sensor_0=truth["sensor_0"] % 360,
        sensor_1=truth["sensor_1"].cumsum(),
        sensor_2=truth["sensor_2"] % 3 * 4,
    )
    table = table.where(frame.notna())
    kinds = {"sensor_0": "direction", "sensor_1": "register", "sensor_2": "category"}
    drawn = draws(table, 20, kinds=kinds, bounds={"sensor_3": (100.5, 120.5)}, **FREE)
    for each in drawn:
        assert each.where(table.notna()).equals(table) and each["sensor_0"].between(0, 360).all()
        assert each["sensor_1"].is_monotonic_increasing and set(each["sensor_2"]) == {0, 4, 8}
        assert each["sensor_3"].iloc[200:203].between(100.5, 120.5).all()
    assert (drawn[0] != drawn[1]).iloc[:, :2].any().all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=15)
@given(
    st.integers(0, 999), st.integers(1, 60), st.integers(1, 3), st.floats(0, 1), st.sampled_from([None, "2h"])
)
def test_any_small_table_is_drawn_just_where_it_is_filled(seed, rows, sensors, rate, max_gap):
    rng = np.random.default_rng(seed)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(80, size=rows), "h")
    table = pd.DataFrame(rng.normal(size=(rows, sensors)), times, dtype="float32").mask(
        rng.random((rows, sensors)) < rate
    )
    filled = impute(table, max_gap=max_gap, model="linear")
    for each in draws(table, 2, max_gap=max_gap, model="linear"):
        assert each.where(table.notna()).equals(table) and np.isfinite(each).equals(filled.notna())


def test_a_series_gives_series(frame):
    (drawn,) = draws(frame["sensor_1"], 1, **FREE)
    assert drawn.name == "sensor_1" and drawn.notna().all()


@pytest.mark.parametrize(
    ("count", "message"), [(0, "whole number"), (2.5, "whole number"), (10**7, "use `aggregate`")]
)
def test_a_count_that_cannot_be_drawn_is_refused(frame, count, message):
    with pytest.raises(ValueError, match=message):
        draws(frame, count)
