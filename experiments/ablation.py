"""Table VII: variations of MetaTSI-1D, and of the literal model, which keeps the paper's own setting."""

import math
from collections.abc import Sequence

from experiments.harness.cases import Case
from experiments.harness.cities import load_cities
from experiments.harness.display import error_tables
from experiments.harness.methods import Method
from experiments.harness.runner import Row, Study, launch

_LOWER_RATES = (0.3, 0.1, 0.03)  # as shares of the full model's inner rate


def run(study: Study) -> None:
    config, rows = study.config, []
    cases = [Case(city, config.kept) for city in load_cities(config, "targets")[0]]
    for name, variations in {
        "metatsi_1d": config.variations,
        "metatsi_1d_literal": config.literal_variations,
    }.items():
        (full,) = study.methods([name])
        for variation in ("full", *variations) if variations else ():
            method = full.varied(variation.replace("_", " "), **config.changes[variation].to_dict())
            rows += [row | {"model": name} for row in _scores_at_a_stable_rate(study, method, cases)]
    study.publish(*error_tables(study.results(rows), "model", "`{}`:"))


def _scores_at_a_stable_rate(study: Study, method: Method, cases: Sequence[Case]) -> list[Row]:
    """The variation's scores, at a lower inner rate if it diverges at the full model's."""
    rates = [share * method.model.inner_rate for share in _LOWER_RATES]
    slower = [method.varied(f"{method.label}, inner rate {rate:g}", inner_rate=rate) for rate in rates]
    for attempt in (method, *slower):
        rows = []
        for case in cases:
            rows += study.scores(attempt, case, cases if study.config.together else [])
            if not all(math.isfinite(row["mae"]) for row in rows):
                break
        else:
            break
    return rows


if __name__ == "__main__":
    launch(run)
