"""Table IV.

python -m experiments.unseen --config=configs/unseen.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    learned = ("timeflow_across", "metatsi_1d_across", "metatsi_2d_across")
    return research_config(
        size,
        patterns=("outage",),  # of gaps in the unseen cities, besides scattered ones
        methods=(
            "profile",
            "lcr_1d",
            "trmf",
            "functa_across",
            *learned,
        ),
        smoke={"methods": ("profile", "metatsi_1d_across", "metatsi_2d_across")},
        paper={"methods": (*learned, "city")},
    )
