"""The error, bias and intervals of `estimate` on tables of a few weeks, beside four classical methods."""

import numpy as np
import pandas as pd
from ml_collections import ConfigDict
from scipy.stats import gmean

import metatsi_jax
from experiments.harness.cases import Case
from experiments.harness.methods import fill
from metatsi_jax.models import registry
from metatsi_jax.tables.corpus import load_corpus
from metatsi_jax.tables.simulation import KINDS, simulate_city

_SUMMARY = {
    "ratio": ("ratio", gmean),
    "worst_ratio": ("ratio", "max"),
    "total_bias": ("total_bias", "mean"),
    "coverage": ("coverage", "mean"),
    "lowest_coverage": ("coverage", "min"),
}


def accuracy(config: ConfigDict) -> tuple[pd.DataFrame, list[str]]:
    """One row per city and gap pattern. `ratio` is the model's error over the best baseline's."""
    rng = np.random.default_rng(0)
    cities = (
        load_corpus(config.data) if config.data else [simulate_city(rng, 32, 28, 24, kind) for kind in KINDS]
    )
    results = pd.DataFrame(
        _score(Case(city.head(config.most_sensors, config.most_steps), scenario), config)
        for city in cities
        for scenario in config.scenarios
    )
    return results, summaries(results, _SUMMARY, simulated=not config.data)


def summaries(results: pd.DataFrame, columns: dict[str, tuple], simulated: bool) -> list[str]:
    """The results by gap pattern, by city and overall."""
    groups = (results["scenario"], results["city"], pd.Series("all", results.index))
    tables = [
        results.groupby(group, sort=False).agg(**columns).to_markdown(floatfmt=".3f") for group in groups
    ]
    ahead = f"The model is ahead of every baseline in {(results['ratio'] < 1).sum()} of {len(results)} cases."
    return [*tables, ahead + (" The cities are simulated." if simulated else "")]


def _score(case: Case, config: ConfigDict) -> dict[str, object]:
    trial = case.trial(0)
    frame, truth = trial.seen.to_frame(), case.city.values[trial.scored]
    result = metatsi_jax.estimate(frame, model=config.model, at=frame.index)
    value, lower, upper = (
        layer.to_numpy().T[trial.scored] for layer in (result.value, result.lower, result.upper)
    )
    errors = {
        name: np.abs(fill(registry.build(baseline), None, trial.seen)[trial.scored] - truth).mean()
        for name, baseline in config.baselines.to_dict().items()
    }
    error = np.abs(value - truth).mean()
    return {
        "city": case.city.name,
        "scenario": case.kept,
        "error": error,
        **errors,
        "ratio": error / min(errors.values()),
        "total_bias": value.sum() / truth.sum() - 1,
        "coverage": np.mean((lower <= truth) & (truth <= upper)),
    }
