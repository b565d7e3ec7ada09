"""Every method that the experiments can name, at each size, as plain values.

An entry has a `label`, and either a `model` or the name or folder of `weights`. A model that is trained has a
`schedule`, and either `instances` or `episodes`: see `experiments.harness.methods.Method`.
"""

import copy
import dataclasses
from typing import Any

from configs.defaults import model_config, schedule_config
from metatsi_jax.models.metatsi.model import UNFITTED_2D
from metatsi_jax.models.metatsi.settings import PAPER_SIZE

Entry = dict[str, Any]

# NAME_across is NAME as it is trained on many cities, which takes this many times the steps.
_LONGER_ACROSS_CITIES = 2
_STEPS = 200
# MetaTSI-2D's code modulates a product of three networks, and without a limit its inner loop can diverge.
_STEADY = {"longest_step": 1.0}
_WEEK = 672  # quarter hours
_WHOLE_SERIES = 7200  # the steps of the longest table at the paper's size


def catalogue(size: str) -> dict[str, Entry]:
    methods = {"": _cpu, "smoke": _smoke, "paper": _paper}[size]()
    for name, entry in list(methods.items()):
        if "instances" in entry:
            steps = entry["schedule"]["steps"] * (1 if size == "smoke" else _LONGER_ACROSS_CITIES)
            methods.setdefault(f"{name}_across", _changed(entry, schedule={"steps": steps}))
    # No two entries share a dict, so that overriding one leaves the others alone.
    return {
        name: copy.deepcopy(entry) | ({"model": model_config(**entry["model"])} if "model" in entry else {})
        for name, entry in methods.items()
    }


def _fitted(label: str, name: str, **grid: tuple[Any, ...]) -> Entry:
    return {"label": label, "model": {"name": name, "grid": grid}}


def _learned(label: str, name: str, rate: float, **settings: Any) -> Entry:
    """The learned methods all get the same clock, optimiser, steps and held-out outer loss."""
    return {
        "label": label,
        "model": {"name": name, **settings},
        "schedule": schedule_config(_STEPS, 8, rate, "muon"),
        "instances": {"held_out": 0.3, "whole_tables": False, "padding": 192},
    }


def _changed(entry: Entry, **parts: dict[str, Any]) -> Entry:
    return entry | {part: entry[part] | changes for part, changes in parts.items()}


def _cpu() -> dict[str, Entry]:
    shrinkages = {"threshold": (0.5, 1.0, 2.0), "smoothness": (0.1, 0.3, 1.0, 3.0, 10.0)}
    small = {"width": 32, "features": 128, "rank": 16, "code": 32}
    hourly = small | {"points": 169, "delay": 6, "clock_days": 7, "embedded_loss": False}
    metatsi = _learned("MetaTSI-1D", "metatsi_1d", 8e-3, **hourly, inner_rate=1.0, prior_readings=20.0)
    literal = _changed(
        _learned("MetaTSI-1D, literal", "metatsi_1d", 4e-3, **small, points=_WEEK, inner_rate=0.5),
        schedule={"optimiser": "adam", "batch_size": 4},
        instances={"held_out": 0.0},
    )
    return {
        "average": _fitted("Average", "average"),
        "linear": _fitted("Linear", "linear"),
        "profile": _fitted(
            "Daily profile", "profile", hours=(0.15, 0.4, 0.8, 1.6), residual_share=(0, 0.5, 1)
        ),
        "factors": _fitted("Day-of-year factors", "factors"),
        "trees": _fitted("Boosted trees", "trees"),
        "lcr_1d": _fitted("LCR-1D", "lcr_1d", **shrinkages),
        "lcr_2d": _fitted("LCR-2D", "lcr_2d", **shrinkages),
        "trmf": _fitted("TRMF", "trmf", rank=(4, 16), ridge=(0.3, 1.0, 3.0), inertia=(3.0, 10.0, 30.0)),
        "tider": _fitted("TIDER", "tider", decay=(7e-4, 2e-3), bias_weight=(0.01, 0.05), harmonics=(5, 12)),
        "lrtfr": _fitted("LRTFR", "lrtfr", cycles_a_day=(2.0, 4.0), decay=(5e-4, 1.5e-3, 3e-3)),
        "siren": _fitted("SIREN", "siren", cycles_a_day=(1.5, 3.0, 5.0), rate=(3e-3, 1e-2)),
        "fourier_net": _fitted("FourierNet", "fourier_net", scale=(4.0, 6.0, 12.0), rate=(3e-3, 1e-2)),
        "mtan": _learned("mTAN", "mtan", 1.5e-2, references=48),
        "deeptime": _learned("DeepTime", "deeptime", 1e-2, width=32),
        "timeflow": _learned(
            "TimeFlow", "timeflow", 8e-3, width=32, code=32, highest_cycles=50.0, inner_rate=3.0
        ),
        "functa": _learned("Functa", "functa", 8e-3, width=32, code=32, cycles=30.0),
        "hypernet_siren": _learned("HyperNet-SIREN", "hypernet_siren", 1e-2),
        "siren_plus": _learned("SIREN+", "siren_plus", 1e-2, width=32, cycles=30.0),
        "metatsi_1d": metatsi,
        "metatsi_1d_literal": literal,
        "metatsi_2d": {
            "label": "MetaTSI-2D",
            "model": {"name": "metatsi_2d", **dataclasses.asdict(UNFITTED_2D)},
        },
        "metatsi_2d_across": _changed(
            metatsi | {"label": "MetaTSI-2D"},
            model={"name": "metatsi_2d", **_STEADY},
            schedule={"steps": _LONGER_ACROSS_CITIES * _STEPS, "batch_size": 2},
            instances={"whole_tables": True},
        ),
        "metatsi_1d_bundled": {"label": "MetaTSI-1D, bundled", "weights": "metatsi_1d"},
        "city": {"label": "City model", "weights": "city"},
        "small_city": {
            "label": "Small city model",
            "model": {"name": "city", "steps": 2, "width": 24, "hidden": 16},
            "schedule": schedule_config(_STEPS, 1, 5e-3, "muon"),
            "episodes": {"shapes": ((8, 4, 96, 1.0),), "augment": False},
        },
    }


