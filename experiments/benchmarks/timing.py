"""The time of each interface on simulated counts with outages, and the command's peak memory."""

import functools
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from ml_collections import ConfigDict

import metatsi_jax
from metatsi_jax.models.baselines.trmf import trmf
from metatsi_jax.report import write_report
from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.simulation import simulate_city
from metatsi_jax.tables.writing import write_table

_YEAR_DAYS = 365  # a table of this span also loses weeks and months
_IMPORTS = "import jax, flax.linen, orbax.checkpoint, pandas"
# A small process starts the command, since a child's peak memory is never less than its parent's.
_PEAK = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); " + (
    "print('nan')"
    if sys.platform == "win32"
    else "from resource import *; print(getrusage(RUSAGE_CHILDREN).ru_maxrss)"
)


def speed(config: ConfigDict) -> tuple[pd.DataFrame, list[str]]:
    """Wall seconds for each task and table: the best of `runs`, after one run that compiles."""
    with tempfile.TemporaryDirectory() as folder:
        columns = {
            _name(*shape): {
                name: min(timeit.repeat(task, number=1, repeat=config.runs + 1)[1:])
                for name, task in _tasks(_table(*shape), Path(folder)).items()
            }
            for shape in config.tables
        }
    results = pd.DataFrame(columns).reset_index(names="task")
    return results, [results.to_markdown(index=False, floatfmt=".2f")]


def scale(config: ConfigDict) -> tuple[pd.DataFrame, list[str]]:
    """One run of the command, from Parquet to Parquet, on the `largest` table. Windows gives no peak."""
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "table.parquet"), _table(*config.largest))
        start = time.perf_counter()
        peak = float(_run(sys.executable, "-c", _PEAK, *_command(Path(folder))))
        seconds = time.perf_counter() - start
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    results = pd.DataFrame(
        [{"table": _name(*config.largest), "seconds": seconds, "peak_gigabytes": gigabytes}]
    )
    return results, [results.to_markdown(index=False, floatfmt=".2f")]


def _table(sensors: int, days: int, slots: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    city = simulate_city(rng, sensors, days, slots)
    hidden = gaps.scenario(rng, city.values.shape, "outage", slots)
    if days >= _YEAR_DAYS:
        hidden |= gaps.outages(rng, hidden.shape, 0.1, (14 * slots, 90 * slots))
    return city.to_frame().mask(hidden.T)


def _name(sensors: int, days: int, slots: int) -> str:
    return f"{sensors:,} x {days * slots:,}"


def _tasks(frame: pd.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    """Each file is written before it is read."""
    csv, parquet, city = folder / "table.csv", folder / "table.parquet", City.from_frame("table", frame)
    shown = functools.cache(lambda: (metatsi_jax.estimate(frame), metatsi_jax.evaluate(frame)))
    return {
        "impute": lambda: metatsi_jax.impute(frame),
        "estimate": lambda: metatsi_jax.estimate(frame),
        "impute, with covariates": lambda: metatsi_jax.impute(
            frame.iloc[:, 2:], covariates=frame.iloc[:, :2]
        ),
        "impute, metatsi_1d": lambda: metatsi_jax.impute(frame, model="metatsi_1d"),
        "evaluate": lambda: metatsi_jax.evaluate(frame),
        "totals by month": lambda: metatsi_jax.totals(frame, "month"),
        "p98 by month": lambda: metatsi_jax.aggregate(frame, "p98", "month"),
        "five draws": lambda: metatsi_jax.draws(frame, 5),
        "suspects": lambda: metatsi_jax.suspects(frame),
        "write the report": lambda: write_report(folder / "report.html", *shown()),
        "write CSV": lambda: write_table(csv, frame),
        "read CSV": lambda: metatsi_jax.read(csv),
        "write Parquet": lambda: write_table(parquet, frame),
        "read Parquet": lambda: metatsi_jax.read(parquet),
        "metatsi impute, Parquet to Parquet": lambda: _run(*_command(folder)),
        "for scale: one TRMF fit": lambda: trmf(city.values, city.weekday),
        "for scale: importing the libraries": lambda: _run(sys.executable, "-c", _IMPORTS),
    }


def _command(folder: Path) -> list[str | Path]:
    program = Path(sys.executable).with_name("metatsi")
    return [program, "impute", folder / "table.parquet", f"--output={folder}/filled.parquet"]


def _run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
