"""Figure 2.

python -m experiments.efficiency --config=configs/efficiency.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    return research_config(
        size,
        kept=0.1,
        series=(4, 8, 16),
        fit_steps=100,
        fit_rate=3e-3,
        smoke={"series": (2, 8), "fit_steps": 5},
        paper={"series": (10, 50, 100, 379), "fit_steps": 1000, "fit_rate": 5e-4},
    )
