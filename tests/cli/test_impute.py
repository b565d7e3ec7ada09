from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from metatsi_jax import aggregate, estimate, impute, read
from metatsi_jax.filling import fill
from metatsi_jax.tables.reading import read_source


@pytest.mark.parametrize("output", ["filled.csv", "filled.parquet", "filled.xlsx"])
def test_it_writes_the_librarys_fill_and_says_what_it_did(frame, metatsi, output):
    printed = metatsi(f"impute counts.csv --output={output}")
    np.testing.assert_array_equal(read(output), impute(frame))
    assert list(read(output).columns) == list(frame.columns)
    for fact in ("8 sensors", "every 1 h", "Filled 54 of 2,688", "1 d 6 h, in 'sensor_2'"):
        assert fact in printed


def test_a_long_file_stays_long_and_its_absent_rows_are_gaps(frame, metatsi):
    frame.melt(var_name="site", value_name="count", ignore_index=False).dropna().to_csv("long.csv")
    printed = metatsi("impute long.csv --output=filled.csv --imputed --interval --level=0.8")
    written, expected = pd.read_csv("filled.csv"), estimate(frame, 0.8)
    assert list(written) == ["time", "site", "count", "imputed", "lower", "upper"]
    for column, layer in zip(written.columns[2:], ("value", "imputed", "lower", "upper"), strict=True):
        np.testing.assert_allclose(written[column], getattr(expected, layer).to_numpy().ravel("F"))
    assert "Absent rows, added as gaps: 3." in printed


def test_several_files_and_hints_make_one_table(frame, metatsi):
    frame[:150].fillna(-1).to_csv("early.csv")
    frame[150:].fillna(-200).to_csv("late.csv")
    metatsi("impute early.csv late.csv --missing=-1 --missing -200,-9999 --output filled.csv")
    np.testing.assert_array_equal(read("filled.csv"), impute(frame))


def test_the_models_flags_reach_it(frame, metatsi):
    printed = metatsi(
        "impute counts.csv --output=o.csv --max_gap=6h --bounds=,5 --holidays=2024-01-09 --statistic=median"
    )
    expected = impute(frame, max_gap="6h", bounds=(None, 5), holidays=["2024-01-09"], statistic="median")
    np.testing.assert_array_equal(read("o.csv"), expected)
    assert "too long, left empty: 30." in printed


def test_stuck_and_empty_sensors_are_named_and_a_flag_fills_the_stuck(frame, metatsi):
    frame.iloc[150:260, 4], frame["silent"] = 7.0, np.nan
    frame.to_parquet("faulty.parquet")
    printed = metatsi("impute faulty.parquet --output=kept.csv")
    assert "kept as read: 'sensor_4'" in printed and "left empty: 'silent'" in printed
    assert (read("kept.csv").iloc[150:260, 4] == 7).all()
    assert "Stuck readings, made gaps" in metatsi("impute faulty.parquet --output=freed.csv --drop_stuck")
    assert (read("freed.csv").iloc[150:260, 4] != 7).all()


def test_a_grid_says_which_readings_it_leaves_out(frame, metatsi):
    printed = metatsi("impute counts.csv --output=filled.csv --grid=2h")
    np.testing.assert_array_equal(read("filled.csv"), impute(frame)[::2])
    assert f"not written: {frame[1::2].count().sum():,}." in printed


def test_totals_and_a_report(frame, metatsi):
    metatsi("impute counts.csv --totals=daily.csv --report=report.html")
    daily = pd.read_csv("daily.csv")
    assert list(daily) == ["day", "sensor", "total", "lower", "upper", "filled_share", "span_share"]
    np.testing.assert_allclose(daily["total"], impute(frame).resample("D").sum().to_numpy().ravel())
    assert "Back-test" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("is_long", [False, True])
def test_fills_that_are_fed_back_stay_fills_until_a_late_reading_comes(frame, metatsi, is_long):
    def save(table, name):
        (table.rename_axis(columns="site").stack().dropna().rename("n") if is_long else table).to_csv(name)

    late = frame.iloc[[110], [2]].fillna(1234.0)
    save(frame[:-24], "old.csv")
    save(pd.concat([late, frame[-24:].mask(np.eye(24, 8, -3, dtype=bool))]), "new.csv")
    metatsi("impute old.csv --output=first.csv --imputed --interval --model=linear")
    metatsi("impute first.csv new.csv --output=second.csv --model=profile")
    metatsi("impute old.csv new.csv --output=fresh.csv --imputed --model=profile")
    first, second, fresh = (read_source(f"{name}.csv") for name in ("first", "second", "fresh"))

    assert second.readings.equals(fresh.readings) and second.readings.iloc[110, 2] == 1234
    assert second.frame[-24:].equals(fresh.frame[-24:])
    for name, layer in first.fills.items():
        layer.iloc[110, 2] = np.nan
        assert layer.count().sum() == 53 and second.fills[name][:-24].equals(layer)
    assert metatsi("evaluate first.csv --model=linear").endswith(
        metatsi("evaluate old.csv --model=linear").partition("Hid")[2]
    )


