"""Tables V and VI: a pretrained model against ones trained from scratch, as the readings thin out."""

from experiments.harness.cases import Case
from experiments.harness.cities import half, load_cities
from experiments.harness.display import error_tables
from experiments.harness.runner import Study, launch


def run(study: Study) -> None:
    config = study.config
    sources, targets = load_cities(config, "sources", "targets")
    pretraining = study.source_cases(sources)
    named = [city for city in sources if city.name in config.unseen_series]
    unseen = [("series", half(city, 1)) for city in named or sources[:1]]
    unseen += [("cities", city) for city in targets]
    rows = []
    for field, suffix in {
        "methods": "",
        "from_scratch": ", from scratch",
        "from_scratch_on_all": ", from scratch on all",
        "pretrained": ", pretrained",
    }.items():
        for method in study.methods(config[field]):
            for kept in config.kept:
                cases = [Case(city, kept) for _, city in unseen]
                training = {"from_scratch_on_all": cases, "pretrained": pretraining}.get(field, [])
                for (kind, _), case in zip(unseen, cases, strict=True):
                    if field != "from_scratch" or kind == "series":
                        scores = study.scores(method, case, training, unseen=kind)
                        rows += [row | {"method": method.label + suffix} for row in scores]
    study.publish(*error_tables(study.results(rows), "unseen", "Unseen {}:"))


if __name__ == "__main__":
    launch(run)
