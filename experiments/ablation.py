"""Table VII's variations of MetaTSI-1D, and the city model without each group of its estimators."""

from experiments.harness.display import error_table
from experiments.harness.runner import Study, launch
from experiments.harness.tasks import cast
from metatsi_jax.models.metatsi.settings import VARIATIONS


def run(study: Study) -> None:
    config = study.config
    sources, targets = cast(config, "sources", "targets")
    tasks = [study.task(city, config.kept) for city in targets]
    metatsi, city = study.methods(["metatsi_1d", "small_city"])

    variants = [metatsi.varied(name.replace("_", " "), **VARIATIONS[name]) for name in config.variations]
    reseeded = [metatsi.varied(f"full, seed {seed}").rescheduled(seed=seed) for seed in config.other_seeds]
    rows = [
        study.score(method, task, tasks if config.together else [], model=metatsi.label)
        for method in (metatsi.varied("full"), *reseeded, *variants)
        for task in tasks
    ]

    # The city model learns by hiding readings of complete tables, so it trains on the sources.
    complete = [study.task(source, 1.0) for source in sources]
    cases = [*tasks, *(study.task(city, share) for share in config.city_also_kept for city in targets)]
    for groups in config.without:
        method = city.varied(f"no {' or '.join(groups)}" if groups else "full", without=groups)
        rows += [study.score(method, task, complete, model=city.label) for task in cases]
    study.publish(
        *(
            f"{model}:\n\n{error_table(part, 'method', ['city', 'kept'])}"
            for model, part in study.results(rows).groupby("model", sort=False)
        )
    )


if __name__ == "__main__":
    launch(run)
