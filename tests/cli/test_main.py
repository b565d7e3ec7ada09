import os
import subprocess
import sys
from pathlib import Path

import pytest

from metatsi_jax.cli import compile_cache
from metatsi_jax.cli.main import run
from metatsi_jax.cli.options import COMMANDS
from metatsi_jax.tables.writing import formats

MAIN = "import sys; from metatsi_jax.cli.main import main; assert main() == 0"


def in_new_process(code, *words, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    result = subprocess.run(
        [sys.executable, "-c", code, *words], env=inherited | environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_a_screen_and_imports_nothing_slow(metatsi, command):
    lines = metatsi(f"{command} --help").splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80 and "Examples:" in lines
    in_new_process(f"{MAIN}; assert not {{'jax', 'pandas'}} & set(sys.modules)", *command.split(), "--help")


def test_full_help_lists_the_flags_for_reading(metatsi):
    assert "--date_order" in metatsi("impute --helpfull")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fill counts.csv", "not a command"),
        ("impute --output=o.csv", "usage"),
        ("impute counts.csv", "--output="),
        ("impute counts.csv --outptu=o.csv", "outptu"),
        ("impute absent.csv --output=o.csv", "absent.csv"),
        ("impute counts.csv --output=./counts.csv", "replace an input"),
        ("impute absent.csv --output=nowhere/o.csv", "does not exist"),
        ("impute counts.csv --output=o.csv --totals=o.csv", "same path"),
        ("impute counts.csv --output=o.csv --report=r.pdf", ".html"),
        ("impute counts.csv --output=o.csv --max_gap=6", "--max_gap is"),
        ("impute counts.csv --output=o.csv --bounds=5", "--bounds is"),
        ("impute counts.csv --output=o.csv --level=90", "--level lies"),
        ("impute counts.csv --output=o.csv --level=high", "--level"),
        ("impute counts.csv --output=o.csv --grid=15", "--grid is"),
        ("impute counts.csv --output=o.csv --holidays=Narnia", "Narnia"),
        ("impute counts.csv --output=o.csv --model=best", "'best'"),
        ("impute counts.csv --output=o.csv --date_order=day", "--date_order= takes"),
        ("impute counts.csv --totals=o.csv --statistic=median", "means"),
        ("impute counts.csv --totals=o.csv --period=decade", "--period is"),
        ("impute counts.csv --aggregate=biggest", "p98"),
        ("impute counts.csv --output=o.csv --kinds=sensor_1=wind", "direction"),
        ("impute counts.csv --output=o.csv --kinds=nobody=rate", "nobody"),
        ("impute counts.csv --output=o.csv --covariates=absent.csv", "absent.csv"),
        ("impute absent.csv --covariates=counts.csv --suspects=counts.csv", "replace an input"),
        ("evaluate counts.csv --rounds=0", "--rounds is"),
        ("train counts.csv", "--workdir"),
        ("train counts.csv --workdir=mine --steps=0", "--steps"),
        ("train counts.csv --workdir=counts.csv", "counts.csv"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(frame, capsys, line, cause):
    assert run(line.split()) > 0
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert [path.name for path in Path().iterdir()] == ["counts.csv"]


def test_a_refusal_to_read_names_the_flag_that_settles_it(frame, capsys):
    frame.fillna(-1).to_csv("counts.csv")
    assert run(["impute", "counts.csv", "--output=o.csv"]) == 1
    assert " --missing=-1 " in capsys.readouterr().err


def test_an_interrupted_write_keeps_the_old_output(frame, capsys, monkeypatch):
    def write_half(path, *_):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(formats, "write_text", write_half)
    Path("old.csv").write_text("old")
    assert run(["impute", "counts.csv", "--output=old.csv"]) == 130
    assert capsys.readouterr().err == "metatsi: interrupted\n"
    assert Path("old.csv").read_text() == "old" and len(list(Path().iterdir())) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the user's cache on Linux only")
def test_a_second_run_on_a_similar_table_compiles_nothing(frame, tmp_path):
    frame.iloc[:-30, :-1].to_csv("similar.csv")
    compiled, environment = (
        [],
        {"XDG_CACHE_HOME": str(tmp_path / "cache"), "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
    )
    for name in ("counts.csv", "similar.csv"):
        code = f"{MAIN}; assert 'matplotlib' not in sys.modules"
        in_new_process(code, "impute", name, "--output=o.csv", **environment)
        compiled.append(sorted((tmp_path / "cache" / "metatsi_jax").iterdir()))
    assert compiled[0] and compiled[0] == compiled[1]


def test_a_cache_that_cannot_be_made_is_done_without(frame):
    code = f"{MAIN}; import jax; assert jax.jit(abs)(-1) == 1"
    in_new_process(code, "--help", JAX_COMPILATION_CACHE_DIR="counts.csv/cache")


def test_a_truncated_cache_entry_is_replaced(tmp_path):
    code, cache = f"{MAIN}; import jax; assert jax.jit(abs)(-1) == 1", tmp_path / "cache"
    in_new_process(code, "--help", JAX_COMPILATION_CACHE_DIR=str(cache))
    (entry,) = cache.glob("jit_abs-*-cache")
    entry.write_bytes(entry.read_bytes()[:50])
    in_new_process(code, "--help", JAX_COMPILATION_CACHE_DIR=str(cache))
    assert entry.stat().st_size > 50


def test_a_full_cache_loses_its_oldest_entries(tmp_path):
    for age, name in enumerate(["c-cache", "a-cache", "b-cache", "notes.txt"]):
        (tmp_path / name).write_bytes(b"1234")
        os.utime(tmp_path / name, (100 - age, 100 - age))
    compile_cache.trim(tmp_path, 9)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-cache", "c-cache", "notes.txt"]


def test_the_output_is_written_although_nobody_reads_the_summary(frame):
    reader, writer = os.pipe()
    os.close(reader)
    words = ["impute", "counts.csv", "--output=o.csv", "--model=linear"]
    result = subprocess.run([sys.executable, "-c", MAIN, *words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"") and Path("o.csv").exists()
