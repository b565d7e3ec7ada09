"""Runs an experiment's cells, each at most once, and writes its results."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from absl import app, flags, logging
from matplotlib.figure import Figure
from ml_collections import ConfigDict, config_flags

from experiments.harness.methods import Bundled, Context, Method, digest
from experiments.harness.tasks import Task, half, hide
from metatsi_jax.tables.corpus import City
from metatsi_jax.training.trainer import DivergedError

Row = dict[str, Any]


def clock() -> float:
    """Processor time on a CPU, which other programs do not inflate, and wall time on an accelerator."""
    return time.process_time() if jax.default_backend() == "cpu" else time.perf_counter()


class Study:
    """One run of one experiment. Experiments that share a store share their finished cells and models."""

    def __init__(self, config: ConfigDict, workdir: Path) -> None:
        self.config, self.workdir = config, workdir
        self.store = Path(config.store or workdir / "store")
        for folder in (workdir, self.store / "cells"):
            folder.mkdir(parents=True, exist_ok=True)

    def methods(self, names: Sequence[str]) -> list[Any]:
        if unknown := [name for name in names if name not in self.config.catalogue]:
            raise ValueError(f"unknown methods {unknown}; choose from {self.config.catalogue.keys()}")
        return [self.config.catalogue[name] for name in names]

    def task(self, city: City, kept: float | None = None) -> Task:
        """Without `kept`, the city's share is drawn from the config's range."""
        return hide(city, kept or tuple(self.config.kept_range), self.config.seed)

    def source_tasks(self, sources: Sequence[City]) -> list[Task]:
        """What the cross-city models are trained on."""
        return [self.task(half(city, 0) if self.config.halved else city) for city in sources]

    def context(self, training: Sequence[Task]) -> Context:
        return Context([task.seen for task in training], self.store, self.config.seed)

    def cell(self, title: str, key: str, compute: Callable[[], Row]) -> Row:
        """The stored result, or else a new one."""
        path = self.store / "cells" / f"{key}.json"
        if not path.exists():
            start = clock()
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps(compute() | {"cell_seconds": round(clock() - start, 1)}))
            partial.replace(path)
            print(title, path.read_text(), flush=True)
        return json.loads(path.read_text())

    def score(self, method: Method, task: Task, training: Sequence[Task] = (), **labels: Any) -> Row:
        """One method's errors on one task. A learned method trains on `training`, or else on the task."""
        context, city = self.context(training or [task]), task.truth.name

        def compute() -> Row:
            try:
                errors = task.errors(method.fill(task.seen, context))
            except DivergedError:  # a result of that setting, and no reason to lose the other cells
                errors = np.array(np.nan)
            return {"mae": float(np.abs(errors).mean()), "mse": float((errors**2).mean())}

        title = f"{method.label} on {city} at {task.kept:.1%}:"
        result = self.cell(title, digest(method.key(context), task.truth, task.seen), compute)
        familiar = (
            isinstance(method, Bundled)
            and method.pretrained
            and city not in self.config.new_to_bundled_weights
        )
        row = {"method": method.label, "city": city, "kept": task.kept, "maybe_pretrained_on_city": familiar}
        return row | result | labels

    def results(self, rows: Sequence[Row]) -> pd.DataFrame:
        results = pd.DataFrame(rows)
        results.assign(simulated=not self.config.data).to_csv(self.workdir / "results.csv", index=False)
        return results

    def publish(self, *tables: str, **figures: Figure) -> None:
        """Writes table.md, and each figure as NAME.png."""
        text = "\n\n".join(tables) + ("" if self.config.data else "\n\nThe cities are simulated.")
        (self.workdir / "table.md").write_text(text + "\n", encoding="utf-8")
        for name, figure in figures.items():
            figure.savefig(self.workdir / f"{name}.png", dpi=80)
        print(f"\n{text}\n\nThe results are in {self.workdir}.")


def launch(run: Callable[[Study], None]) -> None:
    """A launcher's command line."""
    config = config_flags.DEFINE_config_file(
        "config", None, "The config file, then :smoke or :paper if wanted."
    )
    workdir = flags.DEFINE_string("workdir", None, "Where the results go.", required=True)
    flags.mark_flag_as_required("config")

    def main(_: Sequence[str]) -> None:
        logging.set_verbosity(logging.ERROR)
        try:
            run(Study(config.value, Path(workdir.value)))
        except ValueError as error:
            raise SystemExit(f"error: {error}") from error

    app.run(main)
