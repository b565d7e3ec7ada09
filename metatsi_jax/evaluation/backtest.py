"""`evaluate`: hides readings, fills them, and scores the fills beside two simple methods."""

import operator
import warnings
from collections.abc import Iterable
from typing import Unpack

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from numpy.typing import ArrayLike

from metatsi_jax.evaluation.rounds import Rounds, affordable_rounds
from metatsi_jax.evaluation.scores import Evaluation
from metatsi_jax.filling import Filling, FillOptions, LeftEmptyWarning, arguments, fill, takes_fill_options
from metatsi_jax.filling.rows import gap_lengths
from metatsi_jax.filling.weights import resolve
from metatsi_jax.models.interface import Request

_SIMPLE_METHODS = {"linear": "linear", "daily_profile": "profile"}
_PEAK_QUANTILE = 0.95
_FEWEST_HIDDEN = 10


@takes_fill_options
def evaluate(
    table: pd.DataFrame | pd.Series,
    level: float = 0.9,
    *,
    mask: pd.DataFrame | pd.Series | ArrayLike | None = None,
    rounds: int | None = None,
    seed: int = 0,
    **options: Unpack[FillOptions],
) -> Evaluation:
    """Measures `estimate` on this table, by hiding readings in the shape of its own gaps.

    Args:
        table: A DataFrame with one column per sensor, or a Series, indexed by time and with NaN in its gaps.
        level: The share of readings, from 0.5 to 0.99, that the intervals should hold.
        mask: True at exactly the readings to hide and score, in one round. It has the table's shape.
        rounds: How often to hide a tenth of the readings. By default five, or fewer for a large table.
        seed: Chooses the readings to hide.
    """
    frame, request = arguments.as_frame(table), Request.of(options["statistic"], level)
    options["model"] = resolve(options["model"])
    _check(frame, rounds, mask is not None)
    given = None if mask is None else _given_mask(mask, frame)
    with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):
        wanted, findings = operator.attrgetter("wanted", "findings")(Filling.of(frame, **options))
        cadence = findings.cadence.total_seconds()
        masks: Iterable[np.ndarray] = [] if given is None else [given]
        own_gaps = False
        if given is None:
            trial = Rounds(frame, wanted, findings.cadence, options["max_gap"])
            rounds = rounds or affordable_rounds(frame.size)
            masks, own_gaps = trial.masks(np.random.default_rng(seed), rounds), trial.gaps.is_own
        results = [
            _round(frame, each, request, cadence, options).assign(round=number)
            for number, each in enumerate(masks)
        ]
    if given is None and sum(map(len, results)) < _FEWEST_HIDDEN:
        raise ValueError("the table has too few readings to hide some and score their fills")
    hidden = pd.concat(results, ignore_index=True)
    hidden.insert(0, "round", hidden.pop("round"))
    if given is not None and len(hidden) < given.sum():
        raise ValueError(
            f"`mask` leaves nothing to fill {given.sum() - len(hidden):,} of its cells from; "
            "keep some readings of every sensor"
        )
    tested = hidden.pop("tested").groupby(hidden["sensor"], observed=False).max().fillna(0)
    gaps = {
        "fills": wanted.sum(1),
        "longest_gap": pd.to_timedelta(_longest_gaps(frame, wanted, cadence), "s"),
        "longest_tested": pd.to_timedelta(tested.to_numpy(), "s"),
    }
    sensors = frame.columns.to_flat_index().rename("sensor")
    return Evaluation(hidden, level, own_gaps, pd.DataFrame(gaps, sensors), findings.kinds)


def _check(frame: pd.DataFrame, rounds: int | None, has_mask: bool) -> None:
    if rounds is not None and has_mask:
        raise ValueError("a `mask` is scored once; leave out `rounds`")
    if rounds is not None and rounds < 1:
        raise ValueError(f"`rounds` is at least 1, not {rounds}")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"the column name {name!r} is a duplicate; scores need one name for each sensor")
    if np.isnan(arguments.readings(frame)).all():
        raise ValueError("the table has no readings")


