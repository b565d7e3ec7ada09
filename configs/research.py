"""What the configs of the paper's experiments share: the cities and their size."""

from typing import Any

from ml_collections import ConfigDict

from configs.methods import catalogue
from configs.pretraining import HELD_OUT

_SIZES: dict[str, dict[str, Any]] = {
    "smoke": {
        "sources": ("manchester_flow", "liverpool_flow"),
        "targets": ("melbourne_flow",),
        "sensors": 8,
        "days": 14,
        "slots": 24,
    },
    "": {
        "sources": (
            "california_freeway_flow",
            "liverpool_flow",
            "manchester_flow",
            "northernvirginia_flow",
            "prague_flow",
            "yinchuan_flow",
        ),
        "targets": ("melbourne_flow", "portland_flow"),
        "sensors": 24,
        "days": 7,
        "slots": 96,
    },
    # The files that experiments.build_corpus writes, whole.
    "paper": {
        "sources": (
            *(
                "london",
                "orange",
                "utrecht",
                "los_angeles",
                "san_diego",
                "riverside",
                "san_francisco",
                "melbourne",
            ),
            *("bern", "kassel", "darmstadt", "toronto", "speyer", "manchester", "luzern"),
        ),
        "targets": ("taipei", "contra_costa", "hamburg", "munich", "zurich"),
        "sensors": 1000,
        "days": 15,
        "slots": 480,
    },
}


def research_config(size: str, *, smoke: dict[str, Any], paper: dict[str, Any], **fields: Any) -> ConfigDict:
    """The experiment's own `fields`, as `smoke` or `paper` changes them if that is the size."""
    if size == "first_steps":
        return _first_steps(research_config("paper", smoke=smoke, paper=paper, **fields))
    if size not in _SIZES:
        raise ValueError(f"unknown size {size!r}; choose smoke, paper, first_steps or none")
    shared = {
        "data": "",  # a folder of wide Parquet files; without one, simulated cities
        "store": "",  # finished cells and models, for experiments to share; by default in the workdir
        "seed": 0,  # the first of the seeds, each of which draws the gaps and seeds the training
        "seeds": 1 if size == "smoke" else 3,
        "kept_range": (0.05, 0.2),
        "halved": True,  # cross-city models train on every second sensor, which leaves the rest unseen
        "together": size != "paper",  # an ablation or a sweep trains one model for all its cities
        # Bundled weights are marked on every city but these.
        "new_to_bundled_weights": (
            *HELD_OUT,
            "london_flow",
            "losangeles_flow",
            "melbourne_flow",
            "portland_flow",
        ),
        "catalogue": catalogue(size),
    }
    return ConfigDict(shared | _SIZES[size] | fields | {"": {}, "smoke": smoke, "paper": paper}[size])


def _first_steps(config: ConfigDict) -> ConfigDict:
    """The paper's networks, for two steps on two days of a few sensors, with MetaTSI's lattice cut to fit."""
    config.update(
        sensors=4, days=2, slots=24, seeds=1, sources=config.sources[:2], targets=config.targets[:1]
    )
    config.update({"fit_steps": 2} if "fit_steps" in config else {})
    if "changes" in config:
        config.changes.no_meta_learning.inner_steps = 2
    for entry in config.catalogue.values():
        model = entry.get("model", ConfigDict())
        if "schedule" in entry:
            entry.schedule.update(steps=2, batch_size=1)
            model.update({"points": config.days * config.slots} if "points" in model else {})
        elif "grid" in model:
            model.grid = {name: values[:1] for name, values in model.grid.items()}
            model.update({"steps": 2} if "steps" in model else {})
    return config
