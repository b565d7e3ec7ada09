import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.tables import gaps


@given(seed=st.integers(0, 999), steps=st.integers(1, 300), rate=st.floats(0, 1), longest=st.floats(1, 400))
def test_every_pattern_hides_the_share_that_was_asked_for(seed, steps, rate, longest):
    rng, shape = np.random.default_rng(seed), (3, steps)
    assert gaps.points(rng, shape, rate).sum() == round(rate * 3 * steps)
    for pattern in (gaps.outages, gaps.blackouts):
        assert (pattern(rng, shape, rate, (1, longest)).sum(1) == round(rate * steps)).all()


def test_outages_have_their_lengths_and_only_blackouts_are_shared():
    rng = np.random.default_rng(0)
    outages, blackouts = (pattern(rng, (2, 2000), 0.2, (5, 20)) for pattern in (gaps.outages, gaps.blackouts))
    lengths = np.sort(np.diff(np.flatnonzero(np.diff(np.r_[0, outages[0], 0])))[::2])
    assert lengths[1] >= 5 and lengths[-1] <= 20  # one is cut short to meet the rate
    assert (blackouts[0] == blackouts[1]).all() and (outages[0] != outages[1]).any()


@pytest.mark.parametrize(
    ("name", "rate"), [*zip(gaps.SCENARIOS, (0.8, 0.9, 0.95, 0.99, 0.2, 0.1), strict=True)]
)
def test_scenarios_hide_their_stated_share(name, rate):
    assert gaps.scenario(np.random.default_rng(0), (5, 1000), name, 96).mean() == pytest.approx(rate)


def test_an_impossible_rate_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        gaps.points(np.random.default_rng(0), (2, 2), 20)
