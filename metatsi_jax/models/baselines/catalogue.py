"""Every baseline by name. A new one is one more entry here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from metatsi_jax.models.baselines import simple
from metatsi_jax.models.baselines.deeptime import DeepTime
from metatsi_jax.models.baselines.fitted import Fitted
from metatsi_jax.models.baselines.lcr import lcr
from metatsi_jax.models.baselines.lrtfr import lrtfr
from metatsi_jax.models.baselines.mtan import MTAN
from metatsi_jax.models.baselines.neighbours import boosted_trees, day_of_year_factors
from metatsi_jax.models.baselines.shared_siren import HyperNetSiren, SirenPlus
from metatsi_jax.models.baselines.shift_modulated import Functa, TimeFlow
from metatsi_jax.models.baselines.single_series import fourier_net, siren
from metatsi_jax.models.baselines.tider import tider
from metatsi_jax.models.baselines.trmf import trmf


def _fitted(name: str, function: Callable, **fixed: Any) -> dict[str, Callable[..., Fitted]]:
    def build(grid: Mapping[str, Sequence[Any]] | None = None, **settings: Any) -> Fitted:
        return Fitted(name, function, fixed | settings, grid or {})

    return {name: build}


# Each entry takes settings as keywords, and returns the model.
BASELINES: dict[str, Callable[..., Any]] = {
    **_fitted("average", simple.average),
    **_fitted("linear", simple.linear_interpolation),
    **_fitted("profile", simple.daily_profile),
    **_fitted("factors", day_of_year_factors),
    **_fitted("trees", boosted_trees),
    **_fitted("lcr_1d", lcr),
    **_fitted("lcr_2d", lcr, across_sensors=True),
    **_fitted("trmf", trmf),
    **_fitted("tider", tider),
    **_fitted("lrtfr", lrtfr),
    **_fitted("siren", siren),
    **_fitted("fourier_net", fourier_net),
    **{model.name: model for model in (MTAN, DeepTime, TimeFlow, Functa, HyperNetSiren, SirenPlus)},
}
