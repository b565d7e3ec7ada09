"""Plants faults in tables, and counts how many `suspects` and a Hampel filter find."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from jaxtyping import Float
from ml_collections import ConfigDict

import metatsi_jax
from experiments.harness.cases import generator
from experiments.harness.runner import Row, Study, launch
from metatsi_jax.tables.corpus import City, load_corpus
from metatsi_jax.tables.runs import Runs
from metatsi_jax.tables.screening import Fault
from metatsi_jax.tables.simulation import KINDS, simulate_city

FAULTS = ("spike", "dead", "frozen", "shift", "drift")
_MAD_TO_DEVIATION = 1.4826


def planted(
    rng: np.random.Generator, series: Float[np.ndarray, " t"], slots: int, kind: str
) -> tuple[int, int]:
    """Spoils the series in place, and returns the first and last step of the fault."""
    steps, factor = len(series), rng.choice([0.4, 1.6])
    if kind == "spike":
        first = rng.choice(np.flatnonzero(series >= np.nanmedian(series[series > 0])))
        series[first] *= 10
        return first, first
    if kind in ("shift", "drift"):
        first = int(steps * rng.uniform(0.55, 0.8))
        series[first:] *= factor if kind == "shift" else np.linspace(1, factor, steps - first)
        return first, steps - 1
    length = int(slots * rng.uniform(1, 3))
    first = rng.choice(np.flatnonzero(series[:-length] > 0))
    series[first : first + length] = 0 * series[first : first + length] + (kind == "frozen") * series[first]
    return first, first + length - 1


def with_faults(city: City, seed: int, share: float) -> tuple[pd.DataFrame, list[Fault]]:
    rng, values = generator(seed, city.name), city.values.copy()
    sensors = rng.permutation(city.sensors)[: round(share * city.sensors)]
    kinds = np.resize(rng.permutation(FAULTS), len(sensors))
    faults = [
        Fault(sensor, *planted(rng, values[sensor], city.slots, kind), kind)
        for sensor, kind in zip(sensors, kinds, strict=True)
    ]
    return city.with_values(values).to_frame(), faults


def ours(frame: pd.DataFrame, model: str) -> pd.DataFrame:
    return metatsi_jax.drop_suspects(frame, metatsi_jax.suspects(frame, model=model)).isna() & frame.notna()


def hampel(frame: pd.DataFrame, window: int, deviations: float) -> pd.DataFrame:
    """Readings that are far from their window's median, in scaled median absolute deviations."""
    padded = np.pad(frame.to_numpy(), ((window // 2,) * 2, (0, 0)), constant_values=np.nan)
    windows = np.ma.masked_invalid(np.lib.stride_tricks.sliding_window_view(padded, window, 0))
    median = np.ma.median(windows, 2)
    spread = _MAD_TO_DEVIATION * np.ma.median(np.abs(windows - median[..., None]), 2)
    return (frame - median.filled(np.nan)).abs() > deviations * spread.filled(np.nan)


def counts(frame: pd.DataFrame, flags: pd.DataFrame, faults: list[Fault]) -> Row:
    """A fault is found if a third of its readings are flagged. An alarm is a run of flagged readings."""
    read, flagged = frame.notna().to_numpy().T, flags.to_numpy().T
    spoilt, row = np.zeros_like(read), dict.fromkeys([*FAULTS, *(f"{kind}_found" for kind in FAULTS)], 0)
    for fault in faults:
        spoilt[fault.sensor, fault.steps] = True
        row[fault.kind] += 1
        row[f"{fault.kind}_found"] += 3 * flagged[fault.sensor, fault.steps].sum() >= max(
            read[fault.sensor, fault.steps].sum(), 1
        )
    alarms = [
        wrong[seen][first : last + 1].any()
        for wrong, own, seen in zip(spoilt, flagged, read, strict=True)
        for first, last in zip(*Runs.of(own[seen]), strict=True)
    ]
    untouched = read & ~spoilt
    return row | {
        "alarms": len(alarms),
        "true_alarms": sum(alarms),
        "untouched": untouched.sum(),
        "untouched_flagged": flagged[untouched].sum(),
    }


def cities(config: ConfigDict) -> Iterator[City]:
    """The first days of each table that is long enough, for some sensors that are often above zero."""
    rng = np.random.default_rng(0)
    simulated = (simulate_city(rng, config.sensors, config.days, config.slots, kind) for kind in KINDS)
    for city in load_corpus(config.data, config.sets) if config.data else simulated:
        city = city.coarsened(config.slots) if city.slots % config.slots == 0 else city
        city = city.crop(slice(None), 0, config.days)
        usable = np.flatnonzero((city.values > 0).mean(1) > 0.2)
        if len(usable) and city.days == config.days:
            yield city.crop(usable, 0, config.days).head(config.sensors, city.values.shape[1])


def run(study: Study) -> None:
    config = study.config
    methods: dict[str, Callable] = {"suspects": functools.partial(ours, model=config.model)}
    for deviations in config.hampel.deviations:
        methods[f"Hampel, {deviations:g} deviations"] = functools.partial(
            hampel, window=config.hampel.window, deviations=deviations
        )
    rows = []
    for city in cities(config):
        for seed in study.seeds:
            frame, faults = with_faults(city, seed, config.faulty_share)
            for name, method in methods.items():
                rows.append({"method": name, "city": city.name} | counts(frame, method(frame), faults))
    study.publish(summary(study.results(rows)).to_markdown(floatfmt=".3f"))


def summary(results: pd.DataFrame) -> pd.DataFrame:
    sums = results.drop(columns="city").groupby("method", sort=False).sum()
    found, faults = sums.filter(like="_found").set_axis(FAULTS, axis=1), sums[list(FAULTS)]
    overall = {
        "precision": sums["true_alarms"] / sums["alarms"],
        "recall": found.sum(axis=1) / faults.sum(axis=1),
        "untouched readings flagged": sums["untouched_flagged"] / sums["untouched"],
    }
    return pd.DataFrame(overall).join(found / faults)


if __name__ == "__main__":
    launch(run)
