"""UTD19, PeMS, LargeST and SCATS files in their own layouts, and the corpus built from them."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest

from experiments import build_corpus
from metatsi_jax.tables.reading import read

TIMES = pd.date_range("2019-01-02", periods=6, freq="5min")


@pytest.fixture
def utd19(tmp_path):
    rows = [
        "day,interval,detid,flow,occ,error,city,speed",
        *("2015-11-01,0,01,200,0.02,0,zurich,", "2015-11-01,180,01,999,0.03,1,zurich,"),
        *("2015-11-01,360,01,NA,0.04,NA,zurich,", "2015-11-03,0,01,40,0.05,,zurich,"),
        *("2015-11-03,0,01,40,0.05,,zurich,", "2015-11-03,180,01,60,0.06,,zurich,"),
        "2017-05-05,300,01,7,0.01,,bern,",
    ]
    (tmp_path / "utd19_u.csv").write_text("\n".join(rows))
    return tmp_path / "utd19_u.csv"


@pytest.fixture
def pems(tmp_path):
    rows = [
        f"{time:%m/%d/%Y %H:%M:%S},{station},12,5,N,ML,.4,30,{100 * (n != 1)},{10 * n},.02,68" + ",,,,,0" * 8
        for n, time in enumerate(TIMES)
        for station in (1201, 1202)
    ]
    path = tmp_path / "d12_text_station_5min_2019_01_02.txt.gz"
    path.write_bytes(gzip.compress("\n".join(rows).encode()))
    (tmp_path / "d12_text_meta_2019_01_01.txt").write_text("ID\tCounty\tType\n1201\t59\tML\n1202\t59\tOR\n")
    return path


@pytest.fixture
def largest(tmp_path):
    """The arrays and attributes that `DataFrame.to_hdf` writes."""
    with h5py.File(tmp_path / "ca_his_raw_2019.h5", "w") as file:
        file["t/axis0"] = file["t/block0_items"] = np.array([b"1201", b"1202"])
        file["t/axis1"] = TIMES.as_unit("ns").asi8
        file["t/axis1"].attrs["kind"] = np.bytes_("datetime64")
        file["t/block0_values"] = np.arange(12.0).reshape(6, 2)
    (tmp_path / "ca_meta.csv").write_text("ID,County\n1201,Riverside\n1202,Orange\n")
    return tmp_path / "ca_his_raw_2019.h5"


def test_utd19_gives_one_city_without_its_errors(utd19):
    frame = read(utd19, city="Zurich")
    np.testing.assert_array_equal(frame["01"], [200, np.nan, np.nan, 40, 60])
    assert frame.index[1] == pd.Timestamp("2015-11-01 00:03")
    assert read(utd19, city="bern", value="occ").to_numpy().item() == 0.01


@pytest.mark.parametrize("city", [None, "paris"])
def test_utd19_names_its_cities(utd19, city):
    with pytest.raises(ValueError, match="'bern', 'zurich'"):
        read(utd19, city=city)


def test_pems_own_fills_are_gaps(pems):
    frame = read(pems)
    assert list(frame.index) == list(TIMES)
    np.testing.assert_array_equal(frame["1202"], [0, np.nan, 20, 30, 40, 50])
    assert read(pems, value="avg speed", only=1201).max().to_dict() == {"1201": 68}


def test_largest_gives_the_sensors_asked_for(largest):
    frame = read(largest, only=["1202"])
    assert list(frame.index) == list(TIMES)
    assert frame.to_dict("list") == {"1202": [1, 3, 5, 7, 9, 11]}


def test_pickled_columns_are_refused(largest):
    with h5py.File(largest, "r+") as file:
        del file["t/block0_values"]
        file.create_dataset("t/block0_values", (1,), h5py.vlen_dtype(np.uint8))
    with pytest.raises(ValueError, match="pickled"):
        read(largest)


def test_scats_negative_counts_are_gaps(tmp_path):
    header = [
        "NB_SCATS_SITE",
        "QT_INTERVAL_COUNT",
        "NB_DETECTOR",
        *(f"V{n:02}" for n in range(96)),
        "QT_VOLUME",
    ]
    rows = [
        [site, f"2024-01-{day} 00:00:00", detector, -1022, *range(1, 96), 4560]
        for site in (100, 101)
        for detector in (1, 2, 3)
        for day in (20, 21)
    ]
    pd.DataFrame(rows, columns=header).to_csv(tmp_path / "VSDATA.csv", index=False)
    frame = read(tmp_path / "VSDATA.csv")
    assert frame.shape == (192, 6)
    assert frame.loc["2024-01-21 00:00"].isna().all()
    assert frame.at[pd.Timestamp("2024-01-21 08:15"), "101 / 2"] == 33


def test_corpus_has_the_fullest_days_on_a_regular_grid(utd19, largest, tmp_path, monkeypatch):
    monkeypatch.setitem(build_corpus.TABLE_I, "zurich", build_corpus.City(5, 480, 3, "zurich"))
    downloads = build_corpus.Downloads(str(utd19), str(largest), str(tmp_path / "ca_meta.csv"))
    assert build_corpus.build(["zurich", "orange", "london"], downloads, tmp_path / "corpus") == ["london"]
    assert list(pd.read_parquet(tmp_path / "corpus/zurich.parquet")["01"]) == [40, 60]
    orange = pd.read_parquet(tmp_path / "corpus/orange.parquet")
    assert orange.to_dict("list") == {"1202": [3, 9]}
    assert list(orange.index) == list(TIMES[::3])


def test_corpus_takes_mainline_stations_from_pems(pems, tmp_path):
    downloads = build_corpus.Downloads(pems=str(tmp_path))
    assert build_corpus.build(["orange", "zurich"], downloads, tmp_path / "corpus") == []
    assert pd.read_parquet(tmp_path / "corpus/orange.parquet").to_dict("list") == {"1201": [10, 40]}
