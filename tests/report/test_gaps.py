import itertools

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax.filling import Findings
from metatsi_jax.report import views
from metatsi_jax.report.gaps import Gaps

HOUR = pd.Timedelta(hours=1)
READ, FILLED, EMPTY = range(3)


def gaps_of(states, times, closed=slice(0)):
    value = pd.DataFrame(np.where(np.array(states) == EMPTY, np.nan, 1.0), times)
    return Gaps(value, pd.DataFrame(np.array(states) == FILLED, times), Findings(HOUR, [], times[closed], []))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from([READ, FILLED, EMPTY]), min_size=1, max_size=30), st.randoms())
def test_gaps_are_the_runs_without_readings_in_any_order_of_rows_and_across_a_clock_change(states, random):
    times = pd.date_range("2024-10-26 20:00", periods=len(states), freq="h", tz="Europe/Berlin")
    order = random.sample(range(len(states)), len(states))
    gaps = gaps_of(np.array(states)[order], times[order])
    runs = itertools.groupby(range(len(states)), lambda row: states[row] == READ)
    expected = [list(run) for is_read, run in runs if not is_read]
    found = gaps[0]
    assert [order[row] for row in found.first] == [run[0] for run in expected]
    assert [order[row] for row in found.last] == [run[-1] for run in expected]
    assert list(found.seconds) == [3600 * len(run) for run in expected]
    assert list(found.filled) == [any(states[row] == FILLED for row in run) for run in expected]
    assert list(gaps.by_sensor.loc[0, ["filled", "empty"]]) == [states.count(FILLED), states.count(EMPTY)]


def test_closed_hours_are_not_gaps():
    times = pd.date_range("2024-01-01", periods=4, freq="h")
    assert not len(gaps_of([READ, EMPTY, EMPTY, READ], times, closed=slice(1, 3))[0].first)


def test_the_map_leaves_absent_rows_blank():
    times = pd.date_range("2024-01-01", periods=8, freq="h").delete([3, 4])
    shares = views.gap_map(gaps_of([READ, FILLED, READ, READ, READ, READ], times), 100)
    np.testing.assert_array_equal(shares.filled, [[0, 1, 0, np.nan, np.nan, 0, 0, 0]])
