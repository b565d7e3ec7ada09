import numpy as np
import pandas as pd
import pytest

from configs import suspects as suspects_config
from experiments import suspects as launcher
from experiments.harness.runner import Study
from metatsi_jax import drop_suspects, suspects
from tests.filling.tables import hourly_counts, thinned

CLEAN = hourly_counts()
STEP = np.arange(len(CLEAN))
FAULTS = {
    "spike": (CLEAN.s0.mask(STEP == 108, 10 * CLEAN.s0), 108, 108),
    "dead": (CLEAN.s0.mask((STEP >= 100) & (STEP < 148), 0), 100, 147),
    "frozen": (CLEAN.s0.mask((STEP >= 108) & (STEP < 132), 170), 108, 131),
    "shift": (CLEAN.s0.mask(STEP >= 240, 0.4 * CLEAN.s0), 240, 335),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_listed_with_its_dates_and_can_be_dropped(kind):
    series, first, last = FAULTS[kind]
    table = CLEAN.assign(s0=series).sample(frac=1, random_state=0)
    found = suspects(table)
    assert found.iloc[:, :5].values.tolist() == [["s0", *CLEAN.index[[first, last]], kind, last - first + 1]]
    assert found.expected.item() == pytest.approx(CLEAN.s0[first : last + 1].mean(), rel=0.2)
    assert np.argwhere(drop_suspects(table, found).sort_index().isna()).tolist() == [
        [row, 0] for row in range(first, last + 1)
    ]


def test_a_drift_is_listed_up_to_the_end():
    found = suspects(thinned(CLEAN.assign(s0=CLEAN.s0 * np.interp(STEP, [120, 335], [1, 0.4])), 0.1))
    assert (
        found[["sensor", "kind"]].values.tolist() == [["s0", "drift"]] and found.end.item() > CLEAN.index[-5]
    )


def test_a_register_that_stops_is_dead():
    found = suspects(CLEAN.assign(s0=FAULTS["dead"][0].cumsum()))
    assert found[["sensor", "kind", "readings"]].values.tolist() == [["s0", "dead", 48]]


def test_a_registers_dropout_and_a_frozen_wind_vane_are_listed():
    wind = (40 * np.sin(STEP / 9) + CLEAN.s1 % 7) % 360
    table = CLEAN.assign(s0=CLEAN.s0.cumsum().mask(STEP == 200, 0), s1=wind.mask(abs(STEP - 100) < 30, 77))
    found = suspects(table.iloc[:, :7])[["sensor", "kind", "readings", "value"]]
    assert found.values.tolist() == [["s0", "spike", 1, 0], ["s1", "frozen", 59, 77]]


def test_a_festival_a_dry_spell_and_a_shared_closure_are_no_faults():
    festival, closure = CLEAN.copy(), CLEAN.copy()
    festival.iloc[140:142, :3] *= 12
    closure.iloc[100:150] = 0
    rain = CLEAN.assign(s0=np.where((STEP % 50 < 6) & (STEP < 120), CLEAN.s0 / 50, 0))
    for table in (CLEAN, festival, closure, rain, CLEAN[:0], CLEAN[:1], CLEAN * np.nan):
        assert suspects(table).empty and drop_suspects(table) is table


def test_an_error_code_in_every_sensor_is_listed():
    table = CLEAN.copy()
    table.iloc[100] = 65_535
    assert list(suspects(table).kind) == ["spike"] * 8


def test_runs_to_drop_must_name_the_tables_sensors():
    with pytest.raises(ValueError, match="s9"):
        drop_suspects(CLEAN, pd.DataFrame({"sensor": ["s9"], "start": "2024-01-02", "end": "2024-01-03"}))


def test_the_launcher_finds_more_planted_faults_than_a_hampel_filter(tmp_path):
    launcher.run(Study(suspects_config.get_config("smoke"), tmp_path))
    scores = launcher.summary(pd.read_csv(tmp_path / "results.csv"))
    assert scores.recall.idxmax() == scores.precision.idxmax() == "suspects"