def _smoke() -> dict[str, Entry]:
    """A few steps of each method: enough to show that it runs, and no more."""
    methods = _cpu()
    methods["metatsi_2d"] = methods["metatsi_2d_across"]
    tiny = {
        "width": 8,
        "layer_scales": (1.0,),
        "features": 32,
        "rank": 4,
        "code": 8,
        "points": 57,
        "delay": 3,
    }
    for name, entry in methods.items():
        if "schedule" in entry:
            model = tiny if name.startswith("metatsi") else {}
            methods[name] = _changed(entry, model=model, schedule=schedule_config(30, 2, 1e-2))
        elif grid := entry.get("model", {}).get("grid"):
            methods[name] = _changed(entry, model={"grid": {key: values[:1] for key, values in grid.items()}})
    methods["small_city"] = _changed(
        methods["small_city"], model={"steps": 1, "width": 8}, episodes={"shapes": ((8, 7, 24, 1.0),)}
    )
    return methods


def _paper() -> dict[str, Entry]:
    """Section 5.1's MetaTSI, and the baselines at their authors' sizes, on time scaled to [0, 1]."""
    methods = _cpu()
    del methods["metatsi_2d_across"]
    wide = {"width": 256, "layers": 4}
    fitted: dict[str, dict[str, Any]] = {
        "tider": {"rank": 50, "steps": 2000},
        "lrtfr": {"width": 512, "rank": 128, "rate": 1e-3, "steps": 3000},
        "siren": wide | {"steps": 2000},
        "fourier_net": wide | {"features": 512, "on_the_clock": False, "steps": 2000},
    }
    for name, settings in fitted.items():
        grid = methods[name]["model"]["grid"]
        slower = {"rate": (3e-4, 1e-3)} if "rate" in grid else {}
        methods[name] = _changed(methods[name], model=settings | {"grid": grid | slower})

    modulated = {"code": 128, "inner_rate": 0.01, "prior_readings": 0.0}
    learned: dict[str, dict[str, Any]] = {
        "mtan": {"width": 64, "frequencies": 64, "latent": 16},
        "deeptime": {"width": 256, "layers": 5, "features": 4096},
        "timeflow": modulated | wide | {"highest_cycles": 1024.0},
        "functa": modulated | {"width": 512, "layers": 15},
        "hypernet_siren": wide | {"code": 256},
        "siren_plus": wide,
        "metatsi_1d": PAPER_SIZE,
        "metatsi_2d": PAPER_SIZE | _STEADY,
    }
    for name, settings in learned.items():
        whole_tables = name == "metatsi_2d"
        methods[name] = {
            "label": methods[name]["label"],
            "model": {"name": name, "clock_days": 0, "window_steps": _WHOLE_SERIES, **settings},
            "schedule": schedule_config(10_000, 1 if whole_tables else 64, 5e-4),
            "instances": {
                "held_out": 0.3 if name in ("mtan", "deeptime") else 0.0,
                "whole_tables": whole_tables,
                "padding": 256,
            },
        }
    methods["metatsi_1d_literal"] = methods["metatsi_1d"]
    methods["small_city"] = _changed(
        methods["small_city"] | {"label": "City model", "model": {"name": "city"}},
        schedule=schedule_config(10_000, 8, 3e-3, "muon"),
        episodes={"shapes": ((32, 4, 96, 1.0),)},
    )
    return methods
