"""Measures the front door: its accuracy on a folder of cities, its speed and its memory."""

import pandas as pd
from scipy.stats import gmean

from experiments.harness.accuracy import accuracy
from experiments.harness.runner import Study, launch
from experiments.harness.timing import scale, speed


def run(study: Study) -> None:
    config, tables = study.config, []
    if "accuracy" in config.parts:
        results = study.results(accuracy(config).to_dict("records"))
        summary = {
            "ratio": ("ratio", gmean),
            "worst_ratio": ("ratio", "max"),
            "total_bias": ("total_bias", "mean"),
            "coverage": ("coverage", "mean"),
            "lowest_coverage": ("coverage", "min"),
        }
        for group in (results["scenario"], results["city"], pd.Series("all", results.index)):
            tables.append(results.groupby(group, sort=False).agg(**summary).to_markdown(floatfmt=".3f"))
    for part, measure in {"speed": speed, "scale": scale}.items():
        if part in config.parts:
            figures = measure(config, study.store)
            figures.to_csv(study.workdir / f"{part}.csv")
            tables.append(figures.to_markdown(floatfmt=".2f"))
    study.publish(*tables)


if __name__ == "__main__":
    launch(run)
