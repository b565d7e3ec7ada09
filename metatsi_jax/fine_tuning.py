"""`fine_tune`: trains a model on a user's tables, and compares it with the bundled weights."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import jax
import numpy as np
import pandas as pd

from metatsi_jax.evaluation.backtest import evaluate
from metatsi_jax.filling import arguments
from metatsi_jax.filling.arguments import Holidays
from metatsi_jax.filling.gridded import GriddedTable
from metatsi_jax.filling.weights import ModelChoice, Trained, resolve
from metatsi_jax.models.interface import Model
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.grid import clock_seconds
from metatsi_jax.training import checkpoints
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainer import train

FINE_TUNING = Schedule(steps=500, learning_rate=3e-4, optimiser="muon")
FROM_SCRATCH = Schedule(steps=10_000, learning_rate=3e-3, optimiser="muon", weight_decay=0.02)

_FEWEST_DAYS = 4
_CALIBRATION_EPISODES = 40
_CHECKPOINT_EVERY = 100


@dataclasses.dataclass(frozen=True)
class Tuning:
    """`scores` has a row a table: each model's mean error and coverage on days that training never saw."""

    trained: Trained
    scores: pd.DataFrame

    @property
    def error_ratio(self) -> float:
        """The trained model's error over the bundled one's, as a geometric mean. Below 1 is better."""
        return float(np.exp(np.log(self.scores["trained_mae"] / self.scores["bundled_mae"]).mean()))


def fine_tune(
    tables: Mapping[str, pd.DataFrame],
    workdir: str | os.PathLike,
    *,
    model: ModelChoice = "city",
    from_scratch: bool = False,
    steps: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    holidays: Holidays = None,
    progress: bool = False,
) -> Tuning:
    """Trains on the first three quarters of each named table's days; the rest calibrate and score the result.

    The same call resumes an interrupted run. Afterwards `model=workdir` fills with the result.
    Each update takes one episode per local device.

    Args:
        tables: A table for each city, by name.
        workdir: Holds the run and its result.
        model: The weights to start from.
        from_scratch: Keeps the size of `model` but starts from random weights.
        steps: The number of updates: 500, or 10,000 from scratch.
        learning_rate: Its peak: 0.0003, or 0.003 from scratch.
        seed: Chooses the training episodes.
        holidays: As in `impute`.
        progress: Whether to show progress on a terminal.
    """
    start, folder = resolve(model), Path(workdir).expanduser()
    if start.params is None:
        raise ValueError(
            f"{start.model.name} has no weights to train; it is fitted to each table that it fills"
        )
    learned = cast(Model, start.model)
    schedule = _schedule(FROM_SCRATCH if from_scratch else FINE_TUNING, steps, learning_rate, seed)
    if not tables:
        raise ValueError("there is no table to train on")
    splits = [_split(name, table, holidays) for name, table in tables.items()]
    training, held_out = [split.training for split in splits], [split.held_out for split in splits]
    if (folder / "checkpoints").exists() and checkpoints.latest_step(folder / "run") is None:
        raise ValueError(
            f"{folder} already holds checkpoints, which this would replace; choose a new `workdir`"
        )
    folder.mkdir(parents=True, exist_ok=True)

    first_weights = None if from_scratch else start.params
    params = train(
        learned,
        schedule,
        learned.episodes(training, simulated_share=0.4 if from_scratch else 0.1),
        folder / "run",
        params=first_weights,
        checkpoint_every=_CHECKPOINT_EVERY,
        data={
            "sha256": checkpoints.checksum(
                [first_weights, [(city.values, city.weekday) for city in training]]
            )
        },
        progress=progress,
    )
    draw, rng = learned.episodes(held_out, simulated_share=0), np.random.default_rng(seed)
    result = learned.calibrated(params, [draw(rng, 1) for _ in range(_CALIBRATION_EPISODES)])
    checkpoints.export(folder, result, params)

    trained = Trained(result, params)
    scores = [split.compare(trained, holidays, progress) for split in splits]
    return Tuning(trained, pd.DataFrame(scores, list(tables)))


@dataclasses.dataclass(frozen=True)
class _Split:
    frame: pd.DataFrame
    training: City
    held_out: City
    is_held_out: np.ndarray  # by row of the frame

    def compare(self, trained: Trained, holidays: Holidays, progress: bool) -> dict[str, float]:
        """Both models fill the same hidden readings, and see the whole table as they would in use."""
        scores: dict[str, float] = {}
        for name, model in (("bundled", resolve("city")), ("trained", trained)):
            evaluation = evaluate(self.frame, model=model, holidays=holidays, progress=progress)
            groups = self.is_held_out[evaluation.hidden["row"]]
            row = evaluation.scores(groups).reindex([(True, "model")]).iloc[0]
            scores |= {"hidden": groups.sum(), f"{name}_mae": row["mae"], f"{name}_coverage": row["coverage"]}
        return scores


def _split(name: str, table: pd.DataFrame, holidays: Holidays) -> _Split:
    frame = arguments.as_frame(table)
    gridded = GriddedTable.of(
        frame.index, arguments.readings(frame), None, arguments.holiday_seconds(holidays, frame.index)
    )
    city, sensors = gridded.city, gridded.sensors_with_readings
    days = np.flatnonzero(~np.isnan(city.values).reshape(city.sensors, city.days, -1).all((0, 2)))
    if len(days) < _FEWEST_DAYS:
        raise ValueError(f"{name}: training needs readings on at least {_FEWEST_DAYS} days, not {len(days)}")
    cut = int(days[-(len(days) // 4)])
    training, held_out = (
        city.crop(sensors, days[0], cut - days[0]),
        city.crop(sensors, cut, days[-1] + 1 - cut),
    )
    return _Split(
        frame, training, held_out, gridded.grid.cells(clock_seconds(frame.index)) >= cut * city.slots
    )


def _schedule(default: Schedule, steps: int | None, learning_rate: float | None, seed: int) -> Schedule:
    steps = default.steps if steps is None else steps
    learning_rate = default.learning_rate if learning_rate is None else learning_rate
    if not (steps >= 1 and learning_rate > 0 and seed >= 0):
        raise ValueError("`steps` and `learning_rate` must be above zero, and `seed` not below")
    return dataclasses.replace(
        default, batch_size=jax.local_device_count(), steps=steps, learning_rate=learning_rate, seed=seed
    )
