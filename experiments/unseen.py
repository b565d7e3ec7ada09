"""Table IV: the cross-city models adapt, by their inner loops alone, to unseen series and unseen cities."""

from experiments.harness.cases import Case
from experiments.harness.cities import half, load_cities
from experiments.harness.display import error_tables
from experiments.harness.runner import Study, launch


def run(study: Study) -> None:
    sources, targets = load_cities(study.config, "sources", "targets")
    training = study.source_cases(sources)
    unseen = {
        "series": [study.case(half(city, 1)) for city in sources],
        "cities": [
            *map(study.case, targets),
            *(Case(city, name) for name in study.config.patterns for city in targets),
        ],
    }
    rows = [
        row
        for method in study.methods(study.config.methods)
        for kind, cases in unseen.items()
        for case in cases
        for row in study.scores(method, case, training, unseen=kind)
    ]
    study.publish(*error_tables(study.results(rows), "unseen", "Unseen {}:"))


if __name__ == "__main__":
    launch(run)
