"""Outputs are whole, never replace an input, and read back as they were written."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax.tables.reading import Layout, read, read_source
from metatsi_jax.tables.spreadsheet_text import protect, unprotect
from metatsi_jax.tables.writing import (
    TABLE_SUFFIXES,
    atomic_path,
    check_fits,
    check_output,
    rows,
    write_table,
)

AUTUMN = pd.date_range("2021-10-31", periods=5, freq="h", tz="Europe/Berlin", unit="us")
FRAME = pd.DataFrame(
    {
        "=SUM(A1)": [0.1 + 0.2, 1.234, np.nan, 0, 1e-30],
        'Süd, "alt"': [1e22, 2, 3, 4.5, 5],
        "007": np.nan,
        "'@quoted": [5.0, 4, 3, 2, 1],
    },
    AUTUMN.tz_localize(None).rename("when"),
)
quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize("kind", ["wide", "long"])
@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_outputs_read_back_the_same(tmp_path, monkeypatch, suffix, kind):
    monkeypatch.setattr(rows, "_CELLS_AT_ONCE", 40)
    layout = Layout(kind, "when", *(["where", "flow"] if kind == "long" else []))
    extras = {"imputed": FRAME.isna(), "lower": FRAME - 1, "upper": FRAME + 1}
    write_table(tmp_path / f"out{suffix}", FRAME, layout, extras)
    source = read_source(tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(source.frame, FRAME, check_exact=True)
    assert source.layout == layout
    assert source.readings.equals(source.frame)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_offsets_survive(tmp_path, suffix):
    write_table(tmp_path / f"out{suffix}", FRAME.set_axis(AUTUMN))
    assert list(map(str, read(tmp_path / f"out{suffix}").index)) == list(map(str, AUTUMN))


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=30))
def test_any_float_round_trips_bit_for_bit(tmp_path_factory, numbers):
    frame = pd.DataFrame({"a": numbers}, pd.date_range("2024-01-01", periods=len(numbers), freq="h"))
    for name in ("out.csv", "out.xlsx"):
        path = tmp_path_factory.mktemp("floats") / name
        write_table(path, frame)
        assert read(path, not_missing=numbers)["a"].to_numpy().tobytes() == np.array(numbers).tobytes()


@quick
@given(
    st.text("=+-@'\",; xé日", min_size=1, max_size=8).map(str.strip).filter(bool),
    st.sampled_from(["wide", "long"]),
)
def test_any_name_round_trips(tmp_path_factory, name, kind):
    frame = FRAME.iloc[:, :2].set_axis([name, "other"], axis=1)
    path = tmp_path_factory.mktemp("names") / "out.csv"
    write_table(path, frame, Layout(kind))
    assert list(read(path)) == [name, "other"]


def test_single_precision_parquet_stays_the_same_numbers(tmp_path):
    single = FRAME.astype(np.float32)
    single.to_parquet(tmp_path / "in.parquet")
    source = read_source(tmp_path / "in.parquet")
    write_table(tmp_path / "out.parquet", source.frame, source.layout)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), single, check_exact=True)


def test_formulas_stay_text(tmp_path):
    write_table(tmp_path / "out.xlsx", FRAME)
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B1"]
    assert (cell.value, cell.data_type) == ("=SUM(A1)", "s")
    write_table(tmp_path / "out.csv", FRAME, Layout("long"))
    assert pd.read_csv(tmp_path / "out.csv")["sensor"][0] == "'=SUM(A1)"


@pytest.mark.parametrize(
    ("text", "guarded"),
    [
        ("\n=1", "'\n'=1"),
        ("\uff1dA1", "'\uff1dA1"),
        ("\uff20SUM(A1)", "'\uff20SUM(A1)"),
        ("a;=A1,+A2\t-A3", "a;'=A1,'+A2\t'-A3"),
        ("-1+A1", "'-1+A1"),
        ("-1.5", "-1.5"),
        ("(47.6,-122.3)", "(47.6,-122.3)"),
    ],
)
def test_whatever_could_start_a_formula_is_guarded(text, guarded):
    assert protect(text) == guarded


@given(st.text("=-'\";, 1a\n", max_size=8))
@settings(max_examples=300)
def test_a_guard_can_be_undone(text):
    assert unprotect(protect(text)) == text


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_an_input_is_never_the_output(tmp_path, monkeypatch):
    source = tmp_path / "in.csv"
    source.write_text("readings")
    with contextlib.suppress(OSError):  # Windows asks for a privilege.
        (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    for output in [*tmp_path.iterdir(), "~/in.csv"]:
        for spelling in (source, "~/in.csv", tmp_path):
            with pytest.raises(ValueError, match="replace an input"):
                check_output(output, [spelling])


@pytest.mark.skipif(sys.platform == "win32", reason="a limit on the size of files stands in for a full disk")
def test_a_full_disk_is_one_error_that_names_the_file(tmp_path):
    program = """
import resource, numpy, openpyxl, pandas
from metatsi_jax.tables.writing import write_table
frame = pandas.DataFrame(numpy.random.default_rng(0).random((999, 9)), pandas.date_range("2024", periods=999))
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
for name, rows in (("a.csv", 999), ("a.parquet", 999), ("a.xlsx", 999), ("b.xlsx", 2)):
    try:
        write_table(name, frame[:rows])
    except OSError as error:
        print(error)
"""
    result = subprocess.run([sys.executable, "-Bc", program], cwd=tmp_path, capture_output=True, text=True)
    names = [
        line.removesuffix(": it could not be written: File too large.") for line in result.stdout.splitlines()
    ]
    assert (names, result.stderr) == (["a.csv", "a.parquet", "a.xlsx", "b.xlsx"], "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "cause"), [("absent/out.csv", "does not exist"), ("out.doc", "must end in"), ("a.csv", "folder")]
)
def test_hopeless_outputs_are_refused(tmp_path, name, cause):
    (tmp_path / "a.csv").mkdir()
    with pytest.raises(ValueError, match=cause):
        check_output(tmp_path / name)


def test_a_table_too_large_for_a_sheet_is_refused():
    with pytest.raises(ValueError, match="do not fit a sheet"):
        check_fits(
            "out.xlsx", pd.DataFrame(0.0, pd.date_range("2000", periods=10_000), range(200)), Layout("long")
        )


def test_clashing_column_names_are_refused(tmp_path):
    with pytest.raises(ValueError, match="'007'"):
        write_table(tmp_path / "out.csv", FRAME, Layout(time="007"))
    assert not list(tmp_path.iterdir())
