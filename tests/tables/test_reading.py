"""Text files and workbooks as people save them: read right, or refused with the cause."""

import datetime
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from metatsi_jax.tables.reading import Hints, limits, read, read_source

TIMES = pd.date_range("2024-03-12 00:00", periods=8, freq="6h", unit="us")
CITY = pd.DataFrame(
    {"Brücke Süd": [0, 1.5, 2, np.nan, 1234.5, 7, 3, 2], "Main St": [9.0, 8, 0, 4, 1500, 3, 5, 1]}, TIMES
)


@pytest.fixture
def save(tmp_path):
    def save(content, name="city.csv", encoding="utf-8"):
        data = content.encode(encoding) if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


def wide(**options):
    return CITY.to_csv(index_label="time", lineterminator="\n", **options)


def long():
    return CITY.rename_axis(index="time", columns="place").stack().rename("count").reset_index()


def hourly(*cells, header="time,a", separator=","):
    times = pd.date_range("2024-01-20", periods=len(cells), freq="h")
    return "\n".join([header, *(f"{t}{separator}{cell}" for t, cell in zip(times, cells, strict=True))])


def assert_city(frame):
    pd.testing.assert_frame_equal(frame, CITY, check_names=False, check_freq=False, check_exact=True)


def assert_refused(path, cause, **hints):
    with pytest.raises(ValueError, match=cause) as refusal:
        read(path, **hints)
    assert path.name in str(refusal.value)
    assert "\n" not in str(refusal.value)


def with_lines(change):
    header, *rows = wide().splitlines()
    return "\n".join(change(header, rows))


SAME_CITY = {
    "semicolons and decimal commas": wide(sep=";", decimal=","),
    "quoted decimal commas": wide(decimal=","),
    "tabs": wide(sep="\t"),
    "old Mac line ends": wide().replace("\n", "\r"),
    "thousands": wide().replace("1234.5", '"1,234.5"').replace("1500.0", '"1,500"'),
    "day first": wide(date_format="%d/%m/%Y %H:%M"),
    "month first with AM and PM": wide(date_format="%m/%d/%y %I:%M:%S %p"),
    "dotted": wide(date_format="%d.%m.%y %H.%M"),
    "month names": wide(date_format="%a %d %b %Y %H:%M"),
    "German month names": wide(date_format="%d. März %Y %H:%M Uhr"),
    "digits only": wide(date_format="%Y%m%d%H"),
    "date and hour": wide(date_format="%Y-%m-%d,%H").replace('"', "").replace("time", "Date,Hour"),
    "date and HHMM": wide(date_format="%Y%m%d,%H%M").replace('"', "").replace("time", "Date,Time"),
    "AM in its own column": wide(date_format="%F,%I:%M,%p").replace('"', "").replace("time", "d,t,half"),
    "parts": wide(date_format="%Y,%B,%d,%H").replace('"', "").replace("time", "Year,Month,Day,Hour"),
    "24:00": wide().replace("2024-03-13 00:00", "2024-03-12 24:00"),
    "newest first": with_lines(lambda header, rows: [header, *rows[::-1]]),
    "titles": with_lines(lambda header, rows: ["Counts", "From,2024-03-12", "", header, ",veh,veh", *rows]),
    "footer": with_lines(lambda header, rows: [header, *rows, ",,", "Total,1250,1530", "End"]),
    "pasted twice": with_lines(lambda header, rows: [header, *rows[:5], "", header, *rows[3:]]),
    "spaces and quotes": wide().replace(",", ", ").replace("Main St", '"Main St"'),
    "long preamble": "# A note, of many\n" * 100 + wide(),
    "row numbers": CITY.reset_index(names="time").to_csv(),
    "calendar columns": CITY.assign(Year=2024, Weekday=TIMES.day_of_week, Status="ok").to_csv(),
    "start and end": CITY.assign(end=TIMES + pd.Timedelta("6h")).to_csv(index_label="start"),
    "times across": CITY.T.to_csv(index_label="sensor"),
    "long": long().to_csv(index=False),
    "long with decoys": long().assign(capacity=[40, 50] * 8, exported="2025-01-01").to_csv(),
}


@pytest.mark.parametrize("form", SAME_CITY)
def test_the_same_city_in_many_forms(save, form):
    assert_city(read(save(SAME_CITY[form])))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(save, encoding):
    assert_city(read(save(wide(sep="\t"), "city.tsv.gz", encoding)))


