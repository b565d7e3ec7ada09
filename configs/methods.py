"""Every method that the experiments can name, at each size. A new method is one more entry here."""

import dataclasses
import itertools
from typing import Any

from experiments.harness.methods import Bundled, Fitted, Learned, LearnedCity, Method
from metatsi_jax.models.baselines import simple
from metatsi_jax.models.baselines.deeptime import DeepTime
from metatsi_jax.models.baselines.lcr import lcr
from metatsi_jax.models.baselines.lrtfr import lrtfr
from metatsi_jax.models.baselines.mtan import MTAN
from metatsi_jax.models.baselines.shared_siren import HyperNetSiren, SirenPlus
from metatsi_jax.models.baselines.shift_modulated import Functa, TimeFlow
from metatsi_jax.models.baselines.single_series import fourier_net, siren
from metatsi_jax.models.baselines.tider import tider
from metatsi_jax.models.baselines.trmf import trmf
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.models.metatsi.model import MetaTSI1D, MetaTSI2D
from metatsi_jax.models.metatsi.settings import PAPER_SIZE
from metatsi_jax.training.outer_step import Schedule

# NAME_across is NAME as it is trained on many cities, which takes this many times the steps.
_LONGER_ACROSS_CITIES = 2


def grid(**choices: tuple[Any, ...]) -> tuple[dict[str, Any], ...]:
    return tuple(dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


def catalogue(size: str) -> dict[str, Method]:
    methods = {"": _cpu, "smoke": _smoke, "paper": _paper}[size]()
    for name, method in list(methods.items()):
        if isinstance(method, Learned):
            longer = 1 if size == "smoke" else _LONGER_ACROSS_CITIES
            methods.setdefault(f"{name}_across", method.rescheduled(steps=longer * method.schedule.steps))
    return methods


def _cpu() -> dict[str, Any]:
    """The learned methods all get MetaTSI-1D's clock, optimiser, steps and held-out outer loss."""

    def baseline(label: str, build: type, rate: float, **settings: Any) -> Learned:
        return Learned(label, build, settings, Schedule(400, 8, rate, "muon"), held_out=0.3)

    shrinkages = grid(threshold=(0.5, 1.0, 2.0), smoothness=(0.1, 0.3, 1.0, 3.0, 10.0))
    small = {"width": 48, "points": 169, "delay": 6}
    on_the_clock = small | {
        "clock_days": 7,
        "embedded_loss": False,
        "inner_rate": 1.0,
        "prior_readings": 20.0,
    }
    return {
        "average": Fitted("Average", simple.average),
        "linear": Fitted("Linear", simple.linear_interpolation),
        "profile": Fitted(
            "Daily profile",
            simple.daily_profile,
            grid(hours=(0.15, 0.4, 0.8, 1.6), residual_share=(0, 0.5, 1)),
        ),
        "lcr_1d": Fitted("LCR-1D", lcr, shrinkages),
        "lcr_2d": Fitted("LCR-2D", lcr, shrinkages, {"across_sensors": True}),
        "trmf": Fitted("TRMF", trmf, grid(rank=(4, 16), ridge=(0.3, 1.0, 3.0), inertia=(3.0, 10.0, 30.0))),
        "tider": Fitted(
            "TIDER", tider, grid(decay=(7e-4, 2e-3), bias_weight=(0.01, 0.05), harmonics=(5, 12))
        ),
        "lrtfr": Fitted("LRTFR", lrtfr, grid(cycles_a_day=(2.0, 4.0), decay=(5e-4, 1.5e-3, 3e-3))),
        "siren": Fitted("SIREN", siren, grid(cycles_a_day=(1.5, 3.0, 5.0), rate=(3e-3, 1e-2))),
        "fourier_net": Fitted("FourierNet", fourier_net, grid(scale=(4.0, 6.0, 12.0), rate=(3e-3, 1e-2))),
        "mtan": baseline("mTAN", MTAN, 1.5e-2, references=48),
        "deeptime": baseline("DeepTime", DeepTime, 1e-2, width=48),
        "timeflow": baseline("TimeFlow", TimeFlow, 8e-3, width=48, highest_cycles=50.0, inner_rate=3.0),
        "functa": baseline("Functa", Functa, 8e-3, width=48, cycles=30.0),
        "hypernet_siren": baseline("HyperNet-SIREN", HyperNetSiren, 1e-2),
        "siren_plus": baseline("SIREN+", SirenPlus, 1e-2, cycles=30.0),
        "metatsi_1d": Learned(
            "MetaTSI-1D", MetaTSI1D, on_the_clock, Schedule(400, 8, 4e-3, "muon"), 0.3, 256
        ),
        "metatsi_1d_literal": Learned(
            "MetaTSI-1D, literal", MetaTSI1D, small | {"inner_rate": 0.5}, Schedule(400, 8, 2e-3), padding=256
        ),
        "metatsi_2d": Bundled("MetaTSI-2D", "metatsi_2d"),
        "metatsi_2d_across": Learned(
            "MetaTSI-2D", MetaTSI2D, on_the_clock, Schedule(800, 2, 4e-3, "muon"), 0.3, 256
        ),
        "metatsi_1d_bundled": Bundled("MetaTSI-1D, bundled", "metatsi_1d"),
        "city": Bundled("City model"),
        "small_city": LearnedCity(
            "Small city model",
            CityModel,
            {"steps": 3, "width": 32, "hidden": 16},
            Schedule(600, 1, 5e-3, "muon"),
            shape=(16, 4, 96),
        ),
    }


def _smoke() -> dict[str, Any]:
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
    for name, method in methods.items():
        if isinstance(method, Fitted):
            methods[name] = dataclasses.replace(method, candidates=method.candidates[:2])
        elif isinstance(method, Learned):
            method = method.rescheduled(steps=30, batch_size=2, learning_rate=1e-2, optimiser="adam")
            methods[name] = method.varied(method.label, **tiny) if name.startswith("metatsi") else method
    methods["small_city"] = dataclasses.replace(
        methods["small_city"], settings={"steps": 2, "width": 8, "hidden": 16}, shape=(8, 7, 24)
    )
    return methods


def _paper() -> dict[str, Any]:
    """Section 5.1's MetaTSI, and the baselines at their authors' sizes, on time scaled to [0, 1]."""
    methods = _cpu()
    del methods["metatsi_2d_across"]
    wide = {"width": 256, "layers": 4}
    for name, settings in {
        "tider": {"rank": 50, "steps": 2000},
        "lrtfr": {"width": 512, "rank": 128, "rate": 1e-3, "steps": 3000},
        "siren": wide | {"steps": 2000},
        "fourier_net": wide | {"features": 512, "on_the_clock": False, "steps": 2000},
    }.items():
        slower = [
            each | {"rate": each["rate"] / 10} if "rate" in each else each
            for each in methods[name].candidates
        ]
        methods[name] = dataclasses.replace(methods[name], settings=settings, candidates=tuple(slower))

    schedule, scaled = Schedule(10_000, 64, 5e-4), {"clock_days": 0}
    modulated = scaled | {"code": 128, "inner_rate": 0.01, "prior_readings": 0.0}
    sizes: dict[str, dict[str, Any]] = {
        "mtan": scaled | {"width": 64, "frequencies": 64, "latent": 16},
        "deeptime": scaled | {"width": 256, "layers": 5, "features": 4096},
        "timeflow": modulated | wide | {"highest_cycles": 1024.0},
        "functa": modulated | {"width": 512, "layers": 15},
        "hypernet_siren": scaled | wide | {"code": 256},
        "siren_plus": scaled | wide,
    }
    for name, size in sizes.items():
        method = methods[name]
        held_out = method.held_out if name in ("mtan", "deeptime") else 0.0
        methods[name] = Learned(method.label, method.build, size, schedule, held_out)
    metatsi = Learned("MetaTSI-1D", MetaTSI1D, PAPER_SIZE, schedule, padding=256)
    return methods | {
        "metatsi_1d": metatsi,
        "metatsi_1d_literal": metatsi,
        "metatsi_2d": Learned("MetaTSI-2D", MetaTSI2D, PAPER_SIZE, Schedule(10_000, 1, 5e-4), padding=256),
        "small_city": LearnedCity(
            "City model", CityModel, {}, Schedule(10_000, 8, 3e-3, "muon"), shape=(32, 4, 96)
        ),
    }
