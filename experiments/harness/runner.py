"""Runs an experiment's methods over its seeds, and writes its results."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import pandas as pd
from absl import app, flags, logging
from matplotlib.figure import Figure
from ml_collections import ConfigDict, config_flags

from experiments.harness.cases import Case, generator
from experiments.harness.cities import half
from experiments.harness.methods import Method
from experiments.harness.store import Store
from metatsi_jax.tables.corpus import City
from metatsi_jax.training.trainable import Params

Row = dict[str, Any]


def clock() -> float:
    """Processor time on a CPU, which other programs do not inflate, and wall time on an accelerator."""
    return time.process_time() if jax.default_backend() == "cpu" else time.perf_counter()


class Study:
    """One run of one experiment. Experiments that share a store share their scores and trained weights."""

    def __init__(self, config: ConfigDict, workdir: Path) -> None:
        workdir.mkdir(parents=True, exist_ok=True)
        self.config, self.workdir, self.store = (
            config,
            workdir,
            Store(Path(config.store or workdir / "store")),
        )
        self._diverged: set[str] = set()

    @property
    def seeds(self) -> range:
        return range(self.config.seed, self.config.seed + self.config.seeds)

    def methods(self, names: Sequence[str]) -> list[Method]:
        if unknown := [name for name in names if name not in self.config.catalogue]:
            raise ValueError(f"unknown methods {unknown}; choose from {self.config.catalogue.keys()}")
        return [Method.of(self.config.catalogue[name].to_dict()) for name in names]

    def case(self, city: City) -> Case:
        """The city at its own share of the config's range. The share is the same for every seed."""
        return Case(city, round(generator(0, city.name).uniform(*self.config.kept_range), 2))

    def source_cases(self, sources: Sequence[City]) -> list[Case]:
        """What the cross-city models are trained on."""
        return [self.case(half(city, 0) if self.config.halved else city) for city in sources]

    def weights(self, method: Method, training: Sequence[Case], seed: int) -> Params:
        return method.weights([case.trial(seed).seen for case in training], seed, self.store)

    def scores(self, method: Method, case: Case, training: Sequence[Case] = (), **labels: Any) -> list[Row]:
        """One row per seed. A method that is trained here learns from `training`, or else from the case."""
        start, name = clock(), case.city.name
        familiar = method.params is not None and name not in self.config.new_to_bundled_weights
        about = {
            "method": method.label,
            "city": name,
            "gaps": case.gaps,
            "maybe_pretrained_on_city": familiar,
        }
        rows, training = [], training or [case]
        for seed in self.seeds:
            sources = [each.trial(seed).seen for each in training]
            run = self.store.key(method, sources, seed) if method.schedule else None
            if run and run in self._diverged:  # it would only diverge again
                result = {"mae": math.nan, "mse": math.nan}
            else:
                result = method.score(case.trial(seed), sources, seed, self.store)
            if run and math.isnan(result["mae"]):
                self._diverged.add(run)
            rows.append(about | {"seed": seed} | result | labels)
        errors = ", ".join(f"{row['mae']:.3f}" for row in rows)
        print(f"{method.label} on {name}, {case.gaps}: MAE {errors} in {clock() - start:.0f} s", flush=True)
        return rows

    def results(self, rows: Sequence[Row]) -> pd.DataFrame:
        results = pd.DataFrame(rows)
        results.assign(simulated=not self.config.data).to_csv(self.workdir / "results.csv", index=False)
        return results

    def publish(self, *tables: str, **figures: Figure) -> None:
        publish(
            self.workdir, [*tables, *([] if self.config.data else ["The cities are simulated."])], **figures
        )


def publish(workdir: Path, tables: Sequence[str], **figures: Figure) -> None:
    """Writes table.md, and each figure as NAME.png."""
    text = "\n\n".join(tables)
    (workdir / "table.md").write_text(text + "\n", encoding="utf-8")
    for name, figure in figures.items():
        figure.savefig(workdir / f"{name}.png", dpi=80)
    print(f"\n{text}\n\nThe results are in {workdir}.")


def launch(run: Callable[[Study], None]) -> None:
    """A launcher's command line."""
    config = config_flags.DEFINE_config_file(
        "config", None, "The config file, then :smoke, :paper or :first_steps if wanted."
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
