import numpy as np
import pytest

from metatsi_jax.cli.main import run
from metatsi_jax.tables.simulation import simulate_city


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """A table with gaps, saved as counts.csv in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    frame = simulate_city(np.random.default_rng(3), 8, 14, 24).to_frame().rename_axis("time")
    frame.iloc[100:130, 2] = frame.iloc[200:203] = np.nan
    frame.to_csv("counts.csv")
    return frame


@pytest.fixture
def metatsi(capsys):
    """Runs a command line that must succeed, and returns what it printed."""

    def succeed(line):
        status, printed = run(line.split()), capsys.readouterr()
        assert (status, printed.err) == (0, "")
        return printed.out

    return succeed
