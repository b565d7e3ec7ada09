"""The city model without each group of its estimators.

python -m experiments.city_ablation --config=configs/city_ablation.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config
from metatsi_jax.models.city.features import GROUPS


def get_config(size: str = "") -> ConfigDict:
    return research_config(
        size,
        kept=(0.2, 0.8, "outage"),
        without=((), *((group,) for group in GROUPS)),
        smoke={"kept": ("outage",), "without": (GROUPS[2:],)},
        paper={
            "targets": ("london", "san_francisco"),
            "sources": ("orange", "riverside", "melbourne", "toronto"),
        },
    )
