"""Table III: one model is trained on the kept readings of many cities, and fills the gaps of them all."""

from experiments.harness.cities import load_cities
from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch


def run(study: Study) -> None:
    cases = study.source_cases(*load_cities(study.config, "sources"))
    methods = study.methods(study.config.methods)
    rows = [row for method in methods for case in cases for row in study.scores(method, case, cases)]
    study.publish(error_table(study.results(rows)))


if __name__ == "__main__":
    launch(run)
