"""Measures the front door: its accuracy on a folder of cities, and its speed through each interface."""

import functools
import subprocess
import sys
import timeit
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from ml_collections import ConfigDict
from scipy.stats import gmean

import metatsi_jax
from experiments.harness.runner import Study, launch
from metatsi_jax.filling.front_door import LeftEmptyWarning
from metatsi_jax.models.baselines.lcr import lcr
from metatsi_jax.models.baselines.simple import daily_profile, linear_interpolation
from metatsi_jax.models.baselines.trmf import trmf
from metatsi_jax.report import write_report
from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City, load_corpus
from metatsi_jax.tables.simulation import KINDS, simulate_city
from metatsi_jax.tables.writing import write_table


def accuracy(config: ConfigDict) -> pd.DataFrame:
    """A row for each city and gap pattern. `ratio` is the model's error over the best classical method's."""
    rng = np.random.default_rng(0)
    cities = (
        load_corpus(config.data) if config.data else [simulate_city(rng, 32, 28, 24, kind) for kind in KINDS]
    )
    return pd.DataFrame(
        _score(city.head(config.most_sensors, config.most_steps), scenario, config.model)
        for city in cities
        for scenario in config.scenarios
    )


def _score(city: City, scenario: str, model: str) -> dict[str, object]:
    rng = np.random.default_rng(zlib.crc32(f"{city.name} {scenario}".encode()))
    seen = np.where(gaps.scenario(rng, city.values.shape, scenario, city.slots), np.nan, city.values)
    scored = np.isnan(seen) & ~np.isnan(city.values) & ~np.isnan(seen).all(1, keepdims=True)
    with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):
        result = metatsi_jax.estimate(city.with_values(seen).to_frame(), model=model)
    value, lower, upper = (layer.to_numpy().T[scored] for layer in (result.value, result.lower, result.upper))
    truth = city.values[scored]
    classical = {
        "linear": linear_interpolation(seen),
        "profile": daily_profile(seen, city.weekday, residual_share=0.5),
        "lcr_2d": lcr(seen, across_sensors=True),
        "trmf": trmf(seen, city.weekday),
    }
    errors = {name: np.abs(fill[scored] - truth).mean() for name, fill in classical.items()}
    error = np.abs(value - truth).mean()
    return {
        "city": city.name,
        "scenario": scenario,
        "error": error,
        **errors,
        "ratio": error / min(errors.values()),
        "total_bias": value.sum() / truth.sum() - 1,
        "coverage": np.mean((lower <= truth) & (truth <= upper)),
    }


def speed(config: ConfigDict, folder: Path) -> pd.DataFrame:
    """Wall seconds for each task and table: the best of `runs`, after one run that compiles."""
    columns = {}
    for sensors, days, slots in config.tables:
        rng = np.random.default_rng(0)
        city = simulate_city(rng, sensors, days, slots)
        frame = city.to_frame().mask(gaps.scenario(rng, city.values.shape, "outage", slots).T)
        columns[f"{sensors} x {len(frame):,}"] = {
            name: min(timeit.repeat(task, number=1, repeat=config.runs + 1)[1:])
            for name, task in _tasks(frame, folder).items()
        }
    return pd.DataFrame(columns).rename_axis("task")


def _tasks(frame: pd.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    """Each file is written before it is read."""
    csv, parquet = folder / "table.csv", folder / "table.parquet"
    command: list[str | Path] = [
        Path(sys.executable).with_name("metatsi"),
        "impute",
        parquet,
        f"--output={folder}/filled.parquet",
    ]
    shown = functools.cache(lambda: (metatsi_jax.estimate(frame), metatsi_jax.evaluate(frame)))
    return {
        "impute": lambda: metatsi_jax.impute(frame),
        "estimate": lambda: metatsi_jax.estimate(frame),
        "impute, metatsi_1d": lambda: metatsi_jax.impute(frame, model="metatsi_1d"),
        "evaluate": lambda: metatsi_jax.evaluate(frame),
        "write the report": lambda: write_report(folder / "report.html", *shown()),
        "write CSV": lambda: write_table(csv, frame),
        "read CSV": lambda: metatsi_jax.read(csv),
        "write Parquet": lambda: write_table(parquet, frame),
        "read Parquet": lambda: metatsi_jax.read(parquet),
        "metatsi impute, Parquet to Parquet": lambda: subprocess.run(
            command, check=True, capture_output=True
        ),
    }


def run(study: Study) -> None:
    config, tables = study.config, []
    if "accuracy" in config.parts:
        results = study.results(accuracy(config).to_dict("records"))
        summary = {"ratio": gmean, "total_bias": "mean", "coverage": "mean"}
        for group in (results["scenario"], results["city"], pd.Series("all", results.index)):
            tables.append(results.groupby(group, sort=False).agg(summary).to_markdown(floatfmt=".3f"))
    if "speed" in config.parts:
        seconds = speed(config, study.store)
        seconds.to_csv(study.workdir / "speed.csv")
        tables.append(seconds.to_markdown(floatfmt=".2f"))
    study.publish(*tables)


if __name__ == "__main__":
    launch(run)
