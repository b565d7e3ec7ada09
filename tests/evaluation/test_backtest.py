import numpy as np
import pandas as pd
import pytest

from metatsi_jax import Evaluation, evaluate, impute
from metatsi_jax.tables.simulation import simulate_city


@pytest.fixture(scope="module")
def frame():
    frame = simulate_city(np.random.default_rng(3), 8, 14, 24).to_frame()
    frame.iloc[100:112, 2] = np.nan
    return frame


def test_the_fills_scored_are_those_of_impute_without_the_hidden_readings(frame):
    hidden = evaluate(frame, rounds=1).hidden
    cells = hidden["row"], hidden["sensor"].cat.codes
    masked = frame.to_numpy(copy=True)
    masked[cells] = np.nan
    masked = pd.DataFrame(masked, frame.index)
    np.testing.assert_array_equal(hidden["reading"], frame.to_numpy()[cells])
    np.testing.assert_allclose(hidden["model"], impute(masked).to_numpy()[cells], rtol=1e-6)
    np.testing.assert_allclose(hidden["linear"], masked.interpolate(limit_direction="both").to_numpy()[cells])
    assert hidden["gap"].median() == pd.Timedelta(hours=12)


def test_the_model_beats_a_straight_line(frame):
    evaluation = evaluate(frame)
    assert evaluation.own_gaps
    assert evaluation.overall.loc["model", "mae"] < evaluation.overall.loc["linear", "mae"]
    assert 0.7 < evaluation.overall.loc["model", "coverage"] < 1
    assert list(evaluation.by_sensor.xs("model", level="method").index) == list(frame.columns)


def test_a_table_without_gaps_is_tested(frame):
    assert not evaluate(frame.ffill(), rounds=1, model="linear").own_gaps


def test_stuck_and_extreme_readings_are_scored(frame):
    odd = frame.copy()
    odd.iloc[100:220, 5] = 12345.0
    odd.iloc[::60, 6] = 1e6
    hidden = evaluate(odd, rounds=20, model="linear").hidden
    assert {12345, 1e6} <= set(hidden["reading"])


def test_a_mask_is_scored_exactly(frame):
    mask = pd.DataFrame(np.random.default_rng(0).random(frame.shape) < 0.3, frame.index, frame.columns)
    scores = evaluate(frame, mask=mask).overall.loc["model"]
    misses = (impute(frame.mask(mask)) - frame).where(mask).abs()
    assert scores["hidden"] == misses.count().sum()
    assert scores["mae"] == pytest.approx(misses.mean(axis=None), rel=1e-6)
    one = evaluate(frame["sensor_2"], mask=mask["sensor_2"].to_numpy(), model="linear")
    assert list(one.hidden["time"]) == list(misses["sensor_2"].dropna().index)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (lambda frame: frame.notna().to_numpy().T, "shape"),
        (lambda frame: frame.notna().iloc[:, ::-1], "own index and columns"),
        (lambda frame: frame, "True and False"),
        (lambda frame: frame.isna(), "marks no reading"),
        (lambda frame: frame.notna() & (frame.columns == "sensor_1"), "nothing to fill 336"),
    ],
)
def test_a_mask_that_cannot_be_scored_is_refused(frame, mask, message):
    with pytest.raises(ValueError, match=message):
        evaluate(frame, mask=mask(frame), model="linear")


def test_duplicate_names_are_refused(frame):
    with pytest.raises(ValueError, match="'sensor_0' is a duplicate"):
        evaluate(frame.rename(columns={"sensor_4": "sensor_0"}))


@pytest.mark.parametrize("cadence", ["7min", "45min", "90min", "5h", "2D", "W", "MS"])
def test_any_regular_cadence_loses_about_a_tenth_in_each_round(frame, cadence):
    table = frame.set_axis(pd.date_range("1990-01-01", periods=len(frame), freq=cadence))
    assert len(evaluate(table, model="linear").hidden) == pytest.approx(0.5 * table.size, rel=0.2)


def test_the_result_says_which_sensors_were_tested_poorly(frame):
    table = frame.copy()
    table.iloc[1:, 0] = table.iloc[4:, 1] = table.iloc[48:, 3] = np.nan
    table.iloc[:, 4] = 100 + 50 * np.sin(np.arange(len(table)) / 50)
    evaluation = evaluate(table, model="average")
    sensors = evaluation.sensors

    def named(flag):
        return list(np.flatnonzero(sensors[flag]))

    assert list(sensors["fills"]) == list(table.isna().sum())
    assert named("untested") == [0] and named("few_readings") == [1] and named("gaps_too_long") == [1, 3]
    assert 4 in named("clearly_worse") and set(named("clearly_worse")) <= set(named("worse_than_linear"))
    assert evaluation.untested_share == pytest.approx(335 / table.isna().sum().sum())
    assert (
        sensors.loc["sensor_2", "longest_tested"]
        >= sensors.loc["sensor_2", "longest_gap"]
        == pd.Timedelta("12h")
    )


def test_each_kind_is_scored_in_its_own_way():
    columns = {
        "sensor": ["wind", "wind", "mode", "mode", "meter"],
        "reading": [355.0, 180, 1, 9, 1000],
        "peak": True,
    }
    columns |= {"lower": [340.0, 350, 1, 1, 990], "upper": [20.0, 30, 1, 1, 1010]}
    fills = dict.fromkeys(("model", "linear", "daily_profile"), np.array([5.0, 10, 1, 1, 1004]))
    kinds = {"wind": "direction", "mode": "category", "meter": "register"}
    scores = Evaluation(pd.DataFrame(columns | fills), 0.9, True, kinds=kinds).by_sensor.xs(
        "model", level="method"
    )
    assert scores["mae"].to_dict() == {"wind": 90, "mode": 0.5, "meter": 4}
    assert scores["coverage"].to_dict() == {"wind": 0.5, "mode": 0.5, "meter": 1}
    assert scores[["total_bias", "peak_bias"]].isna().all(axis=None)


def test_scores_match_a_worked_example():
    reading = np.array([10.0, 10, 20, 60])
    columns = {"reading": reading, "peak": reading > 50, "lower": 5.0, "upper": 25.0, "sensor": list("aabb")}
    fills = {"model": [13.0, 7, 20, 52], "linear": reading, "daily_profile": reading + 1}
    evaluation = Evaluation(pd.DataFrame(columns | fills), 0.9, True)
    expected = {
        "hidden": 4,
        "mae": 3.5,
        "rmse": 20.5**0.5,
        "total_bias": -0.08,
        "peak_bias": -8 / 60,
        "coverage": 0.75,
    }
    assert evaluation.overall.loc["model"].to_dict() == pytest.approx(expected)
    assert list(evaluation.by_sensor["mae"]) == [3, 0, 1, 4, 0, 1]


def test_a_table_without_readings_is_refused(frame):
    with pytest.raises(ValueError, match="no readings"):
        evaluate(frame * np.nan)
