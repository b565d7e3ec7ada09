"""`fine_tune`: trains the city model on a user's tables, and compares it with the bundled weights."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from metatsi_jax.evaluation.backtest import evaluate
from metatsi_jax.filling import arguments
from metatsi_jax.filling.arguments import Holidays
from metatsi_jax.filling.gridded import GriddedTable
from metatsi_jax.filling.weights import ModelChoice, Trained, resolve
from metatsi_jax.models.city.episodes import CityEpisodes, Shape
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.grid import clock_seconds
from metatsi_jax.training import checkpoints
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainer import train

FINE_TUNING = Schedule(steps=500, batch_size=1, learning_rate=3e-4, optimiser="muon")
FROM_SCRATCH = Schedule(steps=10_000, batch_size=1, learning_rate=3e-3, optimiser="muon", weight_decay=0.02)

_FEWEST_DAYS = 4
_EPISODE_CELLS = 12_000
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
    `from_scratch` keeps the size of `model` but not its weights.
    """
    start, folder = resolve(model), Path(workdir).expanduser()
    if not isinstance(start.model, CityModel):
        raise ValueError(f"only the city model can be trained here, not {start.model.name}")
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
        start.model,
        schedule,
        _episodes(training, simulated_share=0.4 if from_scratch else 0.1),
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
    draw, rng = _episodes(held_out, simulated_share=0), np.random.default_rng(seed)
    result = start.model.calibrated(params, [draw(rng, 1) for _ in range(_CALIBRATION_EPISODES)])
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
    return dataclasses.replace(default, steps=steps, learning_rate=learning_rate, seed=seed)


def _episodes(cities: list[City], simulated_share: float) -> CityEpisodes:
    shapes = [_shape(city) for city in cities]
    return CityEpisodes(
        cities, {shape: shapes.count(shape) for shape in shapes}, simulated_share, augment=False
    )


def _shape(city: City) -> Shape:
    """A crop that fits the city, from a few sizes, since each shape is compiled once."""
    sensors = min(2 ** int(np.log2(city.sensors)), 16 if city.slots <= 96 else 8)
    most = np.clip(_EPISODE_CELLS // (sensors * city.slots), 1, city.days)
    return sensors, max(days for days in (1, 2, 3, 4, 7, 14, 28, 56) if days <= most), city.slots
