import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.evaluation.mock_gaps import MockGaps
from metatsi_jax.tables import gaps


def mock_gaps(observed, wanted=None):
    return MockGaps(observed, ~observed if wanted is None else wanted, 24, np.arange(observed.shape[1]))


def masks(observed, wanted=None, rounds=5):
    return list(mock_gaps(observed, wanted).draw(np.random.default_rng(0), rounds))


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
    wanted = ~observed
    wanted[0] = False
    assert run_lengths(np.concatenate(masks(observed, wanted))).max() == 2


@pytest.mark.parametrize("rounds", [1, 5])
def test_a_sensor_is_tested_with_its_own_longest_gap(rounds):
    observed = np.random.default_rng(0).random((20, 365 * 24)) > 0.02
    observed[7, : 90 * 24] = False
    longest = [
        run_lengths((hidden | ~observed)[7:8, 91 * 24 :]).max() for hidden in masks(observed, rounds=rounds)
    ]
    assert min(longest) >= 0.8 * 90 * 24


def test_a_short_counts_gap_is_lent_to_the_well_recorded_sensors():
    observed = np.ones((9, 365 * 24), bool)
    observed[0, 14 * 24 :] = False
    lent = np.array(list(mock_gaps(observed).lend(np.random.default_rng(0), 5)))
    assert (lent.any(2).sum(1) == 2).all() and not lent[:, 0].any()
    assert (lent.sum(0)[1:] == ~observed[0]).all()


@given(st.integers(0, 999), st.integers(1, 6), st.integers(2, 200), st.floats(0, 0.95))
def test_only_readings_are_hidden_and_every_sensor_keeps_some(seed, sensors, steps, rate):
    rng = np.random.default_rng(seed)
    observed = ~gaps.outages(rng, (sensors, steps), rate, (1, steps))
    copies = mock_gaps(observed)
    for hidden in [*copies.draw(rng, 3), *copies.lend(rng, 3)]:
        assert not (hidden & ~observed).any()
        assert ((observed & ~hidden).any(1) == observed.any(1)).all()
