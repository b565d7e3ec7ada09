"""Builds the corpus of the paper's Table I from UTD19, and from LargeST or PeMS.

    python -m experiments.build_corpus --utd19=utd19_u.csv \\
        --largest=ca_his_raw_2019.h5 --largest_meta=ca_meta.csv --output=corpus

The paper gives each city's size but not its days or sensors, so this takes the fullest of both.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from absl import app, flags, logging

from metatsi_jax.tables.reading import Layout, read
from metatsi_jax.tables.writing import write_table


class County(NamedTuple):
    """LargeST's station list gives the name, and PeMS's gives the number."""

    name: str
    number: int
    district: int


class City(NamedTuple):
    """A row of Table I. `place` is a county or UTD19's name for the city."""

    sensors: int
    steps: int
    minutes: int
    place: str | County


class Downloads(NamedTuple):
    utd19: str | None = None
    largest: str | None = None
    largest_meta: str | None = None
    pems: str | None = None


TABLE_I = {
    "london": City(797, 1440, 5, "london"),
    "orange": City(344, 1344, 15, County("Orange", 59, 12)),
    "utrecht": City(407, 1152, 5, "utrecht"),
    "los_angeles": City(702, 1344, 3, "losangeles"),
    "san_diego": City(702, 1344, 15, County("San Diego", 73, 11)),
    "riverside": City(474, 1344, 15, County("Riverside", 65, 8)),
    "san_francisco": City(259, 1344, 15, County("San Francisco", 75, 4)),
    "melbourne": City(926, 672, 15, "melbourne"),
    "bern": City(462, 2015, 5, "bern"),
    "kassel": City(292, 1171, 5, "kassel"),
    "darmstadt": City(112, 1936, 3, "darmstadt"),
    "toronto": City(184, 672, 15, "toronto"),
    "speyer": City(63, 2016, 3, "speyer"),
    "manchester": City(148, 1911, 5, "manchester"),
    "luzern": City(101, 3360, 3, "luzern"),
    "taipei": City(379, 3280, 3, "taipeh"),
    "contra_costa": City(448, 1344, 15, County("Contra Costa", 13, 4)),
    "hamburg": City(254, 2016, 3, "hamburg"),
    "munich": City(437, 288, 5, "munich"),
    "zurich": City(803, 2016, 3, "zurich"),
}


def read_flows(place: str | County, downloads: Downloads, **hints: Any) -> pd.DataFrame | None:
    """All of a place's flows, or None if its source was not given."""
    if isinstance(place, str):
        if downloads.utd19 is None:
            return None
        return read(downloads.utd19, format="utd19", city=place, duplicates="mean", **hints)
    if downloads.largest and downloads.largest_meta:
        stations = pd.read_csv(downloads.largest_meta, usecols=["ID", "County"], dtype=str)
        files, wanted = [Path(downloads.largest)], stations["ID"][stations["County"] == place.name]
    elif downloads.pems:
        prefix = f"d{place.district:02}_text"
        files = sorted(Path(downloads.pems).glob(f"{prefix}_station_5min_*"))
        lists = sorted(Path(downloads.pems).glob(f"{prefix}_meta_*"))
        if not files or not lists:
            raise ValueError(f"{downloads.pems} needs both {prefix}_station_5min_* and {prefix}_meta_*.")
        stations = pd.read_csv(
            lists[-1], sep="\t", usecols=["ID", "County", "Type"], encoding_errors="replace"
        )
        wanted = stations["ID"][(stations["County"] == place.number) & (stations["Type"] == "ML")]
    else:
        return None
    if wanted.empty:
        raise ValueError(f"The station list has no mainline station in {place.name}.")
    return read(files, only=wanted, **hints)


def fullest_part(flows: pd.DataFrame, city: City) -> pd.DataFrame:
    """On the city's grid, the span that starts at midnight with most readings, and its fullest sensors."""
    step = pd.Timedelta(minutes=city.minutes)
    slots = flows.index.floor(step)
    grid = pd.date_range(slots.min().normalize(), slots.max(), freq=step)
    readings = flows.count(axis=1).groupby(slots).sum().reindex(grid, fill_value=0)
    ahead = readings[::-1].rolling(city.steps, min_periods=1).sum()[::-1]
    span = grid[grid >= ahead[grid == grid.normalize()].idxmax()][: city.steps]
    in_span = slots.isin(span)
    part = flows[in_span].groupby(slots[in_span]).mean().reindex(span)
    # A detector that only ever reports one value is dead.
    part = part.loc[:, part.max() > part.min()]
    if part.empty:
        raise ValueError("No sensor has readings that vary.")
    return part.iloc[:, np.sort(np.argsort(-part.count().to_numpy(), kind="stable")[: city.sensors])]


def build(names: Sequence[str], downloads: Downloads, output: Path, **hints: Any) -> list[str]:
    """Writes `name.parquet` for each city whose source is given, and returns those that failed."""
    output.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names:
        city = TABLE_I[name]
        try:
            if (flows := read_flows(city.place, downloads, **hints)) is None:
                logging.info("%s: skipped, as its source was not given.", name)
                continue
            part = fullest_part(flows, city)
            write_table(output / f"{name}.parquet", part, Layout())
        except (ValueError, OSError) as error:
            logging.error("%s: %s", name, error)
            failed.append(name)
        else:
            sizes = (part.shape[1], len(part), city.sensors, city.steps)
            logging.info("%s: %d sensors by %d steps (Table I: %d by %d).", name, *sizes)
    return failed


def main(arguments: list[str]) -> int:
    given = flags.FLAGS
    downloads = Downloads(given.utd19, given.largest, given.largest_meta, given.pems)
    if arguments[1:] or not any(downloads) or bool(given.largest) != bool(given.largest_meta):
        raise app.UsageError("Give --utd19, --pems, or --largest with --largest_meta.")
    if unknown := set(given.cities) - set(TABLE_I):
        raise app.UsageError(f"Table I has no {', '.join(sorted(unknown))}. It has {', '.join(TABLE_I)}.")
    hints = {"missing": given.missing, "not_missing": given.not_missing}
    return 1 if build(given.cities, downloads, Path(given.output), **hints) else 0


if __name__ == "__main__":
    flags.DEFINE_string("utd19", None, "UTD19's file of measurements.")
    flags.DEFINE_string("largest", None, "One year of LargeST's raw flows, such as ca_his_raw_2019.h5.")
    flags.DEFINE_string("largest_meta", None, "LargeST's station list, ca_meta.csv.")
    flags.DEFINE_string(
        "pems", None, "In place of LargeST, a folder of PeMS 5-minute files and station lists."
    )
    flags.DEFINE_list("cities", list(TABLE_I), "The cities to build.")
    flags.DEFINE_list("missing", [], "Numbers that mark a gap.")
    flags.DEFINE_list("not_missing", [], "Numbers that look like marks of a gap but are readings.")
    flags.DEFINE_string("output", None, "The folder to write.", required=True)
    app.run(main)