def test_other_encodings_take_a_hint(save):
    assert list(read(save(hourly(1, 2, header="time,Łódź"), encoding="cp1250"), encoding="cp1250")) == [
        "Łódź"
    ]


def test_text_is_a_counted_gap_and_zero_is_a_reading(save):
    source = read_source(save(hourly("0,off,x", "off,off,x", "inf,off,x", "2,off,x", header="time,a,b,note")))
    np.testing.assert_array_equal(source.frame["a"], [0, np.nan, np.nan, 2])
    assert list(source.frame) == ["a", "b"]
    assert source.findings.text_cells == {"off": 5, "inf": 1}
    assert source.findings.lines() == [
        "Text cells read as gaps ('off', 'inf'): 6.",
        "Columns not read: 'note'.",
    ]


def test_a_shared_unit_is_dropped(save):
    assert list(read(save(hourly("1.5 kWh", "12 kWh", "3 kWh")))["a"]) == [1.5, 12, 3]


@pytest.mark.parametrize("name", ["Station", "counter", "NO", "mm", "Air quality", "b_lower"])
def test_sensors_with_misleading_names_are_kept(save, name):
    rows = [f"{hour % 3},{hour % 5}" for hour in range(24)]
    assert list(read(save(hourly(*rows, header=f"time,b,{name}")))) == ["b", name]


def test_repeated_names_take_their_group(save):
    text = ",North,,South,\n" + hourly("1,2,3,4", "5,6,7,8", "1,1,1,1", header="time,In,Out,In,Out")
    assert list(read(save(text))) == ["North / In", "North / Out", "South / In", "South / Out"]


AMBIGUOUS = [
    ("time,a\n01/02/2024,5\n02/02/2024,7\n03/02/2024,6", "date_order=", {"date_order": "dmy"}, [5, 7, 6]),
    (hourly("1.234", "987", header="time;a", separator=";"), "decimal=", {"decimal": ","}, [1234, 987]),
    (hourly(5, -1, 0), "missing=-1", {"missing": -1}, [5, np.nan, 0]),
    (hourly(1, -1, 0), "not_missing=-1", {"not_missing": [-1]}, [1, -1, 0]),
    (hourly(-3.5, -9999, 2), "missing=-9999", {"missing": ["-9999"]}, [-3.5, np.nan, 2]),
    (hourly(12, 999.9, 20), "missing=999.9", {"missing": [999.9]}, [12, np.nan, 20]),
    (hourly(1, "(2)"), "negative", {"missing": "(2)"}, [1, np.nan]),
    (hourly(1, 2) + "\n2024-01-20 01:00,4", "duplicates=", {"duplicates": "mean"}, [1, 3]),
    (hourly(1, 2) + "\n2024-01-20 01:00,4", "conflicting", {"duplicates": "sum"}, [1, 6]),
    (
        hourly("a,1,50", "a,2,60", "b,3,70", "b,4,5", header="time,site,n,speed"),
        "value=",
        {"value": "N"},
        [1, 2],
    ),
    ("t,u,a\n2024-01-01,2020-05-05,3\n2024-01-02,2021-01-01,1", "time=", {"time": "t"}, [3, 1]),
    (hourly("a,1", "b,2", "a,3", "b,4", header="time,ort,n"), "sensor=", {"sensor": "ort"}, [1, np.nan, 3]),
]


@pytest.mark.parametrize(("text", "cause", "hints", "readings"), AMBIGUOUS)
def test_ambiguity_is_refused_until_a_hint_settles_it(save, text, cause, hints, readings):
    assert_refused(save(text), cause)
    np.testing.assert_array_equal(read(save(text), **hints)["a"][: len(readings)], readings)


def test_temperatures_below_zero_are_not_codes(save):
    assert read(save(hourly(2, 0, -1, -1, -2, -3, -1)))["a"].min() == -3


