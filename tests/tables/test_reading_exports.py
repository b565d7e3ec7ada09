"""Exports of agencies, meters and loggers: their times, what in them is a sensor, and how they are packed."""

import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from metatsi_jax.tables.reading import read, read_source

TIMES = pd.date_range("2022-06-29", periods=96, freq="h", unit="us", name="time")
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.poisson(60, (96, 2)).astype(float), TIMES, ["a", "b"])


@pytest.fixture
def save(tmp_path):
    def save(content, name="city.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else content.to_csv(), "utf-8")
        return tmp_path / name

    return save


def assert_same(frame, table=TABLE):
    pd.testing.assert_frame_equal(frame, table, check_names=False, check_freq=False)


def timed(header, spell, times):
    return "\n".join([f"{header};a", *(f"{spell(time)};{n * n % 7}" for n, time in enumerate(times))])


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("time", lambda t: f"{t:%y.%m.%d %H:%M}"),
        ("time", lambda t: f"{t:%y-%b-%d %H:%M}"),
        ("time", lambda t: f"{t:%Y%m%d%H%M}"),
        ("time", lambda t: f"{t:%y%m%d%H%M}"),
        ("time", lambda t: f"{t:%Y年%m月%d日 %H:%M}"),
        ("date;time", lambda t: f"{t:%d%m%Y;%H%M}".lstrip("0")),
        ("date;time", lambda t: f"{t:%Y%j};{t.hour + t.minute / 100:g}"),
        ("date;time", lambda t: f"{t:%F};{(t.hour + t.minute / 60) / 24}"),
        ("Year;DoY;Hour", lambda t: f"{t:%Y;%j};{t.hour + t.minute / 60:.2f}"),
        ("Year;Day;HrMin", lambda t: f"{t:%Y;%j};{100 * t.hour + t.minute}"),
        ("Year;DoY", lambda t: f"{t.year};{t.day_of_year + (t.hour + t.minute / 60) / 24:.4f}"),
        ("#YY;MM;DD;hh;mm", lambda t: f"{t:%y;%m;%d;%H;%M}"),
    ],
)
@pytest.mark.parametrize("step", ["20min", "30min"])
def test_times_across_a_months_end(save, header, spell, step):
    times = pd.date_range("2022-06-30", "2022-07-02", freq=step, inclusive="left")
    frame = read(save(timed(header, spell, times)))
    assert list(frame.index) == list(times) and list(frame) == ["a"]


def test_named_columns_may_be_a_year_and_its_day(save):
    times = pd.date_range("2022-01-01", periods=48, freq="h")
    path = save(timed("y;doy;h", lambda t: f"{t:%Y;%j;%H}", times))
    assert list(read(path, time=["y", "doy", "h"]).index) == list(times)


def test_a_month_stands_for_its_first_day(save):
    times = pd.date_range("2022-05", periods=14, freq="MS")
    assert list(read(save(timed("month", lambda t: f"{t:%Y-%m}", times))).index) == list(times)


def test_units_under_the_names_are_not_the_header(save):
    text = timed("#YY;MM;DD;hh", lambda t: f"{t:%Y;%m;%d;%H}", TIMES).replace("\n", "\n#yr;mo;dy;hr;m/s\n", 1)
    assert list(read(save(text))) == ["a"]


def test_months_of_days_with_the_year_first_are_not_scattered(save):
    times = pd.date_range("2022-05-10", periods=200)
    assert list(read(save(timed("date", lambda t: f"{t:%y.%m.%d}", times))).index) == list(times)


@pytest.mark.parametrize(("other", "month"), [("30. rujna", 10), ("31. października", 11)])
def test_one_language_must_read_every_month(save, other, month):
    assert read(save(f"time;a\n{other} 2021;1\n1. listopada 2021;2")).index[1].month == month


