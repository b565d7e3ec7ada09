"""Table III: one model is trained on the kept readings of many cities, and fills the gaps of them all."""

from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch
from experiments.harness.tasks import cast


def run(study: Study) -> None:
    tasks = study.source_tasks(*cast(study.config, "sources"))
    methods = study.methods(study.config.methods)
    results = study.results([study.score(method, task, tasks) for method in methods for task in tasks])
    study.publish(error_table(results, "method", ["city", "kept"]))


if __name__ == "__main__":
    launch(run)
