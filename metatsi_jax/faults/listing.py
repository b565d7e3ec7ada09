"""`suspects` and `drop_suspects`."""

import collections
from collections.abc import Iterator
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd
from jaxtyping import Int

from metatsi_jax.faults import evidence
from metatsi_jax.faults.evidence import Evidence
from metatsi_jax.filling import Filling, FillOptions, ModelSpace, arguments, takes_fill_options
from metatsi_jax.filling.frames import Table
from metatsi_jax.filling.preparing import open_to_gaps
from metatsi_jax.tables.neighbours import Neighbours
from metatsi_jax.tables.screening import Fault

_COLUMNS = ["sensor", "start", "end", "kind", "readings", "value", "expected", "score"]


@takes_fill_options
def suspects(table: pd.DataFrame | pd.Series, **options: Unpack[FillOptions]) -> pd.DataFrame:
    """Lists the runs of readings that are probably wrong. No reading is changed.

    Runs that break a sensor's habits are hidden and filled, and those that lie far from their fills are
    listed. That takes one fill at most. `max_gap`, `extend` and `statistic` have no effect.

    Args:
        table: A DataFrame with one column per sensor, or a Series, indexed by time and with NaN in its gaps.

    Returns:
        One row for each run. It has the `sensor`, the `start` and `end` (inclusive), the `kind` ("spike",
        "dead", "frozen", "shift" or "drift"), the count of its `readings`, their mean `value`, the mean that
        the model `expected`, and a `score`: their distance in the model's standard deviations. For a meter's
        register, `value` and `expected` are its use per hour, except for readings that jump off its course
        and back, whose score is infinite.
    """
    frame = arguments.as_frame(table)
    listed = [
        (frame.columns[sensor], frame.index[rows].min(), frame.index[rows].max(), kind, len(rows), *numbers)
        for sensor, rows, kind, *numbers in ([] if frame.empty else _found(frame, options))
    ]
    dtypes = {"start": frame.index.dtype, "end": frame.index.dtype, "readings": int}
    return pd.DataFrame(listed, columns=_COLUMNS).astype(dtypes | dict.fromkeys(_COLUMNS[-3:], float))


def drop_suspects(table: Table, found: pd.DataFrame | None = None) -> Table:
    """Makes gaps of suspect runs, so that `impute` fills them.

    Args:
        table: A DataFrame with one column per sensor, or a Series, indexed by time.
        found: The runs to drop, with the columns `sensor`, `start` and `end`. By default they are all of
            `suspects(table)`.
    """
    frame = arguments.as_frame(table)
    found = suspects(frame) if found is None else found
    if not isinstance(found, pd.DataFrame) or not {"sensor", "start", "end"} <= set(found.columns):
        raise ValueError("`found` needs the columns sensor, start and end, as `suspects` gives them")
    if unknown := [name for name in found["sensor"].unique() if name not in frame.columns]:
        raise ValueError(f"`found` names sensors that the table lacks: {unknown}")
    dropped, order = np.zeros(frame.shape, bool), np.argsort(frame.index, kind="stable")
    starts, ends = (arguments.wanted_times(found[end], frame.index) for end in ("start", "end"))
    times = frame.index[order]
    for name, first, stop in zip(
        found["sensor"], times.searchsorted(starts), times.searchsorted(ends, "right"), strict=True
    ):
        dropped[
            np.ix_(order[first:stop], np.atleast_1d(np.arange(frame.shape[1])[frame.columns.get_loc(name)]))
        ] = True
    return open_to_gaps(table).mask(dropped.reshape(table.shape)) if dropped.any() else table


class _Suspect(NamedTuple):
    sensor: int
    rows: Int[np.ndarray, " k"]
    kind: str
    value: float
    expected: float
    score: float


def _found(frame: pd.DataFrame, options: FillOptions) -> list[_Suspect]:
    job = Filling.of(frame, **options)
    space, steps = job.space, job.gridded.grid.steps
    levelled = {sensor for sensor, kind in enumerate(space.kind_of) if kind not in ("direction", "category")}
    faults, usual = evidence.proposed(job.gridded, levelled, options["progress"])
    # Of the others, only a direction can be frozen, and its first channel shows that.
    vanes = set(space.of_kind("direction"))
    rows = job.rows_of(
        [
            each
            for each in faults
            if each.sensor in levelled or (each.sensor in vanes and each.kind != "spike")
        ]
    )
    del job  # frees its grid before the next is made
    found = [
        _Suspect(each.fault.sensor, rows[each.fault], each.fault.kind, each.value, each.expected, each.score)
        for each in evidence.confirmed(list(_weighed(space, rows, usual, options)), steps)
    ]
    for place, each in enumerate(found):
        if each.sensor in vanes:
            found[place] = each._replace(
                kind="frozen", value=space.readings[each.rows[0], each.sensor], expected=np.nan
            )
    for sensor, inside in space.misreadings():
        found.append(_Suspect(sensor, inside, "spike", space.readings[inside, sensor].mean(), np.nan, np.inf))
    return sorted(found, key=lambda each: (each.sensor, frame.index[each.rows].min()))


def _weighed(
    space: ModelSpace,
    rows: dict[Fault, Int[np.ndarray, " k"]],
    usual: dict[int, Neighbours],
    options: FillOptions,
) -> Iterator[Evidence]:
    """Hides the rows of all proposed faults at once, and compares each with its fill."""
    if not rows:
        return
    hidden, by_sensor = np.zeros(space.channels.shape, bool), collections.defaultdict(list)
    for fault, inside in rows.items():
        hidden[np.ix_(inside, space.channels_of(fault.sensor))] = True
        by_sensor[fault.sensor].append(fault)
    plain: FillOptions = {**options, "kinds": "plain", "max_gap": None, "bounds": None}
    job = Filling.of(space.frame.mask(hidden), only=hidden, **plain)
    for sensors, layers in job.answers(evidence.REQUEST):
        for place, sensor in enumerate(sensors):
            for fault in by_sensor[sensor]:
                read, answers = space.channels[rows[fault], sensor], layers[:, place, rows[fault]]
                yield evidence.weighed(fault, read, answers, usual[sensor])