def test_spreadsheet_times_stay_on_the_hour(tmp_path):
    book, day = openpyxl.Workbook(), 43_279.0
    book.epoch = CALENDAR_MAC_1904
    book.active.append(["date", "time", "a", "b"])
    for time, row in TABLE.iterrows():
        book.active.append([time.date(), (time.hour + 1) / 24, *row])
        book.active.cell(book.active.max_row, 2).number_format = "h:mm"
    drifting = book.create_sheet("drifting")
    drifting.append(["time", "a", "b"])
    for number, row in enumerate(TABLE.to_numpy()):
        drifting.append([day + number * (1 / 24 - 1e-9), *row])
        drifting.cell(number + 2, 1).number_format = "yyyy-mm-dd hh:mm"
    book.save(tmp_path / "city.xlsx")
    assert_same(read(tmp_path / "city.xlsx", sheet="Sheet"), TABLE.shift(freq="h"))
    assert_same(read(tmp_path / "city.xlsx", sheet="drifting"))


def test_unsorted_rows_draw_no_advice(save):
    assert read_source(save(TABLE.sample(frac=1, random_state=0))).findings.lines() == []


SPRING = pd.Series(1.0, pd.date_range("2023-03-25", periods=288, freq="15min", name="time"), name="a")


def test_a_blank_row_for_the_hour_that_summer_time_skips_is_no_gap(save):
    skipped, lost = SPRING.loc["2023-03-26 02"].index, SPRING.loc["2023-03-27 02"].index
    frame = read(save(SPRING.mask(SPRING.index.isin(skipped.append(lost)))))
    assert frame.index.equals(SPRING.index.difference(skipped))


def test_blank_rows_stay_gaps_where_chance_or_the_zone_explains_them(save):
    assert len(read(save(SPRING.mask(SPRING.index.hour % 3 == 2)))) == 288
    assert len(read(save(SPRING.mask(SPRING.index.day == 26)))) == 288
    path = save(SPRING.mask(SPRING.index.floor("h") == "2023-03-26 02:00"))
    assert len(read(path, timezone="Asia/Tokyo")) == 288


