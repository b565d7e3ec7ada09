"""An output has its input's own columns, and added rows look like the others."""

import datetime
import decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax.tables.reading import read, read_source
from metatsi_jax.tables.writing import write_table

TIMES = pd.date_range("2023-12-30 20:00", periods=60, freq="h", unit="us")
ABSENT = TIMES[26:34]  # across New Year
FILL = 7.5


def rewritten(paths, output, times=TIMES, extras=False, **hints):
    """Writes the files back with `FILL` in every gap."""
    source = read_source(paths, **hints)
    frame = source.frame.reindex(times)
    layers = {"imputed": frame.isna()} if extras else {}
    assert write_table(output, frame.fillna(FILL), source.layout, layers) == []
    return output


def as_text(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def long_rows():
    rows = pd.MultiIndex.from_product([["007", "012"], ["N", "S"], TIMES], names=["site", "lane", "at"])
    rows = rows.to_frame(index=False)
    return rows.assign(
        street=rows["site"].map({"007": "High St, north", "012": "Mill Rd"}),
        longitude="-1.50",
        date=rows["at"].dt.strftime("%d/%m/%Y"),
        hour=rows["at"].dt.hour,
        weekday=rows["at"].dt.day_name(),
        flow=np.arange(len(rows)) * 7 % 31 + 0.25,
        speed=np.arange(len(rows)) * 5 % 17 + 0.5,
    )


@pytest.mark.parametrize("order", [["site", "lane", "at"], ["at", "site", "lane"]])
def test_a_long_file_comes_back_whole_in_its_own_order(tmp_path, order):
    rows = long_rows().sort_values(order, ignore_index=True)
    is_absent = rows.pop("at").isin(ABSENT) | (rows.index == 9)
    rows[~is_absent].to_csv(tmp_path / "in.csv", index=False)
    rows.loc[is_absent, ["flow", "speed"]] = FILL
    output = rewritten(tmp_path / "in.csv", tmp_path / "out.csv", value=["flow", "speed"])
    assert output.read_text() == rows.to_csv(index=False, lineterminator="\n")
    assert list(read(output, value=["flow", "speed"]))[:2] == ["007 / N / flow", "007 / N / speed"]


def test_marks_come_last_and_an_unread_quantity_stays_as_it_was(tmp_path):
    rows = long_rows().drop(columns="at").drop(9)
    rows.to_csv(tmp_path / "in.csv", index=False)
    output = as_text(rewritten(tmp_path / "in.csv", tmp_path / "out.csv", extras=True, value="flow"))
    assert list(output) == [*rows, "imputed"]
    assert output.loc[9, ["flow", "speed", "imputed"]].tolist() == ["7.5", "", "true"]
    assert output["speed"].drop(9).astype(float).equals(rows["speed"])
    both = rewritten(tmp_path / "in.csv", tmp_path / "out.csv", extras=True, value=["flow", "speed"])
    assert list(as_text(both))[-2:] == ["flow_imputed", "speed_imputed"]


def test_a_cell_left_empty_adds_no_row(tmp_path):
    long_rows().drop(columns="at")[30:].to_csv(tmp_path / "in.csv", index=False)
    source = read_source(tmp_path / "in.csv", value="flow")
    write_table(tmp_path / "out.csv", source.frame, source.layout)
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "in.csv").read_bytes().replace(b"\r", b"")


def hour_ending(time):
    before = time - pd.Timedelta("1h")
    return f"{before.year};{before.month};{before.day};{before.hour + 1}"


SPELLINGS = {
    "time": lambda t: f"{t:%Y-%m-%dT%H:%M:%S}",
    "Zeit": lambda t: f"{t:%d.%m.%y %H:%M} Uhr",
    "when": lambda t: f"{t.month}/{t.day}/{t.year} {(t.hour - 1) % 12 + 1}:00 {t:%p}",
    "Date;Time": lambda t: f"{t:%a %d %b %Y};{t:%H.%M.%S}",
    "MESS_DATUM": lambda t: f"{t:%Y%m%d%H}",
    "Year;Month;Day;Hour": hour_ending,
    "Year;DoY;HHMM": lambda t: f"{t.year};{t.day_of_year};{100 * t.hour}",
    "period": lambda t: f"{t:%d.%m.%Y %H:%M} - {t + pd.Timedelta('1h'):%d.%m.%Y %H:%M}",
    "DATE;START TIME;END TIME": lambda t: f"{t:%Y-%m-%d;%H:00;%H:59}",
    "TIMESTAMP_START;TIMESTAMP_END": lambda t: f"{t:%Y%m%d%H%M};{t + pd.Timedelta('1h'):%Y%m%d%H%M}",
}


@pytest.mark.parametrize("header", SPELLINGS)
def test_added_rows_spell_their_times_as_the_file_does(tmp_path, header):
    lines = {t: f"{SPELLINGS[header](t)};{'7,5' if t in ABSENT else f'{t.hour % 5},25'};kWh" for t in TIMES}
    kept = [line for time, line in lines.items() if time not in ABSENT]
    (tmp_path / "in.csv").write_text("\n".join([f"{header};use;unit", *kept]))
    output = rewritten(tmp_path / "in.csv", tmp_path / "out.csv")
    assert output.read_text().splitlines() == [f"{header};use;unit", *lines.values()]


@pytest.mark.parametrize("spell", [lambda t: t.isoformat(), lambda t: int(t.timestamp())])
def test_added_rows_keep_offsets_and_unix_time(tmp_path, spell):
    times = pd.date_range("2021-10-30 20:00", periods=12, freq="h", tz="Europe/Berlin")
    lines = [f"{spell(time)},{FILL}" for time in times]
    (tmp_path / "in.csv").write_text("\n".join(["time,a", *lines[:4], *lines[9:]]))
    output = rewritten(tmp_path / "in.csv", tmp_path / "out.csv", times, timezone="Europe/Berlin")
    assert output.read_text().splitlines()[1:] == lines


