"""Names sensors after their files, where each counter has a file of its own with the same header."""

import collections
import dataclasses
import itertools
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from metatsi_jax.tables.reading.layouts import Arranged
from metatsi_jax.tables.reading.records import Coded, Records, sensor_name
from metatsi_jax.tables.reading.source import Findings, listed


def named_after_files(parts: list[Arranged], paths: list[Path], findings: Findings) -> list[Arranged]:
    """Renames the sensors of files that name different stations, or mostly disagree where they overlap."""
    parts, groups = list(parts), collections.defaultdict(list)
    for member, part in enumerate(parts):
        if len(part.readings):
            groups[frozenset(part.readings.columns), part.readings.index.levels[0].tz is None].append(member)
    for members in groups.values():
        names = {member: "".join(parts[member].place.values()) for member in members}
        if not all(names.values()) or len(set(names.values())) == 1:
            names = _rivals_names({member: parts[member].readings for member in members}, paths)
        if names:
            findings.notes.append(
                f"Files with the same header were kept apart as {listed(dict.fromkeys(names.values()))}."
            )
        for member, name in names.items():
            parts[member] = _renamed(parts[member], name)
    return parts


def _rivals_names(frames: dict[int, pd.DataFrame], paths: list[Path]) -> dict[int, str]:
    """None are named if two mostly agree, since one may then be a revision of the other."""
    in_order = sorted(frames, key=lambda member: frames[member].index.levels[0].min())
    shares = {pair: _agreement(frames[pair[0]], frames[pair[1]]) for pair in itertools.pairwise(in_order)}
    rivals = [pair for pair, share in shares.items() if share < 0.5]
    if not rivals or any(0.5 <= share < 1 for share in shares.values()):
        return {}
    return _names({member: paths[member] for member in frames}, rivals)


def _agreement(one: pd.DataFrame, other: pd.DataFrame) -> float:
    """The share of equal readings, zeros aside. NaN if the files overlap too little to tell."""
    shared = one.index.intersection(other.index)
    if len(shared) < max(3, min(len(one), len(other)) / 4):
        return np.nan
    first, second = one.loc[shared].to_numpy(), other.loc[shared, one.columns].to_numpy()
    telling = np.abs(first) + np.abs(second) > 0
    return float((first == second)[telling].mean()) if telling.any() else np.nan


def _names(paths: dict[int, Path], rivals: list[tuple[int, int]]) -> dict[int, str]:
    """Each file's name, without the words that vary but never tell rivals apart, such as a year."""
    whole = {place: path.absolute() for place, path in paths.items()}
    root = os.path.commonpath([path.parent for path in whole.values()])
    stems = {p: re.sub(r"\.\w+(\.gz)?$", "", path.relative_to(root).as_posix()) for p, path in whole.items()}
    words = {place: re.findall(r"[\W_]*[^\W_]+|[\W_]+$", stem) for place, stem in stems.items()}
    if len({len(own) for own in words.values()}) > 1:
        return stems
    kept = [
        position
        for position, column in enumerate(zip(*words.values(), strict=True))
        if len(set(column)) == 1
        or any(words[one][position] != words[other][position] for one, other in rivals)
    ]
    return {place: "".join(own[i] for i in kept).lstrip("/_- ") for place, own in words.items()}


def _renamed(part: Arranged, file: str) -> Arranged:
    sensors, records = list(part.readings.columns), part.layout.records
    names = {
        name: f"{file} / {name}" if part.key_columns else sensor_name(file, name, sensors) for name in sensors
    }
    if records is not None:
        records = (
            _with_columns(records, file, names) if part.layout.kind == "wide" else _with_key(records, file)
        )
    return part._replace(
        readings=part.readings.rename(columns=names),
        fills={name: frame.rename(columns=names) for name, frame in part.fills.items()},
        layout=dataclasses.replace(part.layout, records=records),
    )


def _with_columns(records: Records, file: str, sensors: dict[str, str]) -> Records:
    """A wide file's columns take the file's name."""
    names = {name: name if name in records.time_columns else f"{file} / {name}" for name in records.header}
    names |= sensors
    return dataclasses.replace(
        records,
        header=list(names.values()),
        reading_columns=[names[name] for name in records.reading_columns],
        cells={names[name]: cells for name, cells in records.cells.items()},
    )


def _with_key(records: Records, file: str) -> Records:
    """Other layouts gain a first column that holds it."""
    column = "file" if "file" not in records.header else "file name"
    keys = [
        key and (f"{file} / {key}" if records.key_columns else file) for key in records.keys.labels.tolist()
    ]
    return dataclasses.replace(
        records,
        header=[column, *records.header],
        key_columns=[column, *records.key_columns],
        cells={column: Coded(np.zeros_like(records.keys.codes), pa.array([file])), **records.cells},
        keys=Coded(records.keys.codes, pa.array(keys, pa.string())),
    )
