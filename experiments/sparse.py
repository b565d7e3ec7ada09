"""Tables V and VI: a pretrained model against ones trained from scratch, as the readings thin out."""

from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch
from experiments.harness.tasks import cast, half


def run(study: Study) -> None:
    config = study.config
    sources, targets = cast(config, "sources", "targets")
    pretraining = study.source_tasks(sources)
    named = [city for city in sources if city.name in config.unseen_series]
    unseen = [("series", half(city, 1)) for city in named or sources[:1]]
    unseen += [("cities", city) for city in targets]
    rows = []
    for kept in config.kept:
        tasks = [study.task(city, kept) for _, city in unseen]
        for (kind, _), task in zip(unseen, tasks, strict=True):
            for suffix, names, training in (
                ("", config.methods, []),
                (", from scratch", config.from_scratch if kind == "series" else (), []),
                (", from scratch on all", config.from_scratch_on_all, tasks),
                (", pretrained", config.pretrained, pretraining),
            ):
                rows += [
                    study.score(method, task, training, unseen=kind) | {"method": method.label + suffix}
                    for method in study.methods(names)
                ]
    study.publish(
        *(
            f"Unseen {kind}:\n\n{error_table(part, 'method', ['city', 'kept'], ['mae'])}"
            for kind, part in study.results(rows).groupby("unseen", sort=False)
        )
    )


if __name__ == "__main__":
    launch(run)
