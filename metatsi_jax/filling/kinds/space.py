"""A table as the channels that a model fills."""

import dataclasses
import functools
from collections.abc import Hashable, Iterator, Mapping
from typing import Protocol, get_args

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy.special import ndtri

from metatsi_jax.filling import arguments
from metatsi_jax.filling.kinds import category, direction, register
from metatsi_jax.filling.kinds.register_use import Use
from metatsi_jax.filling.kinds.timeline import Timeline
from metatsi_jax.filling.options import KindName, Kinds
from metatsi_jax.tables.runs import Runs


class Encoding(Protocol):
    """One sensor's way to its channels and back. Rows are in the order of the timeline."""

    def channels(
        self, readings: Float[np.ndarray, " rows"], timeline: Timeline
    ) -> Float[np.ndarray, "c rows"]:
        """What the model sees, with NaN where the readings do not say."""

    def restored(
        self,
        filled: Float[np.ndarray, "... c rows"],
        readings: Float[np.ndarray, " rows"],
        timeline: Timeline,
    ) -> Float[np.ndarray, "... rows"]:
        """Values that the sensor could have read, from filled channels."""

    def quantiles(
        self,
        filled: Float[np.ndarray, "c rows"],
        deviations: Float[np.ndarray, "c rows"],
        scores: Float[np.ndarray, " q"],
        readings: Float[np.ndarray, " rows"],
        timeline: Timeline,
    ) -> Float[np.ndarray, "q rows"]:
        """The values' quantiles at these normal scores, from the channels' standard deviations."""


ENCODINGS: dict[str, Encoding] = {"register": register, "direction": direction, "category": category}
_DETECTORS = {"register": register.is_evident, "direction": direction.is_evident}
_DESCRIPTIONS = {"register": "a meter's register", "direction": "a direction in degrees"}


