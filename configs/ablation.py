"""Table VII.

python -m experiments.ablation --config=configs/ablation.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config
from metatsi_jax.models.metatsi.settings import VARIATIONS


def get_config(size: str = "") -> ConfigDict:
    # The control again, with only as many steps on a new series as the full model takes.
    few_steps = {"no_meta_learning_with_3_steps": {"meta_learning": False}}
    changes = {name: dict(settings) for name, settings in (VARIATIONS | few_steps).items()}
    return research_config(
        size,
        kept=0.2,
        changes={"full": {}, **changes},  # what each variation does to the settings
        variations=tuple(changes),
        literal_variations=("no_delay_embedding",),
        smoke={"variations": ("relu",), "literal_variations": ()},
        paper={"targets": ("london", "san_francisco"), "literal_variations": ()},
    )