def test_statistics_go_to_a_file_or_the_terminal(frame, metatsi):
    metatsi("impute counts.csv --aggregate=p98,total --period=week --totals=weekly.parquet --model=profile")
    weekly, expected = pd.read_parquet("weekly.parquet"), aggregate(frame, "total", "week", model="profile")
    assert list(weekly)[:6] == ["week", "sensor", "p98", "p98_lower", "p98_upper", "total"]
    np.testing.assert_allclose(weekly["total"], expected.value.to_numpy().ravel())
    printed = metatsi("impute counts.csv --aggregate=max --period=year --model=profile")
    assert f"{frame['sensor_0'].max():,.2f}" in printed


def test_totals_add_up_the_fills_that_were_published(frame, metatsi):
    metatsi("impute counts.csv --output=first.csv --imputed --model=linear")
    metatsi("impute first.csv --totals=daily.csv --model=profile")
    daily = pd.read_csv("daily.csv")
    np.testing.assert_allclose(daily["total"], read("first.csv").resample("D").sum().to_numpy().ravel())
    assert daily["filled_share"].sum() == pytest.approx(54 / 24)


def test_suspects_are_counted_and_listed_and_change_only_if_dropped(frame, metatsi):
    frame.iloc[60, 1] = 612_345
    frame.to_csv("counts.csv")
    printed = metatsi("impute counts.csv --output=kept.csv --suspects=suspects.xlsx")
    found = pd.read_excel("suspects.xlsx")
    assert ("sensor_1", frame.index[60], "spike") in zip(
        found["sensor"], found["start"], found["kind"], strict=True
    )
    assert f"Suspect readings: {len(found)} run" in printed and read("kept.csv").iloc[60, 1] == 612_345
    metatsi("impute counts.csv --output=dropped.csv --drop_suspects")
    assert read_source("dropped.csv").fills["imputed"].iloc[60, 1] < frame["sensor_1"].nlargest(2).iloc[1]


def test_kinds_extend_and_covariates_reach_the_fill(frame, metatsi, monkeypatch):
    frame[["sensor_0"]].resample("D").mean().to_csv("weather.csv")
    given = []
    monkeypatch.setattr("metatsi_jax.cli.impute.fill", lambda *a, **k: given.append(k) or fill(*a, **k))
    flags = "--kinds=sensor_3=category,rate --extend --covariates=weather.csv --model=linear"
    metatsi(f"impute counts.csv --output=o.csv {flags}")
    assert given[0]["kinds"] == dict.fromkeys(frame, "rate") | {"sensor_3": "category"}
    assert given[0]["extend"] and given[0]["covariates"].equals(read("weather.csv"))


def test_utd19s_flow_totals_to_the_vehicles_that_passed(frame, metatsi):
    header = "day,interval,detid,flow,occ,error,city,speed"
    rows = [f"2015-11-0{2 + n // 480},{n % 480 * 180},007,200,0.1,,zurich," for n in range(960)]
    Path("utd19.csv").write_text("\n".join([header, *rows[:500], *rows[501:]]))
    metatsi("impute utd19.csv --totals=daily.csv --output=o.csv --model=linear")
    np.testing.assert_allclose(pd.read_csv("daily.csv")["total"], 200 * 24)
    assert Path("o.csv").read_text().split() == [header, *rows]


@pytest.mark.parametrize(
    ("zone", "start"), [("America/Sao_Paulo", "2018-11-01"), ("America/Havana", "2021-11-04")]
)
def test_a_daily_grid_crosses_a_clock_change_at_midnight(frame, metatsi, zone, start):
    frame.set_axis(pd.date_range(start, periods=len(frame), freq="h", tz=zone))[:150].to_csv("counts.csv")
    metatsi(f"impute counts.csv --output=o.csv --grid=1D --timezone={zone} --model=linear")
    days = read("o.csv").dropna().index.tz_localize(None)
    assert list(days.normalize()) == list(pd.date_range(start, periods=7)) and days.hour.max() <= 1
