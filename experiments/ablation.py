"""Table VII's variations of MetaTSI-1D, and the city model without each group of its estimators."""

import math
from collections.abc import Sequence

from experiments.harness.display import error_table
from experiments.harness.methods import Learned
from experiments.harness.runner import Row, Study, launch
from experiments.harness.tasks import Task, cast
from metatsi_jax.models.metatsi.settings import VARIATIONS


def run(study: Study) -> None:
    config = study.config
    sources, targets = cast(config, "sources", "targets")
    tasks = [study.task(city, config.kept) for city in targets]
    metatsi, city = study.methods(["metatsi_1d", "small_city"])

    variants = [metatsi.varied(name.replace("_", " "), **VARIATIONS[name]) for name in config.variations]
    reseeded = [metatsi.varied(f"full, seed {seed}").rescheduled(seed=seed) for seed in config.other_seeds]
    rows = []
    for method in (metatsi.varied("full"), *reseeded, *variants):
        rows += [row | {"model": metatsi.label} for row in _steadied(study, method, tasks)]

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


def _steadied(study: Study, method: Learned, tasks: Sequence[Task]) -> list[Row]:
    """The variation's scores, at a lower inner rate if it diverges at the full model's."""
    rates = [share * method.model.inner_rate for share in (0.3, 0.1, 0.03)]
    slower = [method.varied(f"{method.label}, inner rate {rate:g}", inner_rate=rate) for rate in rates]
    for attempt in (method, *slower):
        rows = [study.score(attempt, task, tasks if study.config.together else []) for task in tasks]
        if all(math.isfinite(row["mae"]) for row in rows):
            break
    return rows


if __name__ == "__main__":
    launch(run)
