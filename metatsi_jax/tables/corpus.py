"""Collections of cities to train and test on."""

import dataclasses
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from metatsi_jax.tables.grid import Grid, cadence, clock_seconds


@dataclasses.dataclass(frozen=True)
class City:
    """A table on a regular grid of whole days, with NaN in the gaps."""

    name: str
    values: Float[np.ndarray, "n t"]
    weekday: Int[np.ndarray, " d"]

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame) -> "City":
        seconds, values = clock_seconds(frame.index), frame.to_numpy(float)
        grid = Grid.covering(seconds, cadence(seconds, values))
        return cls(name, grid.place(seconds, values), grid.weekdays())

    def to_frame(self) -> pd.DataFrame:
        """The table on nominal dates that start on the right weekday."""
        start = pd.Timestamp("2024-01-01") + pd.Timedelta(days=self.weekday[0])
        times = pd.date_range(start, periods=self.values.shape[1], freq=pd.Timedelta(days=1) / self.slots)
        return pd.DataFrame(self.values.T, times, [f"sensor_{each}" for each in range(self.sensors)])

    @property
    def sensors(self) -> int:
        return len(self.values)

    @property
    def days(self) -> int:
        return len(self.weekday)

    @property
    def slots(self) -> int:
        return self.values.shape[1] // self.days

    def with_values(self, values: Float[np.ndarray, "n t"]) -> "City":
        return dataclasses.replace(self, values=values)

    def crop(self, sensors: np.ndarray | slice, first_day: int, days: int) -> "City":
        steps = slice(first_day * self.slots, (first_day + days) * self.slots)
        return City(self.name, self.values[sensors, steps], self.weekday[first_day : first_day + days])

    def head(self, sensors: int, steps: int) -> "City":
        """At most this many sensors, evenly spread, over the first whole days within `steps`."""
        chosen = np.linspace(0, self.sensors - 1, min(sensors, self.sensors)).round().astype(int)
        return self.crop(chosen, 0, max(steps // self.slots, 1))

    def coarsened(self, slots: int) -> "City":
        """Means over longer steps. A step with any gap in it is a gap."""
        return self.with_values(self.values.reshape(self.sensors, self.days * slots, -1).mean(2))


def load_corpus(folder: str | Path, names: Collection[str] = ()) -> list[City]:
    """The named wide Parquet files of a folder, or all of them."""
    paths = [Path(folder, f"{name}.parquet") for name in names] or sorted(Path(folder).glob("*.parquet"))
    if not paths:
        raise FileNotFoundError(f"no Parquet files in {folder}")
    cities = []
    for path in paths:
        frame = pd.read_parquet(path)
        if not isinstance(frame.index, pd.DatetimeIndex):
            raise ValueError(f"{path}: a corpus file needs timestamps as its index and one column a sensor")
        cities.append(City.from_frame(path.stem, frame))
    return cities
