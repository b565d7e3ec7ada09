"""A back-test's result: its scores, and how far each sensor's can be trusted."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

METHODS = ("model", "linear", "daily_profile")
FEW_READINGS = 5
_CIRCLE = 360
_CLEAR_MARGIN = 2  # standard errors


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """A back-test's result.

    Attributes:
        hidden: One row for each hidden reading: its `round`, `sensor`, `row` and `time`, the length of the
            `gap` that it lay in, the `reading`, whether that is a `peak` (in its sensor's top 5%), the fills
            of the `model` and of the `linear` and `daily_profile` methods, and the `lower` and `upper` ends.
        level: The share of readings that the intervals should hold.
        own_gaps: Whether the hidden stretches copy the table's own gaps.
        gaps: By sensor, the `fills` that the table needs, its `longest_gap` and the `longest_tested`.
        kinds: The kind of each sensor that is not "plain".
    """

    hidden: pd.DataFrame
    level: float
    own_gaps: bool
    gaps: pd.DataFrame | None = None
    kinds: Mapping[Hashable, str] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def overall(self) -> pd.DataFrame:
        """The scores of each method. Errors are in the table's units; biases and coverage are shares."""
        return self.scores(np.zeros(len(self.hidden), bool)).droplevel(0)

    @functools.cached_property
    def by_sensor(self) -> pd.DataFrame:
        """The scores of each tested sensor and method."""
        return self.scores(self.hidden["sensor"])

    @functools.cached_property
    def sensors(self) -> pd.DataFrame:
        """How well each sensor of the table was tested.

        The columns are those of `gaps`, the count of distinct hidden `readings`, and these flags:

        - `untested`: it has fills, but none of its readings could be hidden.
        - `few_readings`: its scores rest on fewer than five readings.
        - `worse_than_linear`: its mean error is above that of a straight line.
        - `clearly_worse`: it is so by two standard errors.
        - `gaps_too_long`: it could not be tested with even half of its longest gap.
        """
        excess = (self.misses("model").abs() - self.misses("linear").abs()).rename("excess")
        by_reading = excess.groupby([self.hidden["sensor"], self.hidden["row"]], observed=True).mean()
        tested = by_reading.groupby(level=0, observed=True).agg(["size", "mean", "sem"])
        gaps, zero = self.gaps, pd.Timedelta(0)
        if gaps is None:
            gaps = pd.DataFrame({"fills": 0, "longest_gap": zero, "longest_tested": zero}, tested.index)
        tested = tested.reindex(gaps.index)
        readings = tested["size"].fillna(0).astype(int)
        return gaps.assign(
            readings=readings,
            untested=(readings == 0) & (gaps["fills"] > 0),
            few_readings=readings.between(1, FEW_READINGS - 1),
            worse_than_linear=tested["mean"] > 0,
            clearly_worse=(tested["mean"] > _CLEAR_MARGIN * tested["sem"]) & (readings >= FEW_READINGS),
            gaps_too_long=(readings > 0) & (2 * gaps["longest_tested"] < gaps["longest_gap"]),
        )

    @property
    def untested_share(self) -> float:
        """The share of the table's fills that lie in sensors that could not be tested."""
        fills = self.sensors["fills"]
        return float(fills[self.sensors["untested"]].sum() / max(fills.sum(), 1))

    def misses(self, method: str = "model") -> pd.Series:
        """Each fill less its reading: the short way round for a direction, and 0 or 1 for a category.

        Args:
            method: "model", "linear" or "daily_profile".
        """
        miss = self.hidden[method] - self.hidden["reading"]
        miss = miss.mask(self._is("direction"), lambda turn: (turn + _CIRCLE / 2) % _CIRCLE - _CIRCLE / 2)
        return miss.mask(self._is("category"), (miss != 0).astype(float))

    def scores(self, groups: pd.Series | np.ndarray) -> pd.DataFrame:
        """The scores by group and method. Registers, directions and categories count in no bias.

        Args:
            groups: A label for each row of `hidden`.
        """
        reading, adds_up = self.hidden["reading"], ~self._is("register", "direction", "category")
        peak = self.hidden["peak"] & adds_up

        def mean(values: pd.Series) -> pd.Series:
            return values.groupby(groups, observed=True).mean()

        size, peak_size = (mean(reading.abs() * counted).replace(0, np.nan) for counted in (adds_up, peak))
        scores = {}
        for method in METHODS:
            miss = self.misses(method)
            scores[method] = pd.DataFrame(
                {
                    "hidden": miss.groupby(groups, observed=True).size(),
                    "mae": mean(miss.abs()),
                    "rmse": np.sqrt(mean(miss**2)),
                    "total_bias": mean(miss * adds_up) / size,
                    "peak_bias": mean(miss * peak) / peak_size,
                }
            )
        scores["model"]["coverage"] = mean(self._covered())
        table = pd.concat(scores, names=["method"]).swaplevel()
        return table.iloc[np.arange(len(table)).reshape(len(METHODS), -1).T.ravel()]

    def _covered(self) -> pd.Series:
        """A direction's interval runs clockwise from `lower` to `upper`."""
        reading, lower, upper = (self.hidden[name] for name in ("reading", "lower", "upper"))
        on_arc = ((reading - lower) % _CIRCLE <= (upper - lower) % _CIRCLE) | (upper - lower >= _CIRCLE)
        return reading.between(lower, upper).mask(self._is("direction"), on_arc)

    def _is(self, *kinds: str) -> pd.Series:
        return self.hidden["sensor"].isin([name for name, kind in self.kinds.items() if kind in kinds])
