"""What the commands share: reading and screening files, the options of a fill, and outputs."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from metatsi_jax.cli.options import Options
from metatsi_jax.cli.terminal import say
from metatsi_jax.evaluation import Evaluation
from metatsi_jax.faults import drop_suspects, suspects
from metatsi_jax.filling import Estimate, FillOptions, arguments, drop_stuck, with_absent_rows
from metatsi_jax.filling.weights import resolve
from metatsi_jax.models.interface import Request
from metatsi_jax.report import summary
from metatsi_jax.report.words import counted
from metatsi_jax.tables.reading import Layout, read, read_source
from metatsi_jax.tables.writing import check_output, real_path

_LAYOUTS = {"wide": "one column per sensor", "long": "one row per reading", "day_rows": "one row per day"}
_RECORDED_FLAGS = ("model", "covariates", "grid", "seed", "rounds", "drop_stuck", "drop_suspects")
_HINTS_OF_ANY_FILE = ("missing", "not_missing", "date_order", "language", "decimal", "duplicates", "timezone")


@dataclasses.dataclass(frozen=True)
class Loaded:
    frame: pd.DataFrame  # the readings alone, with absent rows as gaps
    fills: dict[str, pd.DataFrame]  # those of an earlier run, as in `Source`
    kinds: dict[str, str]
    layout: Layout
    name: str
    notes: list[str]  # what was understood, and what became a gap


def load(files: Sequence[str], hints: dict[str, Any], without_stuck: bool = False) -> Loaded:
    """Reads the files as one table, and prints what was understood."""
    source = read_source(files, **hints)
    name = source.paths[0].name + (f" and {counted(len(files) - 1, 'other file')}" if files[1:] else "")
    notes = [f"Read {name}, which has {_LAYOUTS[source.layout.kind]}.", *source.findings.lines()]
    frame = with_absent_rows(source.readings)
    if added := len(frame) - len(source.frame):
        notes.append(f"Absent rows, added as gaps: {added:,}.")
    if source.fills:
        notes.append(
            f"Earlier fills, kept but not used as readings: {source.fills['imputed'].count().sum():,}."
        )
    if without_stuck:
        readings, frame = frame.count().sum(), drop_stuck(frame)
        notes.append(f"Stuck readings, made gaps: {readings - frame.count().sum():,}.")
    say(notes)
    return Loaded(frame, source.fills, source.kinds, source.layout, name, notes)


def prepare(options: Options) -> tuple[Loaded, FillOptions]:
    """The table, and the options for filling it. Mistakes in those are found before the files are read."""
    Request.of(options.statistic, options.level)
    arguments.gap_seconds(options.max_gap)
    fill_options = FillOptions(
        model=resolve(options.model),
        max_gap=options.max_gap,
        bounds=_bounds(options.bounds),
        holidays=holidays(options),
        extend=options.extend,
        covariates=_covariates(options.covariates, options.hints) if options.covariates else None,
        statistic=options.statistic,
        progress=True,
    )
    loaded = load(options.files, options.hints, options.drop_stuck)
    fill_options["kinds"] = loaded.kinds | _kinds(options.kinds or [], list(loaded.frame.columns)) or None
    return loaded, fill_options


def screened(loaded: Loaded, options: Options, fill_options: FillOptions) -> tuple[Loaded, pd.DataFrame]:
    """The table, without its suspect readings if that was asked for, and the list of those."""
    found = suspects(loaded.frame, **fill_options)
    say(summary.suspect_lines(found))
    if options.drop_suspects:
        note = f"Suspect readings, made gaps: {found['readings'].sum():,}."
        say([note])
        loaded = dataclasses.replace(
            loaded, frame=drop_suspects(loaded.frame, found), notes=[*loaded.notes, note]
        )
    return loaded, found


def report(options: Options, loaded: Loaded, filled: Estimate, evaluation: Evaluation, **more: Any) -> None:
    """Writes the page, with the flags that `filled` does not record."""
    from metatsi_jax.report import write_report  # slow to import

    given = vars(options) | options.hints
    settings = {name: given[name] for name in [*_RECORDED_FLAGS, *options.hints] if given.get(name)}
    write_report(
        options.report, filled, evaluation, title=loaded.name, notes=loaded.notes, settings=settings, **more
    )
    say([f"Wrote {options.report}."])


def holidays(options: Options) -> arguments.Holidays:
    """One word may be a country code."""
    return options.holidays[0] if len(options.holidays or ()) == 1 else options.holidays


def check_outputs(options: Options, *outputs: tuple[str | None, Sequence[str]]) -> None:
    """Each output is a path, if asked for, and its allowed suffixes."""
    inputs = [*options.files, *(getattr(options, "covariates", None) or ())]
    paths = [check_output(path, inputs, suffixes) for path, suffixes in outputs if path is not None]
    if len(set(map(real_path, paths))) < len(paths):
        raise ValueError("two outputs have the same path; give each its own")


def _covariates(files: list[str], hints: dict[str, Any]) -> pd.DataFrame:
    """The hints are meant for the sensors' files, so they apply here only where these need one."""
    try:
        return read(files, timezone=hints["timezone"])
    except ValueError:
        return read(files, **{name: hints[name] for name in _HINTS_OF_ANY_FILE})


def _kinds(items: list[str], sensors: list[str]) -> dict[str, str]:
    """Each item is a kind for all sensors, or NAME=kind for one sensor or one column of a long file."""
    kinds: dict[str, str] = {}
    for item in sorted(items, key=lambda item: bool(re.search("[=:]", item))):
        *names, kind = re.split(r"[=:](?=[^=:]*$)", item)
        chosen = [s for s in sensors if not names or s == names[0] or s.endswith(f" / {names[0]}")]
        kinds |= dict.fromkeys(chosen or names, kind)
    return kinds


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
