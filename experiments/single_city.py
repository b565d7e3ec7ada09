"""Table II: every method is fitted or trained within one city, on the readings that are kept."""

from experiments.harness.cases import Case
from experiments.harness.cities import load_cities
from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch


def run(study: Study) -> None:
    (cities,) = load_cities(study.config, "targets")
    cases = [Case(city, kept) for kept in study.config.kept for city in cities]
    methods = study.methods(study.config.methods)
    results = study.results(
        [row for method in methods for case in cases for row in study.scores(method, case)]
    )
    study.publish(error_table(results))


if __name__ == "__main__":
    launch(run)
