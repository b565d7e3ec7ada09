"""The protocols of AQI-36 and TSI-Bench, on the files as they are published."""

from pathlib import Path

import numpy as np
import pandas as pd
from ml_collections import ConfigDict

import metatsi_jax
from experiments.harness.cases import generator

_CLOCK_COLUMNS = ["year", "month", "day", "hour"]
_NOT_READINGS = ["No", "wd", "station"]  # a row number, the wind's compass point and the site's name


def aqi36(config: ConfigDict) -> tuple[pd.DataFrame, list[str]]:
    """The readings that pm25_missing.txt lacks are hidden all year, and scored in the test months."""
    truth, seen = (
        _read_wide(_find(config.published, f"pm25_{name}.txt")[0]) for name in ("ground", "missing")
    )
    scored = (seen.isna() & truth.notna()).to_numpy() & truth.index.month.isin(config.aqi36.test_months)[
        :, None
    ]
    error = _filled_errors(truth, seen, config).to_numpy()[scored].mean()
    results = pd.DataFrame(
        [{"set": "AQI-36", "cells": scored.sum(), "mae": error, "published": config.aqi36.best}]
    )
    return results, [results.to_markdown(index=False, floatfmt=".2f")]


def tsi_bench(config: ConfigDict) -> tuple[pd.DataFrame, list[str]]:
    """Readings of the test months are hidden at random, and scored in the training months' deviations."""
    tables = {
        "ETTh1": _read_wide(_find(config.published, "ETTh1.csv")[0]),
        "BeijingAir": _beijing_air(config.published),
    }
    rows = []
    for name, table in tables.items():
        protocol, month = config.tsi_bench[name], pd.factorize(table.index.to_period("M"))[0]
        scale = table[month < protocol.training_months].std(ddof=0)
        truth = table[month >= protocol.training_months + protocol.validation_months]
        truth = truth.iloc[: len(truth) // protocol.window * protocol.window]
        for share, best in zip(config.tsi_bench.missing, protocol.best, strict=True):
            seen = truth.mask(generator(0, name, share).random(truth.shape) < share)
            scored = (seen.isna() & truth.notna()).to_numpy()
            error = (_filled_errors(truth, seen, config) / scale).to_numpy()[scored].mean()
            rows.append({"set": name, "missing": f"{share:.0%}", "mae": error, "best published": best})
    results = pd.DataFrame(rows)
    caveat = "The model sees all the test months at once; the published methods see 24 or 48 hours."
    return results, [results.to_markdown(index=False, floatfmt=".3f"), caveat]


def _filled_errors(truth: pd.DataFrame, seen: pd.DataFrame, config: ConfigDict) -> pd.DataFrame:
    return (metatsi_jax.impute(seen, model=config.model, at=seen.index) - truth).abs()


def _find(folder: str, pattern: str) -> list[Path]:
    paths = sorted(Path(folder).expanduser().rglob(pattern)) if folder else []
    if not paths:
        raise ValueError(
            f"--config.published must name a folder that holds {pattern}; see docs/benchmarks.md"
        )
    return paths


def _read_wide(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, index_col=0, parse_dates=True).astype(float)


def _beijing_air(folder: str) -> pd.DataFrame:
    """Eleven quantities at each site, side by side."""
    sites = []
    for path in _find(folder, "PRSA_Data_*.csv"):
        site = pd.read_csv(path)
        readings = site.drop(columns=_CLOCK_COLUMNS + _NOT_READINGS).add_prefix(f"{site['station'].iloc[0]}_")
        sites.append(readings.set_index(pd.to_datetime(site[_CLOCK_COLUMNS])))
    return pd.concat(sites, axis=1).astype(np.float64)
