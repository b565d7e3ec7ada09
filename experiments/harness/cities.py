"""The cities of an experiment: read from a folder or simulated, and cropped to its size."""

import dataclasses
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from experiments.harness.cases import generator
from metatsi_jax.tables.corpus import City, load_corpus
from metatsi_jax.tables.simulation import simulate_city


def half(city: City, which: int) -> City:
    """Every second sensor. Half 0 is trained on, and half 1 is the unseen series."""
    return city.with_values(city.values[which::2])


def load_cities(config: ConfigDict, *roles: str) -> list[list[City]]:
    """The cities that the config names under each role, "sources" or "targets", cropped to its size."""
    if not config.data:
        print("No --config.data folder was given, so the cities are simulated.")
        return [[_simulated(config, role, number) for number in range(len(config[role]))] for role in roles]
    files = {path.stem: path for path in sorted(Path(config.data).expanduser().rglob("*.parquet"))}
    names = {role: list(config[role]) for role in roles}
    absent = [name for role in roles for name in names[role] if name not in files]
    if absent or not all(names.values()):
        names = _own_cities(list(files), names, config.data)
        print(
            f"{config.data} lacks {', '.join(absent)}." if absent else "No cities are named.", "Using", names
        )
    return [
        [_cropped(load_corpus(files[name].parent, [name])[0], config) for name in names[role]]
        for role in roles
    ]


def _own_cities(files: list[str], wanted: dict[str, list[str]], folder: str) -> dict[str, list[str]]:
    """A folder's own cities in place of the named ones: the last are the targets and the rest the sources."""
    if len(files) < len(wanted):
        raise ValueError(
            f"this experiment needs {len(wanted)} or more Parquet files; {folder} has {len(files)}"
        )
    count = min(len(wanted["targets"]) or len(files), len(files) // len(wanted)) if "targets" in wanted else 0
    own = {"sources": files[: len(files) - count], "targets": files[len(files) - count :]}
    return {role: own[role] for role in wanted}


def _simulated(config: ConfigDict, role: str, number: int) -> City:
    rng = generator(config.seed, role, number)
    city = simulate_city(rng, config.sensors, config.days, config.slots)
    return dataclasses.replace(city, name=f"simulated_{role[:-1]}_{number + 1}")


def _cropped(city: City, config: ConfigDict) -> City:
    """The first days at no finer a step than the config's, and an even spread of the sensors that work."""
    city = city.crop(slice(None), 0, config.days)
    if city.slots % config.slots == 0:
        city = city.coarsened(config.slots)
    values = city.values
    working = (np.isnan(values).mean(1) < 0.8) & (np.fmax.reduce(values, 1) > np.fmin.reduce(values, 1))
    if working.sum() < 2:
        raise ValueError(f"{city.name} has fewer than two sensors that vary in its first {city.days} days")
    return city.with_values(values[working]).head(config.sensors, values.shape[1])
