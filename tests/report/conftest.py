import numpy as np
import pandas as pd
import pytest

from metatsi_jax import Estimate, Evaluation
from metatsi_jax.filling import Findings


@pytest.fixture(scope="session")
def results():
    """Makes an estimate and a back-test without a model. Sensor k reads 100 k plus the hour of the day."""

    def make(names, days=14):
        times = pd.date_range("2024-01-01", periods=days * 24, freq="h", tz="Pacific/Auckland")
        value = pd.DataFrame(100.0 * np.arange(len(names)) + times.hour.to_numpy()[:, None], times, names)
        imputed = value < 0
        imputed.iloc[100:124] = imputed.iloc[200:250, -1] = True
        findings = Findings(pd.Timedelta(hours=1), [], times[:0], [])
        sensor, row = np.divmod(np.arange(12 * len(names)), 12)
        reading = value.to_numpy()[row, sensor]
        fill = reading + sensor
        hidden = {
            "round": 0,
            "sensor": pd.Categorical.from_codes(sensor, names),
            "row": row,
            "time": times[row],
        }
        hidden |= {"gap": pd.Timedelta(hours=12), "reading": reading, "peak": row == 11, "model": fill}
        hidden |= {"lower": fill - 3, "upper": fill + 3, "linear": reading + 9, "daily_profile": reading - 4}
        filled = Estimate(value, value - 3 * imputed, value + 3 * imputed, imputed, findings)
        return filled, Evaluation(pd.DataFrame(hidden), 0.9, True)

    return make