@settings(max_examples=10)
@given(st.sampled_from(["1min", "20min", "90min", "1D"]), st.sampled_from(list(SPELLINGS)[:7]))
def test_other_times_read_back_right_or_become_iso(tmp_path_factory, step, header):
    folder, times = tmp_path_factory.mktemp("grid"), pd.date_range("2023-12-31", periods=70, freq=step)
    lines = [f"{SPELLINGS[header](time)};{time.hour % 5}" for time in TIMES]
    (folder / "in.csv").write_text("\n".join([f"{header};a", *lines]))
    source = read_source(folder / "in.csv")
    write_table(folder / "out.csv", source.frame.reindex(times).fillna(1), source.layout)
    assert list(read(folder / "out.csv").index) == list(times)


def test_day_rows_stay_day_rows(tmp_path):
    header = "site,date," + ",".join(f"H{hour:02},V{hour:02}" for hour in range(1, 25)) + ",owner"
    lines = [
        f"{site},2024-01-{day},"
        + ",".join(f"{FILL if day == 21 else hour},V" for hour in range(24))
        + ",City"
        for site in ("007", "008")
        for day in (20, 21, 22)
    ]
    (tmp_path / "in.csv").write_text("\n".join([header, *(line for line in lines if "-21," not in line)]))
    times = pd.date_range("2024-01-20", periods=72, freq="h")
    assert rewritten(tmp_path / "in.csv", tmp_path / "out.csv", times).read_text().split() == [header, *lines]
    marked = read_source(rewritten(tmp_path / "in.csv", tmp_path / "out.xlsx", times, extras=True))
    assert marked.readings.count().sum() == 96 and marked.frame.count().sum() == 144


def test_parquet_keeps_its_types(tmp_path):
    rows = pd.DataFrame({"site": 101, "day": TIMES.date, "hour": TIMES.hour.astype("int8")})
    rows = rows.assign(price=decimal.Decimal("1.10"), tags=[["a"]] * 60, flow=np.float32(TIMES.hour % 7))
    rows[~TIMES.isin(ABSENT)].to_parquet(tmp_path / "in.parquet", index=False)
    output = rewritten(tmp_path / "in.parquet", tmp_path / "out.parquet", value="flow")
    assert pq.read_schema(output).types == pq.read_schema(tmp_path / "in.parquet").types
    same = ["site", "day", "hour", "price"]
    pd.testing.assert_frame_equal(pd.read_parquet(output)[same], rows[same])
    assert (
        as_text(rewritten(tmp_path / "in.parquet", tmp_path / "o.csv", value="flow"))["day"][30]
        == "2024-01-01"
    )


def test_a_workbook_gets_dates_and_numbers_but_keeps_leading_zeros(tmp_path):
    long_rows().drop(columns=["date", "hour"]).to_csv(tmp_path / "in.csv", index=False)
    rewritten(tmp_path / "in.csv", tmp_path / "out.xlsx", value="flow")
    output = rewritten(tmp_path / "out.xlsx", tmp_path / "again.xlsx", value="flow")
    row = [cell.value for cell in openpyxl.load_workbook(output).active[2]]
    assert row == [
        "007",
        "N",
        datetime.datetime(2023, 12, 30, 20),
        "High St, north",
        -1.5,
        "Saturday",
        0.25,
        0.5,
    ]


@pytest.mark.parametrize("source", [".csv", ".parquet"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_whole_numbers_beyond_a_float_come_back_unchanged(tmp_path, source, suffix):
    large = pd.array([2**60 + n * n * 1001 + 1 for n in range(60)], "Int64")
    table = pd.DataFrame({"bytes": large, "id": large[::-1], "a": TIMES.hour % 5}, TIMES.rename("time"))
    table.iloc[3, :2] = None
    getattr(table, f"to_{source[1:]}")(tmp_path / f"in{source}")
    output = rewritten(tmp_path / f"in{source}", tmp_path / f"out{suffix}")
    readers = {".csv": as_text, ".xlsx": lambda path: pd.read_excel(path, dtype=str)}
    written = readers.get(suffix, lambda path: pd.read_parquet(path, dtype_backend="pyarrow"))(output)
    for name in ("bytes", "id"):
        assert list(map(int, np.delete(written[name].to_numpy(object), 3))) == list(table[name].dropna())


def test_files_with_a_counter_each_keep_their_columns(tmp_path):
    for number, name in enumerate(["north", "south"], 1):
        table = pd.DataFrame({"count": TIMES.hour % 5 + number, "status": "ok"}, TIMES.rename("time"))
        table.drop(ABSENT[:number]).to_csv(tmp_path / f"{name}.csv")
    output = as_text(rewritten([tmp_path / "north.csv", tmp_path / "south.csv"], tmp_path / "out.csv"))
    assert list(output) == ["time", "north", "north / status", "south", "south / status"]
    assert output.iloc[0].tolist() == ["2023-12-30 20:00:00", "1", "ok", "2", "ok"] and len(output) == 60


def test_carried_text_never_runs_as_a_formula_and_is_not_guarded_twice(tmp_path):
    pd.DataFrame({"a": TIMES.hour % 5, "note": "=1+1", "mark": "-"}, TIMES).to_csv(tmp_path / "in.csv")
    for name in ("in.csv", "out.csv"):
        source = read_source(tmp_path / name)
        write_table(tmp_path / "out.csv", source.frame, source.layout)
        assert as_text(tmp_path / "out.csv").iloc[0, 2:].tolist() == ["'=1+1", "-"]
