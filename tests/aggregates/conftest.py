import numpy as np
import pytest

from metatsi_jax.tables.simulation import simulate_city


@pytest.fixture(scope="package")
def truth():
    return simulate_city(np.random.default_rng(3), 8, 14, 24).to_frame()


@pytest.fixture(scope="package")
def frame(truth):
    frame = truth.copy()
    frame.iloc[24:30, 0] = frame.iloc[96:144, 1] = frame.iloc[200:203] = np.nan
    return frame
