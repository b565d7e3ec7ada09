import numpy as np
import pytest

from metatsi_jax.aggregates import persistence
from metatsi_jax.aggregates.persistence import Contrasts, GapCells, Noise
from metatsi_jax.tables import gaps

PRIOR = persistence.prior(3600, 0.7)


def cells_of(hidden):
    return GapCells.of(np.arange(len(hidden)), ~hidden, np.flatnonzero(hidden))


def test_scores_have_unit_variance_and_are_less_alike_further_apart():
    hidden = np.arange(700) % 300 > 10
    weights = Noise.of(cells_of(hidden), PRIOR).weights.toarray()
    correlation = weights @ weights.T
    np.testing.assert_allclose(np.diag(correlation), 1, rtol=1e-5)
    assert (np.diff([np.diag(correlation, lag).mean() for lag in (1, 4, 16, 64, 256)]) < 0).all()


def test_a_gap_is_classed_by_its_greatest_distance_from_a_reading():
    hidden = np.r_[np.ones(20), 0, 1, 0, np.ones(20), 0].astype(bool)
    assert list(cells_of(hidden).classes) == [2] * 20 + [0] + [1] * 20


@pytest.mark.parametrize("variances", [(1, 0, 0), (0.1, 0.6, 0.3), (1, 0, 2)])
def test_the_variances_of_known_noises_are_recovered(variances):
    rng, true = np.random.default_rng(0), np.zeros_like(PRIOR)
    true[:, [0, 2, 8]] = variances
    seen = []
    for hidden in gaps.outages(rng, (150, 1000), 0.3, (40, 200)):
        noise = Noise.of(cells := cells_of(hidden), true)
        errors = noise.weights @ rng.normal(size=len(noise.scale))
        seen.append(Contrasts.of(cells, errors, np.ones(len(errors))))
    found = persistence.table_variances(Contrasts.joined(seen), PRIOR)[2]
    np.testing.assert_allclose(np.add.reduceat(found, [0, 2, 4]), variances, rtol=0.2, atol=0.05)


def test_without_a_back_test_the_prior_decides():
    np.testing.assert_allclose(persistence.table_variances(Contrasts.none(), PRIOR), PRIOR)
    slow = PRIOR[:, persistence.SCALES >= 1024].sum(1)
    assert (np.diff(slow) > 0).all() and slow[0] < 0.01 < 0.25 < slow[4]