@pytest.mark.parametrize(
    "column",
    [
        {"RECORD": np.arange(96) + 5 * (np.arange(96) > 50)},
        {"Lfd": np.arange(96) + 700},
        {"until": (TIMES + pd.Timedelta("1h")).strftime("%Y%m%d%H%M")},
        {"received": TIMES.asi8 // 1000 + RANDOM.integers(0, 9000, 96)},
        {"End Time": 100 * TIMES.hour + 59},
        {"Serial No": np.where(np.arange(96) < 50, 4711, 4712)},
        {"Logger": 20_345_117},
        {"QN_9": 3},
        {"a_QC": np.arange(96) % 3},
        {"# Lane Points": 2, "% Observed": 100},
        {"cost": [f"${0.01 * value:.2f}" for value in TABLE["a"]]},
        {"wind": RANDOM.choice(["N", "E", "S", "W"], 96)},
    ],
    ids=lambda column: next(iter(column)),
)
def test_columns_that_describe_a_row_are_no_sensors(save, column):
    source = read_source(save(TABLE.assign(**column)))
    assert_same(source.frame)
    assert source.findings.ignored_columns == list(column)


@pytest.mark.parametrize("column", [{"rain": 0.0}, {"full car park": 150.0}, {"QC": TABLE["a"] + 1}])
def test_quiet_sensors_are_still_sensors(save, column):
    assert_same(read(save(TABLE.assign(**column))), TABLE.assign(**column))


def test_the_index_that_pandas_saves_is_no_sensor(save, tmp_path):
    days = pd.concat(day.reset_index() for _, day in TABLE.groupby(TIMES.date))
    days.to_parquet(tmp_path / "city.parquet")
    assert_same(read(tmp_path / "city.parquet"))
    assert_same(read(save(days)))


def test_a_remark_that_repeats_a_row_names_no_sensor(save):
    rows = pd.concat([TABLE, TABLE[::5]]).sort_index()
    assert_same(read(save(rows.assign(sky=np.resize(["fog", "rain", "haze"], len(rows))))))


def test_a_monitor_is_named_by_what_stays_true(save):
    rows = TABLE.rename_axis(columns="country").stack().rename("value").reset_index("country")
    is_late = (rows.index >= TIMES[48]) & (rows["country"] == "a")
    moved = rows.assign(where=np.where(is_late, "Lyon", rows["country"].map({"a": "Paris", "b": "Rome"})))
    assert list(read(save(moved))) == ["Paris", "Rome", "Lyon"]
    assert list(read(save(moved.rename(columns={"country": "site_id", "where": "site_name"})))) == ["a", "b"]


def test_eea_files_name_their_point_and_mark_invalid_values(tmp_path):
    is_valid = np.arange(96) % 9 > 0
    for name, values in TABLE.items():
        rows = {"Samplingpoint": name, "Pollutant": 8, "Start": TIMES, "End": TIMES + pd.Timedelta("1h")}
        rows |= {"Value": np.where(is_valid, values, -9900), "Validity": np.where(is_valid, 1, -1)}
        rows |= {"ResultTime": TIMES + pd.to_timedelta(RANDOM.integers(0, 9999, 96), "s")}
        pd.DataFrame(rows | {"DataCapture": RANDOM.random(96)}).to_parquet(tmp_path / f"{name}.parquet")
    assert_same(read(tmp_path).dropna(), TABLE[is_valid])


def test_rows_that_pems_did_not_observe_are_gaps(save):
    observed = np.where(np.arange(96) % 9 > 0, 100, 0)
    assert_same(read(save(TABLE.assign(**{"% Observed": observed}))).dropna(), TABLE[observed > 0])


def test_files_with_one_header_are_named_after_what_tells_them_apart(save):
    halves = {2021: slice(48), 2022: slice(48, None)}
    paths = [
        save(TABLE[name][rows].rename("n"), f"{name}_{year}.csv")
        for name in "ab"
        for year, rows in halves.items()
    ]
    assert_same(read(paths))
    assert_same(
        read([save(TABLE[name].rename("n"), f"{name}/counts.csv") for name in "ab"]).set_axis(
            ["a", "b"], axis=1
        )
    )


def test_files_of_different_stations_are_not_spliced(save):
    paths = [
        save(TABLE[:48].assign(STATIONS_ID=77), "1.csv"),
        save(TABLE[48:].assign(STATIONS_ID=78), "2.csv"),
    ]
    assert list(read(paths)) == ["77 / a", "77 / b", "78 / a", "78 / b"]


def test_a_file_of_one_site_names_its_sensors_as_the_others_do(save):
    lanes = TABLE.rename_axis(columns="lane").stack().rename("n").reset_index("lane")
    history, today = pd.concat([lanes[:96].assign(site=site) for site in "xy"]), lanes[96:].assign(site="y")
    frame = read([save(history, "history.csv"), save(today, "today.csv")])
    assert_same(frame[["a / y", "b / y"]].set_axis(["a", "b"], axis=1))
    apart = read([save(lanes[:96].assign(site="x"), "history.csv"), save(today, "today.csv")])
    assert list(apart) == ["a / x", "b / x", "a / y", "b / y"]


def test_a_long_file_may_hold_a_single_time(save):
    assert read(save("date,site,n\n2024-01-20,a,1\n2024-01-20,b,2")).to_dict("list") == {"a": [1], "b": [2]}


def test_a_folder_a_zip_and_partitions(save, tmp_path):
    for name, content in {
        "1.csv": TABLE[:40],
        "2.csv": TABLE[40:],
        "README.txt": "Counts",
        "map.pdf": "",
    }.items():
        save(content, f"counts/{name}")
    source = read_source(tmp_path / "counts")
    assert_same(source.frame)
    assert "'map.pdf'" in source.findings.notes[0]

    with zipfile.ZipFile(tmp_path / "counts.zip", "w") as archive:
        archive.writestr("export/counts.csv", TABLE.to_csv())
        archive.writestr("__MACOSX/export/._counts.csv", "x")
    assert_same(read(tmp_path / "counts.zip"))

    coded = TABLE.set_axis(["007", "008"], axis=1)
    coded.rename_axis(columns="zs").stack().rename("n").reset_index().to_parquet(
        tmp_path / "parts", partition_cols=["zs"]
    )
    assert_same(read(tmp_path / "parts"), coded)


@pytest.mark.parametrize("blank", ["NaN", ""])
@pytest.mark.parametrize("names", [["a", "b"], ["Main Street", "Old Bridge"]])
def test_columns_aligned_with_spaces(save, blank, names):
    table = TABLE.set_axis(names, axis=1).mask(np.eye(96, 2, -5, dtype=bool))
    assert_same(read(save(table.reset_index().to_string(index=False, na_rep=blank, col_space=14))), table)


def test_a_loggers_toa5_file(save):
    title = '"TOA5","mast","CR300","1","OS1","CPU:x","2","Ten"\n'
    title += '"TIMESTAMP","a","b"\n"TS","m/s","C"\n"","Avg","Avg"\n'
    assert_same(read(save(title + TABLE.to_csv(header=False), "mast.dat")))


def test_nem12_keeps_actual_readings_alone(save):
    day = ",".join(str(step / 1000) for step in range(48))
    lines = [
        "100,NEM12,202306010900,A,B",
        "200,QX00000001,E1,E1,E1,N1,M1,kWh,30,",
        f"300,20230513,{day},A,,,,",
    ]
    lines += [
        f"300,20230514,{day},V,,,,",
        "400,1,40,A,,",
        "400,41,48,S14,,",
        f"300,20230515,{day},E52,,,,",
        "900",
    ]
    frame = read(save("\n".join(lines)))["QX00000001 / E1"]
    assert len(frame) == 144 and frame.last_valid_index() == pd.Timestamp("2023-05-14 19:30")
    assert list(frame.dropna()) == [step / 1000 for step in [*range(48), *range(40)]]


def test_hdf5_names_its_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ValueError, match=r"\[formats\]"):
        read(save("", "city.h5"))


