"""The city model without each group of its estimators."""

from experiments.harness.cases import Case
from experiments.harness.cities import load_cities
from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch


def run(study: Study) -> None:
    config, rows = study.config, []
    sources, targets = load_cities(config, "sources", "targets")
    (full,) = study.methods(["small_city"])
    # The city model learns by hiding readings of complete tables, so it trains on the sources.
    complete = [Case(city, 1.0) for city in sources]
    for groups in config.without:
        method = full.varied(f"no {' or '.join(groups)}" if groups else "full", without=groups)
        rows += [
            row
            for kept in config.kept
            for city in targets
            for row in study.scores(method, Case(city, kept), complete)
        ]
    study.publish(error_table(study.results(rows), ["gaps"]))


if __name__ == "__main__":
    launch(run)
