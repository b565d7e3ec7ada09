"""What reading a file gives: the readings, their layout and an account of what was understood."""

import collections
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import pandas as pd

from metatsi_jax.tables.reading.records import Records


@dataclasses.dataclass(frozen=True)
class Layout:
    """How a file arranged its readings. Columns that were read together have their names joined.

    `records` holds the rest of the file, from which `write_table` rebuilds the file's own columns.
    """

    kind: Literal["wide", "long", "day_rows"] = "wide"
    time: str = "time"
    sensor: str = "sensor"
    value: str = "value"
    single_precision: bool = False
    records: Records | None = dataclasses.field(default=None, compare=False, repr=False)


@dataclasses.dataclass
class Findings:
    """Everything in a file that did not become a reading, and every choice made in reading it."""

    text_cells: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    marked_missing: int = 0
    skipped_rows: int = 0
    merged_rows: int = 0
    ignored_columns: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)

    def lines(self) -> list[str]:
        """One sentence for each finding."""
        commonest = listed(text for text, _ in self.text_cells.most_common())
        counts = {
            f"Text cells read as gaps ({commonest})": self.text_cells.total(),
            "Values marked as missing": self.marked_missing,
            "Title, footer and other rows without a time, skipped": self.skipped_rows,
            "Repeated rows, merged": self.merged_rows,
        }
        lines = [f"{what}: {count:,}." for what, count in counts.items() if count]
        if self.ignored_columns:
            lines.append(f"Columns not read: {listed(dict.fromkeys(self.ignored_columns))}.")
        return lines + list(dict.fromkeys(self.notes))


@dataclasses.dataclass(frozen=True)
class Source:
    """What `read_source` returns.

    Attributes:
        frame: What `read` returns: sorted times for rows, and one float64 column per sensor.
        layout: How the files were arranged.
        findings: What was skipped, merged or assumed.
        paths: The files and folders that were asked for.
        fills: Empty unless a file marks fills, as an output with `--imputed` does. Then "imputed" is a
            frame of those values alone, and "lower" and "upper" hold any intervals.
        kinds: What sensors measure, where the publisher's format says so. `impute` takes it as `kinds=`.
    """

    frame: pd.DataFrame
    layout: Layout
    findings: Findings
    paths: tuple[Path, ...]
    fills: dict[str, pd.DataFrame] = dataclasses.field(default_factory=dict)
    kinds: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def readings(self) -> pd.DataFrame:
        """`frame` with gaps in place of the marked fills."""
        return self.frame.mask(self.fills["imputed"].notna().to_numpy()) if self.fills else self.frame


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    texts = [repr(str(item)[:60]) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