BROKEN = {
    "empty": "",
    "no rows": "time,a\n",
    "no column holds dates": "a,b\n1,2\n3,4",
    "no column of readings": hourly("x", "x"),
    "line 5 has readings": wide().replace("2024-03-12 18", "2024-02-31 18"),
    "line 9 has readings": wide().replace("2024-03-13 18", "0224-03-13 18"),
    "line 3 has more cells": wide().replace("1.5", "1,5"),
    "line 3 opens a quotation": wide().replace("8.0", '"8.0'),
    "another header": with_lines(lambda head, rows: [head, *rows[:4], "time,Main St,Brücke Süd", *rows[4:]]),
    "mixes dates": wide().replace("2024-03-13", "13/03/2024"),
    "no UTC offset": wide().replace("06:00:00", "06:00:00Z"),
    "no sensor": long().to_csv(index=False).replace("Main St,8", ",8"),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_files_are_refused(save, cause):
    assert_refused(save(BROKEN[cause]), cause)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.h5", "a.pkl", "a.csv"])
def test_bytes_of_another_kind_are_refused(save, name):
    assert_refused(save(bytes(range(256)), name), "it |files are not read")


def test_absent_and_cut_files_are_refused(save, tmp_path):
    assert_refused(tmp_path / "absent.csv", "cannot be opened")
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(wide().encode())[:-20])
    assert_refused(tmp_path / "cut.csv.gz", "damaged")


def test_wrong_hints_are_refused(save):
    assert_refused(save(wide()), "the header has 'time', 'Brücke Süd'", value="flow")
    assert_refused(save(wide()), "timezone= takes", timezone="Mars")
    assert_refused(save(wide()), "none of the sensors", only="Elsewhere")
    with pytest.raises(ValueError, match="format= takes"):
        Hints(format="tall")


def test_sizes_past_the_limits_are_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    assert_refused(save(hourly(*(f"s{n % 10},{n}" for n in range(30)), header="time,sensor,v")), "only=")
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    assert_refused(save("\n" * 2000, "small.csv.gz"), "past the limit")


AUTUMN = pd.date_range("2021-10-31 00:00", periods=10, freq="30min", tz="Europe/Berlin", unit="us")


@pytest.mark.parametrize("order", [1, -1])
def test_both_runs_of_the_doubled_hour_are_kept(save, order):
    path = save(
        pd.DataFrame({"a": [0, 1, 2, 3, 4, 5, 4, 7, 8, 9]}, AUTUMN.tz_localize(None))[::order].to_csv()
    )
    assert list(read(path)["a"]) == [0, 1, 2, 3, 4, 4, 5, 7, 8, 9]
    assert list(read([path, path])["a"]) == [0, 1, 2, 3, 4, 4, 5, 7, 8, 9]
    local = read(path, timezone="Europe/Berlin")
    assert list(local.index) == list(AUTUMN)
    assert list(local["a"]) == [0, 1, 2, 3, 4, 5, 4, 7, 8, 9]


def test_offsets_stay_as_written_within_and_across_files(save):
    frame = pd.DataFrame({"a": np.arange(10.0)}, AUTUMN)
    halves = [save(frame[:6].to_csv(), "summer.csv"), save(frame[6:].to_csv(), "winter.csv")]
    for paths in (save(frame.to_csv()), halves):
        assert [str(time) for time in read(paths).index] == [str(time) for time in AUTUMN]


def test_unix_time_is_utc(save):
    path = save("timestamp,a\n1700000000000,1\n1700000060000,2")
    assert str(read(path, timezone="Asia/Tokyo").index[0]) == "2023-11-15 07:13:20+09:00"


def test_a_reading_at_a_skipped_time_is_refused(save):
    assert_refused(save("time,a\n2024-03-31 01:00,1\n2024-03-31 02:00,2"), "skip", timezone="Europe/Berlin")


def test_days_that_start_later(save):
    rows = [f"2024-01-{day},{hour}:00,{hour}" for day in (20, 21) for hour in (5, 23, 24, 1)]
    path = save("\n".join(["date,time,a", *rows]))
    assert "day_start=" in read_source(path).findings.notes[0]
    frame = read(path, day_start=5)
    assert list(frame["a"]) == [5, 23, 24, 1] * 2
    assert frame.index[2] == pd.Timestamp("2024-01-21 00:00")


def test_long_files_find_keys_of_several_columns_and_numeric_keys(save):
    rows = [f"{time},{site},{way},{n}" for n, time in enumerate(TIMES) for site in (7, 8) for way in "NS"]
    source = read_source(save("\n".join(["time,site_id,way,count", *rows])))
    assert source.frame.shape == (8, 4)
    assert (source.layout.kind, source.layout.value) == ("long", "count")
    rows = [f"{time},{code},{n + int(code)}" for n, time in enumerate(TIMES) for code in ("007", "8")]
    assert list(read(save("\n".join(["time,zs,count", *rows])))) == ["007", "8"]


