"""Table VII, and the city model's estimators.

python -m experiments.ablation --config=configs/ablation.py --config.data=FOLDER --workdir=DIR
"""

from metatsi_jax.models.city.panel import GROUPS
from ml_collections import ConfigDict

from configs.research import research_config
from metatsi_jax.models.metatsi.settings import VARIATIONS


def get_config(size: str = "") -> ConfigDict:
    return research_config(
        size,
        kept=0.2,
        variations=tuple(VARIATIONS),
        other_seeds=(1,),  # the full model again, to show how much is chance
        without=((), *((group,) for group in GROUPS)),
        city_also_kept=(0.8,),
        smoke={"variations": ("relu",), "other_seeds": (), "without": (GROUPS[2:],), "city_also_kept": ()},
        paper={
            "targets": ("london", "san_francisco"),
            "sources": ("orange", "riverside", "melbourne", "toronto"),
        },
    )
