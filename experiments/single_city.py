"""Table II: every method is fitted or trained within one city, on the readings that are kept."""

from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch
from experiments.harness.tasks import cast


def run(study: Study) -> None:
    (cities,) = cast(study.config, "targets")
    tasks = [study.task(city, kept) for kept in study.config.kept for city in cities]
    methods = study.methods(study.config.methods)
    results = study.results([study.score(method, task) for method in methods for task in tasks])
    study.publish(error_table(results, "method", ["city", "kept"]))


if __name__ == "__main__":
    launch(run)
