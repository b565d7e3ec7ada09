import numpy as np
import pytest

from metatsi_jax.models.baselines.fitting import Standardised, best_setting
from metatsi_jax.models.baselines.lcr import lcr
from metatsi_jax.models.baselines.lrtfr import lrtfr
from metatsi_jax.models.baselines.single_series import fourier_net, siren
from metatsi_jax.models.baselines.tider import tider
from metatsi_jax.models.baselines.trmf import trmf

FILLS = {
    "lcr_1d": lambda values, _: lcr(values, smoothness=0),
    "lcr_2d": lambda values, _: lcr(values, across_sensors=True, smoothness=0.1),
    "trmf": lambda *table: trmf(*table, rank=4, ridge=0.1, inertia=1),
    "tider": tider,
    "lrtfr": lambda *table: lrtfr(*table, cycles_a_day=2),
    "siren": lambda *table: siren(*table, cycles_a_day=1.5, rate=1e-2),
    "fourier_net": lambda *table: fourier_net(*table, scale=6),
}


@pytest.mark.parametrize("name", FILLS)
def test_daily_waves_are_recovered(name, seen, relative_error):
    assert relative_error(FILLS[name](seen.values, seen.weekday)) < 0.3


@pytest.mark.parametrize("name", ["lcr_1d", "lcr_2d", "trmf"])
def test_a_fill_follows_the_units_and_survives_an_empty_sensor(name, seen):
    values = seen.values.copy()
    values[3] = np.nan
    fill, rescaled = (FILLS[name](each, seen.weekday) for each in (values, 1000 * values))
    assert np.isfinite(fill).all()
    np.testing.assert_allclose(rescaled / 1000, fill, atol=0.02)


def test_standardising_is_undone(seen):
    table = Standardised.of(seen.values)
    np.testing.assert_allclose(table.restore(table.values)[table.observed], seen.values[table.observed], 1e-5)


def test_settings_are_judged_on_readings_that_the_fit_has_not_seen(seen):
    def fill(values, memorise):
        return np.nan_to_num(values) if memorise else lcr(values)

    candidates = [{"memorise": True}, {"memorise": False}]
    assert best_setting(fill, candidates, seen.values, np.random.default_rng(0)) == {"memorise": False}
