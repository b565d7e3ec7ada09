"""What the commands share: reading files, the model's keywords and checking outputs."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from metatsi_jax.cli.options import Options
from metatsi_jax.filling import arguments, preparing
from metatsi_jax.filling.weights import resolve
from metatsi_jax.models.interface import Request
from metatsi_jax.report.summary import counted
from metatsi_jax.tables.reading import Layout, read_source
from metatsi_jax.tables.writing import check_output

_LAYOUTS = {"wide": "a column a sensor", "long": "a row a reading", "day_rows": "a row a day"}


@dataclasses.dataclass(frozen=True)
class Loaded:
    frame: pd.DataFrame
    layout: Layout
    name: str
    notes: list[str]  # what was understood, and what became a gap


def load(files: Sequence[str], hints: dict[str, Any], drop_stuck: bool = False) -> Loaded:
    """Reads the files as one table, with its absent rows as gaps, and prints what was understood."""
    source = read_source(files, **hints)
    name = source.paths[0].name + (f" and {counted(len(files) - 1, 'other file')}" if files[1:] else "")
    notes = [f"Read {name}, which has {_LAYOUTS[source.layout.kind]}.", *source.findings.lines()]
    frame = preparing.with_absent_rows(source.frame)
    if added := len(frame) - len(source.frame):
        notes.append(f"Absent rows, added as gaps: {added:,}.")
    if drop_stuck:
        readings, frame = frame.count().sum(), preparing.drop_stuck(frame)
        notes.append(f"Stuck readings, made gaps: {readings - frame.count().sum():,}.")
    say(notes)
    return Loaded(frame, source.layout, name, notes)


def keywords(options: Options) -> dict[str, Any]:
    """The keywords that `impute` and `evaluate` share, checked before any file is read."""
    Request.of(options.statistic, options.level)
    arguments.gap_seconds(options.max_gap)
    return {
        "model": resolve(options.model),
        "max_gap": options.max_gap,
        "bounds": _bounds(options.bounds),
        "holidays": holidays(options),
        "progress": True,
    }


def holidays(options: Options) -> arguments.Holidays:
    """One word may be a country code."""
    return options.holidays[0] if len(options.holidays or ()) == 1 else options.holidays


def check_outputs(inputs: Sequence[str], *outputs: tuple[str | None, Sequence[str]]) -> None:
    """Each output is a path, if asked for, and its allowed suffixes."""
    paths = [check_output(path, inputs, suffixes) for path, suffixes in outputs if path is not None]
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise ValueError("two outputs have the same path; give each its own")


def say(lines: Iterable[str]) -> None:
    print(*lines, sep="\n", flush=True)


def _bounds(text: str | None) -> arguments.Bounds:
    if text is None:
        return None
    try:
        lowest, highest = (float(end) if end.strip() else None for end in text.split(","))
    except ValueError:
        raise ValueError(
            f"`bounds` is two numbers such as 0,100, or one as in 0, or ,100; not {text!r}"
        ) from None
    return lowest, highest
