"""Table II.

python -m experiments.single_city --config=configs/single_city.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    baselines = (
        *("average", "linear", "profile", "trmf", "tider", "mtan", "siren", "fourier_net"),
        *("deeptime", "timeflow", "lrtfr", "lcr_1d", "lcr_2d"),
    )
    return research_config(
        size,
        targets=("melbourne_flow",),
        kept=(0.2, 0.05, "outage"),  # shares of the cells, or patterns of `gaps.scenario`
        methods=(*baselines, "metatsi_1d", "metatsi_2d"),
        smoke={
            "kept": (0.2,),
            "methods": ("average", "linear", "profile", "trmf", "lcr_2d", "metatsi_1d", "city"),
        },
        paper={
            "kept": (0.2, 0.1, 0.05, "outage"),
            "targets": ("london", "utrecht", "manchester", "san_francisco", "melbourne", "toronto"),
            "methods": (*baselines, "metatsi_1d", "metatsi_2d", "city"),
        },
    )