def test_files_split_by_period_and_by_sensor(save):
    parts = [CITY.iloc[rows, [sensor]] for sensor in (0, 1) for rows in (slice(3, None), slice(5))]
    assert_city(read([save(part.to_csv(), f"{n}.csv") for n, part in enumerate(parts)]))
    assert_city(read([save(CITY[:4].to_csv(), "a.csv"), save(CITY.iloc[4:, ::-1].to_csv(), "b.csv")]))
    with pytest.raises(ValueError, match=r"a\.csv, .*b\.csv: .*conflicting"):
        read([save(CITY.to_csv(), "a.csv"), save(CITY.replace(3, 4).to_csv(), "b.csv")])


def day_rows(labels, sites=("East", "West")):
    rows = [f"{site},2024-01-{day}," + ",".join(map(str, range(24))) for site in sites for day in (20, 21)]
    return "\n".join(["site,date," + ",".join(labels), *rows])


def twelve(hour):
    return f"{(hour - 1) % 12 + 1}:00"


@pytest.mark.parametrize(
    "labels",
    [
        [f"{hour:02}:00" for hour in range(24)],
        [f"H{hour + 1:02}" for hour in range(24)],
        [f"{hour}-{hour + 1}" for hour in range(24)],
        [str(hour) for hour in range(24)],
        [f"{twelve(hour)}-{twelve(hour + 1)}{'PM' if 11 <= hour < 23 else 'AM'}" for hour in range(24)],
    ],
)
def test_one_row_a_day(save, labels):
    frame = read(save(day_rows(labels)))
    assert frame.shape == (48, 2)
    assert list(frame["West"]) == list(frame.index.hour)


def test_doubtful_day_rows_are_refused(save):
    assert_refused(save(day_rows(map(str, range(24)), sites=["East"])), "format='day_rows'")
    path = save(day_rows(f"{(hour + 5) % 24}:00" for hour in range(24)))
    assert_refused(path, "day_start=5")
    assert list(read(path, day_start=5)["East"]) == list(range(24)) * 2


def test_hours_that_are_not_one_day_are_refused(save):
    assert_refused(save(day_rows([f"H{hour}" for hour in range(2, 26)])), "do not make one day")


def test_day_rows_with_times_of_their_own_are_refused(save):
    text = day_rows(f"{hour}:00" for hour in range(24)).replace("-21,", "-21 23:00,")
    assert_refused(save(text), "both its rows and its header")


def test_numbered_sensors_are_not_hours(save):
    header = "time," + ",".join(f"H{house}" for house in range(24))
    assert read(save(hourly(*[",".join("1" * 24)] * 3, header=header))).shape == (3, 24)


def test_slots_flagged_invalid_are_gaps(save):
    header = "site;ANO;MES;DIA;" + ";".join(f"H{hour:02};V{hour:02}" for hour in range(1, 25))
    frame = read(save(f"{header}\nSol;2019;01;02;" + ";".join(["00060;V"] * 23 + ["00000;N"])))
    assert list(frame["Sol"].fillna(-1)) == [60] * 23 + [-1]


def test_workbooks(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this export"])
    sheet = workbook.create_sheet("Data")
    day = datetime.date(2024, 1, 20)
    sheet.append(["Date", "Time", 101, "b"])
    sheet.append([day, datetime.time(22), 1.234, "1,5"])
    sheet.append([None, datetime.time(23), 987, "#N/A"])
    sheet.append([None, datetime.timedelta(hours=24), 3, 4])
    workbook.save(tmp_path / "city.xlsx")
    frame = read(tmp_path / "city.xlsx")
    assert list(frame.index) == list(pd.date_range("2024-01-20 22:00", periods=3, freq="h"))
    np.testing.assert_array_equal(frame[["101", "b"]], [[1.234, 1.5], [987, np.nan], [3, 4]])

    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "city.xlsx")
    assert_refused(tmp_path / "city.xlsx", "sheet=")
    assert read(tmp_path / "city.xlsx", sheet="Data").equals(frame)


def test_parquet_wide_and_long(tmp_path):
    CITY.to_parquet(tmp_path / "wide.parquet")
    long().astype({"place": "category"}).to_parquet(tmp_path / "long.parquet")
    assert_city(read(tmp_path / "wide.parquet"))
    assert_city(read(tmp_path / "long.parquet"))