def _given_mask(
    mask: pd.DataFrame | pd.Series | ArrayLike, frame: pd.DataFrame
) -> Bool[np.ndarray, "n rows"]:
    """The readings that the mask marks. A gap that it marks has nothing to score."""
    if isinstance(mask, pd.DataFrame | pd.Series):
        same_columns = isinstance(mask, pd.Series) or mask.columns.equals(frame.columns)
        if not (same_columns and mask.index.equals(frame.index)):
            raise ValueError("`mask` needs the table's own index and columns, in the same order")
    marks = np.asarray(mask)
    marks = marks[:, None] if marks.ndim == 1 else marks
    if marks.shape != frame.shape:
        raise ValueError(f"`mask` has the shape {np.shape(marks)}, but the table has {frame.shape}")
    if not pd.DataFrame(marks).isin([0, 1]).all(axis=None):
        raise ValueError("`mask` holds only True and False")
    hidden = marks.astype(bool) & frame.notna().to_numpy()
    if not hidden.any():
        raise ValueError("`mask` marks no reading: it is True at the readings to hide")
    return hidden.T


def _simple(options: FillOptions, model: str) -> FillOptions:
    return options | {"model": model, "covariates": None, "progress": False}


def _round(
    frame: pd.DataFrame,
    hidden: Bool[np.ndarray, "n rows"],
    request: Request,
    cadence: float,
    options: FillOptions,
) -> pd.DataFrame:
    """One row for each hidden reading that could be filled."""
    values, (sensor, row) = arguments.readings(frame), np.nonzero(hidden)
    masked = pd.DataFrame(np.where(hidden.T, np.nan, values), frame.index, frame.columns, copy=False)

    def fills(request: Request, options: FillOptions) -> list[Float[np.ndarray, " cells"]]:
        layers = fill(masked, request, only=hidden.T, **options | {"max_gap": None}).layers
        return [arguments.readings(layer)[row, sensor] for layer in layers]

    gap, tested, peak = np.concatenate(
        [_surroundings(frame.index, values[:, each], hidden[each], cadence) for each in np.unique(sensor)], 1
    )
    columns = {
        "sensor": pd.Categorical.from_codes(sensor, frame.columns.to_flat_index()),
        "row": row,
        "time": frame.index[row],
        "gap": pd.to_timedelta(gap, "s"),
        "tested": tested,
        "reading": values[row, sensor],
        "peak": peak > 0,
    }
    columns |= {name: fills(Request(), _simple(options, model))[0] for name, model in _SIMPLE_METHODS.items()}
    columns |= dict(zip(("model", "lower", "upper"), fills(request, options), strict=True))
    return pd.DataFrame(columns).dropna()


def _surroundings(
    index: pd.DatetimeIndex,
    values: Float[np.ndarray, " rows"],
    hidden: Bool[np.ndarray, " rows"],
    cadence: float,
) -> Float[np.ndarray, "3 cells"]:
    """For one sensor's hidden readings: the gap, the length of gap that it tests, and whether it is a peak.

    A reading at the edge of a long gap is as easy to fill as one in a short gap, so it tests no more than
    twice its distance from the nearest reading that is left.
    """
    seen, seconds = np.where(hidden, np.nan, values), (index - index[0]).total_seconds().to_numpy()
    (gap,) = gap_lengths(index, seen[:, None], index, cadence)[:, hidden]
    left, times = np.r_[-np.inf, np.sort(seconds[~np.isnan(seen)]), np.inf], seconds[hidden]
    after = np.searchsorted(left, times)
    distance = np.minimum(left[after] - times, times - left[after - 1])
    return np.stack(
        [gap, np.minimum(gap, 2 * distance), values[hidden] >= np.nanquantile(values, _PEAK_QUANTILE)]
    )


def _longest_gaps(frame: pd.DataFrame, wanted: Bool[np.ndarray, "n rows"], cadence: float) -> list[float]:
    values = arguments.readings(frame)
    return [
        gap_lengths(frame.index, values[:, [sensor]], frame.index, cadence)[0].max(where=cells, initial=0)
        for sensor, cells in enumerate(wanted)
    ]
