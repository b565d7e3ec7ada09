"""The bias and coverage of `aggregate`, where readings are hidden from tables that are nearly complete."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from absl import app, flags, logging
from ml_collections import ConfigDict, config_flags

from experiments.harness.display import markdown
from metatsi_jax import impute
from metatsi_jax.aggregates import aggregate_many
from metatsi_jax.tables import gaps
from metatsi_jax.tables.simulation import simulate_city

_DAY = 24
_FEWEST_RECORDED = 0.8  # of a sensor's hours, and of those of a period that is scored
_LIMIT_QUANTILE = 0.9
_SHARE_WITH_LONG_GAPS = 3  # one sensor in so many


def run(config: ConfigDict, workdir: Path) -> None:
    rows = []
    for name, table in _tables(config):
        # The table's own gaps take the readings of a week before or after, so that every period has a truth.
        truth = table.fillna(table.shift(7 * _DAY)).fillna(table.shift(-7 * _DAY)).ffill().bfill()
        for case in config.cases:
            pattern, period = case.split()
            seen = truth.mask(_hidden(np.random.default_rng(config.seed), truth.shape[::-1], pattern).T)
            rows.append(_scores(config, table, truth, seen, period).assign(set=name, case=case))
            print(f"{name}, {case}: done.", flush=True)
    results = pd.concat(rows, ignore_index=True)
    workdir.mkdir(parents=True, exist_ok=True)
    results.to_csv(workdir / "results.csv", index=False)
    text = markdown(summary(results))
    (workdir / "table.md").write_text(text + "\n", encoding="utf-8")
    print(f"\n{text}\n\nThe results are in {workdir}.")


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Each cell: the bias (and that of the plain fill), then the coverage. Sets count alike."""
    by_set = results.groupby(["statistic", "case", "set"], sort=False)[
        ["truth", "value", "plain", "covered"]
    ].mean()
    biases = by_set[["value", "plain"]].div(by_set["truth"].replace(0, np.nan), axis=0) - 1
    means = biases.join(by_set["covered"]).groupby(["statistic", "case"], sort=False).mean()
    text = means.map(lambda share: "-" if np.isnan(share) else f"{round(100 * share):+d}%")
    cells = text["value"] + " (" + text["plain"] + "), " + text["covered"].str.lstrip("+")
    return cells.unstack(sort=False).fillna("-")


def _tables(config: ConfigDict) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each set by the hour: its best-recorded sensors, over its best-recorded stretch."""
    if not config.data:
        city = simulate_city(np.random.default_rng(config.seed), config.sensors, config.days, _DAY)
        yield "simulated", city.to_frame()
        return
    paths = [Path(config.data, f"{name}.parquet") for name in config.sets]
    for path in paths or sorted(Path(config.data).glob("*.parquet")):
        table = pd.read_parquet(path).astype(float).resample("h").mean()
        years = table.notna().sum(axis=1).groupby(table.index.year).sum()
        table = table.loc[str(years.idxmax())].iloc[: config.days * _DAY]
        recorded = table.notna().mean().nlargest(config.sensors)
        yield path.stem, table[recorded.index[recorded >= _FEWEST_RECORDED]]


def _hidden(rng: np.random.Generator, shape: tuple[int, int], pattern: str) -> gaps.Mask:
    if pattern == "scattered":
        return gaps.points(rng, shape, 0.5)
    if pattern == "outages":
        return gaps.outages(rng, shape, 0.2, (2, min(14 * _DAY, shape[1] / 5)))
    if pattern not in ("season", "count"):
        raise ValueError(f"unknown pattern {pattern!r}; choose scattered, outages, season or count")
    hidden, length = np.zeros(shape, bool), shape[1] // 3 if pattern == "season" else 14 * _DAY
    for sensor in rng.permutation(shape[0])[::_SHARE_WITH_LONG_GAPS]:
        start = rng.integers(shape[1] - length + 1)
        hidden[sensor, start : start + length] = True
        hidden[sensor] ^= pattern == "count"
    return hidden


def _scores(
    config: ConfigDict, table: pd.DataFrame, truth: pd.DataFrame, seen: pd.DataFrame, period: str
) -> pd.DataFrame:
    """One row for each statistic, sensor and period that has fills."""
    limits = {
        "hours": truth.quantile(_LIMIT_QUANTILE),
        "days": truth.resample("D").mean().quantile(_LIMIT_QUANTILE),
    }
    hows = {name: name for name in config.statistics if "LIMIT" not in name}
    hows |= {
        f"{unit}_over_LIMIT": f"{unit}_over_{limit.median():f}"
        for unit, limit in limits.items()
        if f"{unit}_over_LIMIT" in config.statistics
    }
    options = {"model": config.model, "extend": True, "kinds": "plain"}
    found, plain, true = (
        aggregate_many(each, list(hows.values()), period, config.level, seed=config.seed, **options)
        for each in (seen, impute(seen, **options), truth)
    )
    recorded = aggregate_many(table.notna().astype(float), ["mean"], period)["mean"].value
    rows = []
    for name, how in hows.items():
        columns = {
            "truth": true[how].value,
            "value": found[how].value,
            "plain": plain[how].value,
            "lower": found[how].lower,
            "upper": found[how].upper,
            "filled_share": found[how].filled_share.where(recorded >= _FEWEST_RECORDED),
        }
        rows.append(pd.DataFrame({key: each.stack() for key, each in columns.items()}).assign(statistic=name))
    scores = pd.concat(rows).query("filled_share > 0").rename_axis(["period", "sensor"]).reset_index()
    slack = 1e-9 * scores["truth"].abs()
    return scores.assign(covered=scores["truth"].between(scores["lower"] - slack, scores["upper"] + slack))


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.ERROR)
    run(flags.FLAGS.config, Path(flags.FLAGS.workdir))


if __name__ == "__main__":
    config_flags.DEFINE_config_file("config", None, "The run's config file.")
    flags.DEFINE_string("workdir", None, "Where the results go.")
    flags.mark_flags_as_required(["config", "workdir"])
    app.run(main)