@dataclasses.dataclass(frozen=True)
class ModelSpace:
    """Channel i belongs to sensor i. Sensors that need more channels have them after those."""

    index: pd.DatetimeIndex
    sensors: pd.Index
    readings: Float[np.ndarray, "rows n"]
    kind_of: list[str]  # by sensor
    detected: dict[Hashable, str]
    channels: Float[np.ndarray, "rows m"]
    owner: Int[np.ndarray, " m"]  # each channel's sensor

    @classmethod
    def of(cls, frame: pd.DataFrame, kinds: Kinds = None) -> "ModelSpace":
        """The table's channels. Sensors that `kinds` does not name have their kind detected."""
        values, timeline = arguments.readings(frame), Timeline.of(frame.index)
        detected: dict[Hashable, str] = {}
        kind_of, encoded = [], {}
        for sensor, (name, kind) in enumerate(zip(frame.columns, given(kinds, frame.columns), strict=True)):
            readings = values[timeline.order, sensor]
            if kind is None:
                evident = (each for each, test in _DETECTORS.items() if test(name, readings, timeline))
                kind = next(evident, "plain") if len(readings) else "plain"
                detected |= {name: _DESCRIPTIONS[kind]} if kind != "plain" else {}
            kind_of.append(kind)
            if kind in ENCODINGS and not np.isnan(readings).all():
                encoded[sensor] = timeline.unsorted(ENCODINGS[kind].channels(readings, timeline))
        channels, owner = values, np.arange(len(kind_of))
        if encoded:
            owner = np.r_[owner, np.repeat(list(encoded), [len(each) - 1 for each in encoded.values()])]
            channels = np.concatenate([values.T, *(each[1:] for each in encoded.values())]).T
            for sensor, each in encoded.items():
                channels[:, sensor] = each[0]
        return cls(frame.index, frame.columns, values, kind_of, detected, channels, owner)

    @property
    def kinds(self) -> dict[Hashable, str]:
        """The kinds of the sensors that are not plain."""
        return {name: kind for name, kind in zip(self.sensors, self.kind_of, strict=True) if kind != "plain"}

    @functools.cached_property
    def encoded(self) -> Int[np.ndarray, " k"]:
        """The sensors whose channels differ from their readings."""
        special = np.flatnonzero([kind in ENCODINGS for kind in self.kind_of])
        return special[~np.isnan(self.readings[:, special]).all(0)]

    @functools.cached_property
    def unencoded(self) -> Int[np.ndarray, " k"]:
        """The sensors that are their own channel."""
        return np.delete(np.arange(len(self.sensors)), self.encoded)

    def misreadings(self) -> Iterator[tuple[int, Int[np.ndarray, " k"]]]:
        """The sensor and the rows of each run in which a register jumps off its course and back."""
        for sensor in self.of_kind("register"):
            rows = np.arange(len(self.index))[self._timeline.order]
            read = np.flatnonzero(~np.isnan(self.readings[rows, sensor]))
            misread = ~np.isin(read, Use.of(self.readings[rows, sensor], self._timeline).rows)
            for first, last in zip(*Runs.of(misread), strict=True):
                yield sensor, rows[read[first : last + 1]]

    @property
    def frame(self) -> pd.DataFrame:
        """The channels as a table of plain sensors."""
        extra = [
            f"{self.sensors[self.owner[each]]} #{each}" for each in range(len(self.sensors), len(self.owner))
        ]
        return pd.DataFrame(self.channels, self.index, [*self.sensors, *extra] if extra else self.sensors)

    def of_kind(self, kind: str) -> Int[np.ndarray, " k"]:
        return np.flatnonzero([each == kind for each in self.kind_of])

    def channels_of(self, sensor: int) -> Int[np.ndarray, " c"]:
        return np.flatnonzero(self.owner == sensor)

    def with_rows(self, times: pd.DatetimeIndex) -> "ModelSpace":
        """The space with empty rows at these times before its own, for `restore` and `restore_layers`."""
        readings = np.concatenate([np.full((len(times), len(self.sensors)), np.nan), self.readings])
        return dataclasses.replace(self, index=times.append(self.index), readings=readings)

    def restore(self, sensor: int, filled: Float[np.ndarray, "... c rows"]) -> Float[np.ndarray, "... rows"]:
        """One sensor's values from its filled channels. Its readings come back as they are."""
        readings, order = self.readings[:, sensor], self._timeline.order
        if sensor in self.encoded:
            values = ENCODINGS[self.kind_of[sensor]].restored(
                filled[..., order], readings[order], self._timeline
            )
            return np.where(np.isnan(readings), self._timeline.unsorted(values), readings)
        return np.where(np.isnan(readings), filled[..., 0, :], readings)

    def restore_layers(
        self, sensor: int, layers: Float[np.ndarray, "layers c rows"], levels: tuple[float, ...]
    ) -> Float[np.ndarray, "layers rows"]:
        """An encoded sensor's fills and their quantiles at `levels`, from those of its channels."""
        value = self.restore(sensor, layers[0])[None]
        if not levels:
            return value
        scores, order = ndtri(levels), self._timeline.order
        centred = scores - scores.mean() if len(scores) > 1 else scores
        # The slope of the quantiles against their normal scores.
        deviations = np.tensordot(centred, layers[1:] - layers[0], 1) / max(centred @ centred, 1e-12)
        quantiles = ENCODINGS[self.kind_of[sensor]].quantiles(
            layers[0][:, order], deviations[:, order], scores, self.readings[order, sensor], self._timeline
        )
        return np.concatenate([value, self._timeline.unsorted(quantiles)])

    @functools.cached_property
    def _timeline(self) -> Timeline:
        return Timeline.of(self.index)


def given(kinds: Kinds, sensors: pd.Index) -> list[str | None]:
    """The kind that the option `kinds` gives each sensor, or None."""
    if not isinstance(kinds, str | Mapping | None):
        raise TypeError('`kinds` is one kind for all sensors, or a mapping such as {"meter 7": "register"}')
    named = dict.fromkeys(sensors, kinds) if isinstance(kinds, str) else kinds or {}
    if unknown := [name for name in named if name not in sensors]:
        raise ValueError(f"`kinds` names sensors that the table lacks: {unknown}")
    if unknown := [kind for kind in named.values() if kind not in get_args(KindName)]:
        raise ValueError(f"`kinds` are {', '.join(get_args(KindName))}; not {unknown[0]!r}")
    return [named.get(name) for name in sensors]
