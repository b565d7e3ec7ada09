from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from metatsi_jax import estimate, impute, read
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
