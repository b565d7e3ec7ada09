"""`suspects` and `drop_suspects`."""

import collections
from typing import Unpack

import numpy as np
import pandas as pd
from jaxtyping import Int

from metatsi_jax.faults import evidence
from metatsi_jax.faults.evidence import Evidence
from metatsi_jax.filling import Filling, FillOptions, arguments, takes_fill_options
from metatsi_jax.filling.frames import Table
from metatsi_jax.filling.preparing import open_to_gaps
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
        register, `value` and `expected` are its use per hour.
    """
    frame = arguments.as_frame(table)
    found, rows, steps = ([], {}, 1) if frame.empty else weighed(frame, options)
    listed = [
        (
            frame.columns[each.fault.sensor],
            *frame.index[rows[each.fault]].sort_values()[[0, -1]],
            each.fault.kind,
            len(rows[each.fault]),
            each.value,
            each.expected,
            each.score,
        )
        for each in sorted(evidence.confirmed(found, steps))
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


def weighed(
    frame: pd.DataFrame, options: FillOptions
) -> tuple[list[Evidence], dict[Fault, Int[np.ndarray, " k"]], int]:
    """The evidence on every proposed fault, the rows of each, and the steps of the table's grid."""
    job = Filling.of(frame, **options)
    space, gridded = job.space, job.gridded
    levelled = {sensor for sensor, kind in enumerate(space.kind_of) if kind not in ("direction", "category")}
    faults, usual = evidence.proposed(gridded, levelled, options["progress"])
    faults = [fault for fault in faults if fault.sensor in levelled or fault.kind == "frozen"]
    rows, steps = (
        job.rows_of([fault for fault in faults if fault.sensor < frame.shape[1]]),
        gridded.grid.steps,
    )
    del job, gridded
    hidden, by_sensor = np.zeros(space.channels.shape, bool), collections.defaultdict(list)
    for fault, inside in rows.items():
        hidden[np.ix_(inside, space.channels_of(fault.sensor))] = True
        by_sensor[fault.sensor].append(fault)
    if not rows:
        return [], rows, steps

    plain: FillOptions = {**options, "kinds": "plain", "max_gap": None, "bounds": None}
    found = []
    for sensors, layers in Filling.of(space.frame.mask(hidden), only=hidden, **plain).answers(
        evidence.REQUEST
    ):
        for place, sensor in enumerate(sensors):
            for fault in by_sensor[sensor]:
                read, answers = space.channels[rows[fault], sensor], layers[:, place, rows[fault]]
                found.append(evidence.weighed(fault, read, answers, usual[sensor]))
    return found, rows, steps
