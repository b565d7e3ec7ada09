"""Arranges a table with named columns, whether wide, long or one row a day, as times by sensors."""

import dataclasses

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import day_rows, repeats, vocabulary
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import to_floats
from metatsi_jax.tables.reading.sensor_columns import (
    reading_columns,
    sensor_columns,
    sensor_names,
    value_column,
)
from metatsi_jax.tables.reading.sentinels import blank, blank_missing
from metatsi_jax.tables.reading.source import Findings, Layout, listed
from metatsi_jax.tables.reading.time_columns import Dated, dated_rows

Arranged = tuple[pd.DataFrame, Layout]


@dataclasses.dataclass(frozen=True)
class Arranger:
    """Holds what every step needs. `separator` helps to tell decimal commas from thousands."""

    hints: Hints
    findings: Findings
    separator: str | None = None

    def arrange(self, table: pd.DataFrame) -> Arranged:
        dated = dated_rows(table, self.hints, self.findings)
        if slots := day_rows.find_slots(dated.times, list(dated.table.columns), self.hints):
            return self._day_rows(dated, slots)
        keys = sensor_columns(dated.times, dated.table, self.hints)
        return self._long(dated, keys) if keys else self._wide(dated, first_column=table.columns[0])

    def _readings(self, table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
        values, labels = to_floats(table, self.separator, self.hints, self.findings)
        if len(labels) == table.shape[1]:
            found = f"{listed(labels)} holds no numbers" if labels else "there is none beside the time"
            raise ValueError(f"no column of readings was found: {found}. Name one with value=.")
        blank_missing(values, self.hints, self.findings)
        return values, labels

    def _ignore_others(self, table: pd.DataFrame, used: list[str]) -> None:
        others = table.drop(columns=used)
        self.findings.ignored_columns += list(others.columns[others.count() > 0])

    def _wide(self, dated: Dated, first_column: str) -> Arranged:
        times, table, time_name = dated
        chosen = vocabulary.find_columns(self.hints.value, list(table.columns), "value")
        sensors = list(dict.fromkeys(chosen)) or reading_columns(table, first_column)
        values, labels = self._readings(table[sensors])
        if labels:
            is_sensor = ~np.isin(sensors, labels)
            values, sensors = values[:, is_sensor], [name for name in sensors if name not in labels]
        self._ignore_others(table, sensors)
        layout = Layout("wide", time_name, single_precision=bool((table.dtypes[sensors] == np.float32).all()))
        return repeats.from_rows(times, values, sensors, self.hints, self.findings), layout

    def _long(self, dated: Dated, keys: list[str]) -> Arranged:
        times, table, time_name = dated
        codes, sensors = sensor_names(table[keys], self.findings)
        value = value_column(table.drop(columns=keys), codes, self.hints)
        values, _ = self._readings(table[[value]])
        blank(values, _disowned(table), self.findings)
        self._ignore_others(table, [*keys, value])
        layout = Layout("long", time_name, " / ".join(keys), value, table[value].dtype == np.float32)
        return self._pivot(times, codes, values, sensors, table.index), layout

    def _day_rows(self, dated: Dated, slots: day_rows.Slots) -> Arranged:
        days, table, time_name = dated
        days = days.normalize()
        values, _ = self._readings(table[slots.columns])
        if flags := day_rows.validity_flags(table, slots):
            blank(values, (table[flags] == "N").to_numpy(), self.findings)
        if slots.is_scats:
            blank(values, values < 0, self.findings)
        keys = sensor_columns(days, table.drop(columns=flags), self.hints, slots.columns)
        others = table.drop(columns=slots.columns + flags)
        keys.sort(key=list(others.columns).index)
        codes, sensors = (
            sensor_names(others[keys], self.findings) if keys else (np.zeros(len(days), int), ["value"])
        )
        self._ignore_others(others, keys)
        times = day_rows.slot_times(days, slots, self.hints)
        layout = Layout("day_rows", time_name, " / ".join(keys) or "sensor")
        return self._pivot(times, codes, values, sensors, table.index), layout

    def _pivot(
        self,
        times: pd.DatetimeIndex,
        codes: np.ndarray,
        values: np.ndarray,
        sensors: list[str],
        lines: pd.Index,
    ) -> pd.DataFrame:
        """`codes`, `lines` and the rows of `values` go together; `times` has one entry for each value."""
        if (orphans := (codes < 0) & ~np.isnan(values).all(axis=1)).any():
            raise ValueError(f"line {lines[orphans][0]} has a time and a reading but no sensor. Mend it.")
        if self.hints.only:
            is_wanted = np.isin(sensors, self.hints.only)
            sensors = [name for name, wanted in zip(sensors, is_wanted, strict=True) if wanted]
            codes = np.r_[np.where(is_wanted, np.cumsum(is_wanted) - 1, -1), -1][codes]
        codes = codes.repeat(values.shape[1])
        kept = codes >= 0
        return repeats.from_cells(
            times[kept], codes[kept], values.ravel()[kept], sensors, self.hints, self.findings
        )


def _disowned(table: pd.DataFrame) -> np.ndarray:
    """The rows that their publisher says are no readings: PeMS's fills, UTD19's and the EEA's errors."""
    for name in table.columns:
        if vocabulary.is_named(name, "(pct |percent )?observed") and name.lower() != "observed":
            return (pd.to_numeric(table[name], errors="coerce") == 0).to_numpy()
    if "Validity" in table.columns and "Verification" in table.columns:
        return (pd.to_numeric(table["Validity"], errors="coerce") < 0).to_numpy()
    if "error" in table.columns and "detid" in table.columns:
        return (pd.to_numeric(table["error"], errors="coerce") == 1).to_numpy()
    return np.zeros(len(table), bool)
