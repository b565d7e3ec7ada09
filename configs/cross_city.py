"""Table III.

python -m experiments.cross_city --config=configs/cross_city.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    baselines = ("timeflow", "siren_plus", "functa", "deeptime", "hypernet_siren")
    learned = tuple(f"{name}_across" for name in (*baselines, "metatsi_1d", "metatsi_2d"))
    return research_config(
        size,
        methods=(
            "profile",
            "lcr_1d",
            "trmf",
            *learned[:-2],
            *learned[-2:],
        ),
        smoke={"methods": ("profile", "siren_plus_across", "metatsi_1d_across")},
        paper={"methods": (*learned, "city"), "halved": False},
    )
