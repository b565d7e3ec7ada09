import numpy as np
import pandas as pd
import pytest

from configs import benchmark as benchmark_config
from experiments.benchmarks.long_gaps import long_gaps
from experiments.benchmarks.long_tables import years
from experiments.benchmarks.published import aqi36, tsi_bench

HOURS = pd.date_range("2023-01-01", periods=365 * 24, freq="h")


@pytest.fixture
def config(tmp_path):
    config = benchmark_config.get_config("smoke")
    config.update(model="linear", published=str(tmp_path))
    return config


@pytest.mark.parametrize(
    ("scenario", "fewest", "most"),
    [
        ("hours", 3.6, 3.7),
        ("weeks", 73, 73),
        ("months", 30, 120),
        ("season", 120, 120),
        ("short_count", 351, 351),
        ("tail", 1, 30),
    ],
)
def test_long_gaps_hide_their_days_in_the_targets_alone(scenario, fewest, most):
    truth = pd.DataFrame(np.arange(len(HOURS))[:, None] + np.zeros(3), HOURS)
    days = long_gaps(np.random.default_rng(0), truth, [1], scenario).sum(0) / 24
    assert days[0] == days[2] == 0 and fewest <= days[1] <= most


def test_neighbours_carry_a_lost_season_and_trees_read_the_weather(config, tmp_path):
    rng = np.random.default_rng(0)
    warmth = np.repeat(rng.uniform(1, 3, 365), 24)
    level = warmth * (2 + np.sin(2 * np.pi * HOURS.hour.to_numpy() / 24))
    for folder, columns in {"data": np.outer(level, [1, 5, 20]), "weather": warmth[:, None]}.items():
        (tmp_path / folder).mkdir()
        pd.DataFrame(columns, HOURS).rename(columns=str).to_parquet(tmp_path / folder / "town.parquet")
        config.years[folder] = str(tmp_path / folder)
    config.years.scenarios, config.years.baselines.trees.trees = ("season", "alone"), 40
    season, alone = (row for _, row in years(config)[0].iterrows())
    assert season["factors"] < 1e-6 and season["trees"] < 0.1 * season["profile"]
    assert alone["trees"] < 0.2 * alone["factors"] == pytest.approx(0.2 * alone["profile"])
    assert season["model"] == pytest.approx(season["linear"], rel=1e-3) and season["ratio"] > 1


def test_aqi36_scores_the_test_months_hidden_cells(config, tmp_path):
    truth = pd.DataFrame({"001001": 10.0 + HOURS.month, "001002": 50.0}, HOURS).rename_axis("datetime")
    seen = truth.copy()
    for stamp, spike in {"2023-03-15": 4, "2023-06-15": 2, "2023-07-15": 100}.items():
        truth.loc[pd.Timestamp(stamp), "001001"] += spike
        seen.loc[pd.Timestamp(stamp), "001001"] = np.nan
    for name, frame in {"ground": truth, "missing": seen}.items():
        frame.to_csv(tmp_path / f"pm25_{name}.txt", date_format="%Y/%m/%d %H:%M:%S")
    assert aqi36(config)[0].loc[0, ["cells", "mae"]].tolist() == [2, pytest.approx(3)]


def test_tsi_bench_scores_the_test_months_in_the_training_months_deviations(config, tmp_path):
    hours = HOURS[HOURS.month <= 3]
    noise = (
        np.random.default_rng(0).normal(size=(len(hours), 2)) * np.array([10, 1000, 1])[hours.month - 1, None]
    )
    pd.DataFrame(noise, hours.rename("date"), ["HUFL", "OT"]).to_csv(tmp_path / "ETTh1.csv")
    clock = {name: getattr(hours, name) for name in ("year", "month", "day", "hour")}
    for site, values in zip(("Dongsi", "Wanliu"), noise.T, strict=True):
        rows = pd.DataFrame({"No": range(len(hours)), **clock, "PM2.5": values, "wd": "NNW", "station": site})
        rows.to_csv(tmp_path / f"PRSA_Data_{site}_20130301-20170228.csv", index=False)
    config.model = "average"
    for name in ("ETTh1", "BeijingAir"):
        config.tsi_bench[name].update(training_months=1, validation_months=1)
    np.testing.assert_allclose(tsi_bench(config)[0]["mae"], [np.sqrt(2 / np.pi) / 10] * 6, rtol=0.15)


def test_a_missing_download_is_named(config):
    with pytest.raises(ValueError, match=r"holds pm25_ground\.txt"):
        aqi36(config)
