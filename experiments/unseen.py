"""Table IV: the cross-city models adapt, by their inner loops alone, to unseen series and unseen cities."""

from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch
from experiments.harness.tasks import cast, half


def run(study: Study) -> None:
    sources, targets = cast(study.config, "sources", "targets")
    training = study.source_tasks(sources)
    unseen = {"series": [half(city, 1) for city in sources], "cities": targets}
    results = study.results(
        [
            study.score(method, study.task(city), training, unseen=kind)
            for kind, cities in unseen.items()
            for method in study.methods(study.config.methods)
            for city in cities
        ]
    )
    study.publish(
        *(
            f"Unseen {kind}:\n\n{error_table(part, 'method', ['city', 'kept'])}"
            for kind, part in results.groupby("unseen", sort=False)
        )
    )


if __name__ == "__main__":
    launch(run)
