"""Figures 4 to 6.

python -m experiments.latent --config=configs/latent.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    return research_config(size, examples=4, smoke={"examples": 2}, paper={"halved": False})
