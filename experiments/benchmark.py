"""Measures the library as users call it: its accuracy, its speed and its memory."""

import warnings

from experiments.benchmarks.long_tables import years
from experiments.benchmarks.published import aqi36, tsi_bench
from experiments.benchmarks.short_tables import accuracy
from experiments.benchmarks.timing import scale, speed
from experiments.harness.runner import Study, launch, publish
from metatsi_jax import LeftEmptyWarning

PARTS = {part.__name__: part for part in (accuracy, years, aqi36, tsi_bench, speed, scale)}


def run(study: Study) -> None:
    """Writes PART.csv for each part, and all their tables in table.md."""
    if unknown := [name for name in study.config.parts if name not in PARTS]:
        raise ValueError(f"unknown parts {unknown}; choose from {', '.join(PARTS)}")
    sections = []
    for name in study.config.parts:
        with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):
            results, tables = PARTS[name](study.config)
        results.to_csv(study.workdir / f"{name}.csv", index=False)
        sections += [f"## {name}", *tables]
    publish(study.workdir, sections)


if __name__ == "__main__":
    launch(run)
