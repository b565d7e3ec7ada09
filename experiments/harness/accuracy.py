"""The front door's error, bias and intervals, beside four classical methods."""

import warnings

import numpy as np
import pandas as pd
from ml_collections import ConfigDict

import metatsi_jax
from experiments.harness.tasks import generator
from metatsi_jax.filling.api import LeftEmptyWarning
from metatsi_jax.models.baselines.lcr import lcr
from metatsi_jax.models.baselines.simple import daily_profile, linear_interpolation
from metatsi_jax.models.baselines.trmf import trmf
from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City, load_corpus
from metatsi_jax.tables.simulation import KINDS, simulate_city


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
    rng = generator(0, city.name, scenario)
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
