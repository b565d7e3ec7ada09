import numpy as np
import pandas as pd
import pytest

from metatsi_jax import Evaluation, evaluate, impute
from metatsi_jax.evaluation.mock_gaps import MockGaps
from metatsi_jax.tables.simulation import simulate_city


@pytest.fixture(scope="module")
def frame():
    frame = simulate_city(np.random.default_rng(3), 8, 14, 24).to_frame()
    frame.iloc[100:112, 2] = np.nan
    return frame


def masks(observed, **options):
    return list(MockGaps(observed, 24, **options).draw(np.random.default_rng(0), 5))


def run_lengths(mask):
    edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))[1]
    return edges[1::2] - edges[::2]


def test_an_outage_is_copied_to_every_sensor_at_its_time_of_day():
    observed = np.ones((10, 28 * 24), bool)
    observed[3, 30:39] = False
    hidden = np.concatenate(masks(observed))
    assert np.median(run_lengths(hidden)) == 9
    assert set(np.nonzero(hidden)[1] % 24) == set(range(6, 15))
    assert hidden.reshape(5, 10, -1).mean((0, 2)) == pytest.approx(0.09, abs=0.02)


def test_a_blackout_stays_shared():
    observed = np.ones((10, 28 * 24), bool)
    observed[:, 50:53] = False
    for hidden in masks(observed):
        assert hidden.any() and (hidden == hidden[0]).all()


def test_a_sparse_table_loses_a_tenth_of_its_readings():
    observed = np.random.default_rng(0).random((30, 60 * 24)) < 0.1
    for hidden in masks(observed):
        assert not (hidden & ~observed).any()
        assert hidden.sum() / observed.sum() == pytest.approx(0.1, abs=0.03)


def test_gaps_that_stay_empty_are_not_copied():
    observed = np.ones((10, 28 * 24), bool)
    observed[0, 30:130] = observed[1, 5:7] = False
    assert run_lengths(np.concatenate(masks(observed, longest=6))).max() == 2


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


def test_a_table_without_gaps_is_tested_but_not_on_its_stuck_run(frame):
    assert not evaluate(frame.ffill(), rounds=1).own_gaps
    stuck = frame.copy()
    stuck.iloc[100:220, 5] = 12345.0
    assert 12345 not in evaluate(stuck).hidden["reading"].to_numpy()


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
