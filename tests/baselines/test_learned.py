import jax
import numpy as np
import pytest

from metatsi_jax.models.baselines.deeptime import DeepTime
from metatsi_jax.models.baselines.mtan import MTAN
from metatsi_jax.models.baselines.shared_siren import HyperNetSiren, SirenPlus
from metatsi_jax.models.baselines.shift_modulated import Functa, TimeFlow
from metatsi_jax.tables.instances import InstanceEpisodes, pack, step_times
from metatsi_jax.tables.tiles import stack
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainer import train

SMALL = {"width": 16, "layers": 2}


def trained_fill(model, seen):
    """Trains on the city's readings, and fills it twice: with the padding at zero, and with rubbish in it."""
    params = train(model, Schedule(250, 8, 1e-2), InstanceEpisodes([seen], 7, held_out=0.3), progress=False)
    times = step_times(seen, 7)
    inputs = stack([pack(times, series[None], times, (1, 96, len(times))) for series in seen.values])
    spoiled = inputs._replace(values=np.where(inputs.observed, inputs.values, 99))
    fill = jax.jit(model.fill)
    return fill(params, inputs)[..., 0], fill(params, spoiled)[..., 0]


@pytest.mark.parametrize(
    "model",
    [
        TimeFlow(**SMALL, highest_cycles=20.0, inner_rate=2.0),
        Functa(**SMALL, cycles=14.0),
        HyperNetSiren(**SMALL, cycles=14.0, code=32),
        DeepTime(**SMALL),
        MTAN(width=8, references=48),
    ],
    ids=lambda model: model.name,
)
def test_each_series_own_waves_are_recovered(model, seen, relative_error):
    fill, spoiled = trained_fill(model, seen)
    assert relative_error(fill) < 0.4
    np.testing.assert_allclose(spoiled, fill, 1e-5)


def test_siren_plus_learns_only_the_wave_that_all_series_share(seen, relative_error):
    fill, _ = trained_fill(SirenPlus(**SMALL, cycles=14.0), seen)
    shared = np.sin(2 * np.pi * np.arange(fill.shape[1]) / 24)
    assert np.corrcoef([shared, *fill])[0].min() > 0.8
    assert relative_error(fill) > 0.4
