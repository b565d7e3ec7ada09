"""Table IV.

python -m experiments.unseen --config=configs/unseen.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    learned = ("timeflow_across", "metatsi_1d_across", "metatsi_2d_across")
    bundled = ("metatsi_1d_bundled", "city")
    return research_config(
        size,
        methods=(
            "profile",
            "lcr_1d",
            "trmf",
            "functa_across",
            "metatsi_1d_literal_across",
            *learned,
            *bundled,
        ),
        smoke={"methods": ("profile", "metatsi_1d_across", "metatsi_2d_across")},
        paper={"methods": (*learned, "city")},
    )
