"""The error of `estimate` in hours and in monthly totals, on hourly tables of a year or more."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from ml_collections import ConfigDict
from scipy.stats import gmean

import metatsi_jax
from experiments.benchmarks.long_gaps import choose_targets, long_gaps
from experiments.benchmarks.short_tables import summaries
from experiments.harness.cases import generator
from experiments.harness.methods import fill
from metatsi_jax.models import registry
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.simulation import simulate_city

_LEAST_RECORDED = 0.4  # a sensor with a smaller share of its hours is left out
_SUMMARY = {
    "ratio": ("ratio", gmean),
    "worst_ratio": ("ratio", "max"),
    "ratio_to_trees": ("ratio_to_trees", gmean),
    "ratio_to_factors": ("ratio_to_factors", gmean),
    "monthly_totals_ratio": ("monthly_ratio", gmean),
    "coverage": ("coverage", "mean"),
}


class _Table(NamedTuple):
    name: str
    truth: pd.DataFrame  # hourly, in whole days
    weather: pd.DataFrame | None


def years(config: ConfigDict) -> tuple[pd.DataFrame, list[str]]:
    """One row per city and gap pattern. Ratios are to the best baseline of that case and measure."""
    rows = [_score(table, name, config) for table in _tables(config.years) for name in config.years.scenarios]
    results = pd.DataFrame(rows)
    return results, summaries(results, _SUMMARY, simulated=not config.years.data)


def _tables(settings: ConfigDict) -> Iterator[_Table]:
    if not settings.data:
        city = simulate_city(np.random.default_rng(0), settings.most_sensors, settings.most_days, 24)
        yield _Table("simulated", city.to_frame(), None)
        return
    paths = sorted(Path(settings.data).expanduser().glob("*.parquet"))
    if not paths:
        raise ValueError(f"no Parquet files in {settings.data}")
    for path in paths:
        truth = _hourly(path)
        last = (truth.index[-1] + pd.Timedelta(hours=1)).floor("D")
        first = max(truth.index[0].ceil("D"), last - pd.Timedelta(days=settings.most_days))
        truth = truth.reindex(pd.date_range(first, last, freq="h", inclusive="left"))
        truth = truth.loc[:, (truth.notna().mean() >= _LEAST_RECORDED) & (truth.std() > 0)]
        truth = truth.iloc[:, :: -(-truth.shape[1] // settings.most_sensors)]
        weather = Path(settings.weather, path.name).expanduser()
        has_weather = settings.weather and weather.exists()
        yield _Table(path.stem, truth, _hourly(weather).reindex(truth.index) if has_weather else None)


def _hourly(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path).astype(float).tz_localize(None).resample("h").mean()


def _score(table: _Table, scenario: str, config: ConfigDict) -> dict[str, object]:
    rng, truth = generator(0, table.name, scenario), table.truth
    targets = choose_targets(rng, truth, config.years.targets)
    if scenario == "alone":
        truth, targets = truth.iloc[:, targets[:1]], [0]
    seen = truth.mask(long_gaps(rng, truth, targets, scenario))
    scored = seen.isna() & truth.notna()

    result = metatsi_jax.estimate(seen, model=config.model, at=seen.index, covariates=table.weather)
    city = City(table.name, seen.to_numpy().T, seen.index[::24].day_of_week.to_numpy())
    covariates = None if table.weather is None else table.weather.to_numpy().T
    fills = {"model": result.value.to_numpy()}
    for name, baseline in config.years.baselines.to_dict().items():
        only = {"only": tuple(targets)} if "only" in baseline else {}
        fills[name] = fill(registry.build(baseline | only), None, city, covariates).T
    errors = pd.DataFrame({name: _errors(truth, filled, scored) for name, filled in fills.items()})
    ratios = errors["model"] / errors.drop(columns="model").min(axis=1)
    return {
        "city": table.name,
        "scenario": scenario,
        **errors.loc["hours"],
        **errors.loc["months"].add_suffix("_monthly"),
        "ratio": ratios["hours"],
        "monthly_ratio": ratios["months"],
        **{
            f"ratio_to_{name}": errors["model"]["hours"] / errors[name]["hours"]
            for name in ("trees", "factors")
        },
        "coverage": ((result.lower <= truth) & (truth <= result.upper)).to_numpy()[scored].mean(),
    }


def _errors(truth: pd.DataFrame, filled: np.ndarray, scored: pd.DataFrame) -> dict[str, float]:
    """Absolute errors per hidden hour, in each sensor's deviations: of single hours, and of months' sums."""
    if np.isnan(filled[scored]).any():
        raise ValueError("a method left hidden readings unfilled")
    misses = ((filled - truth) / truth.std()).where(scored).loc[:, scored.any()]
    monthly = misses.resample("MS").sum().abs().sum() / misses.count()
    return {"hours": misses.abs().mean().mean(), "months": monthly.mean()}