DAYS = TABLE["a"].to_numpy(int).reshape(4, 24)
LONG = TABLE.rename_axis(columns="site").stack().rename("n").reset_index("site")


def day_rows(start, header=""):
    return header + "\n".join(
        f"{day:%F},{start}" + ",".join(map(str, row)) for day, row in zip(TIMES[::24], DAYS, strict=True)
    )


def with_code(*codes):
    return pd.concat([TABLE["a"], pd.Series(codes, TIMES.shift(96)[: len(codes)], name="a")])


# Each refusal spells its hint exactly as it is then given.
REFUSALS = [
    ("date_order='ymd'", lambda: "date,a\n220510,1\n220511,2", ["2022-05-10", "2022-05-11"]),
    (
        "language='hr'",
        lambda: "time;a\n1. listopada 2021;1\n2. listopada 2021;2",
        ["2021-10-01", "2021-10-02"],
    ),
    ("format='day_rows'", lambda: day_rows(""), None),
    ("format='wide'", lambda: TABLE.assign(turn=["x", "y"] * 48), None),
    ("missing='-999,-998'", lambda: with_code(-999, -998, -999), None),
    ("value='n'", lambda: LONG.assign(speed=LONG["n"] / 7), None),
    ("time='time'", lambda: TABLE.assign(other=TIMES[::-1]), None),
    ("duplicates='first'", lambda: pd.concat([TABLE, TABLE[:3] + 1]), None),
]


@pytest.mark.parametrize(("hint", "content", "dates"), REFUSALS, ids=[hint for hint, *_ in REFUSALS])
def test_a_refusals_hint_leads_to_the_right_table(save, hint, content, dates):
    name, given = hint.replace("'", "").split("=")
    with pytest.raises(ValueError, match=f"{name}="):
        read(path := save(content()))
    frame = read(path, **{name: given}).dropna()
    assert list(frame.index) == list(pd.to_datetime(dates) if dates else TIMES)
    assert name in ("date_order", "language") or list(frame.iloc[:, 0]) == list(TABLE["a"])


def test_day_rows_without_a_header_name_their_other_numbers(save):
    with pytest.raises(ValueError, match="sensor='column 2'"):
        read(path := save(day_rows("7,")), format="day_rows")
    assert list(read(path, format="day_rows", sensor="column 2")["7"]) == list(TABLE["a"])


@pytest.mark.parametrize(("first", "second"), [(-999, -998), (9999, 9997), (-555, -556)])
def test_a_second_code_does_not_pass_for_a_reading(save, first, second):
    with pytest.raises(ValueError, match=f"missing={first},{second} "):
        read(save(with_code(first, second)), missing=first)
