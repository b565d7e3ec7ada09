"""Figure 3. Each sweep also has the model's usual value.

python -m experiments.sweep --config=configs/sweep.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    return research_config(
        size,
        kept=0.2,
        sweeps={"inner_rate": (0.01,), "inner_steps": (1, 5), "delay": (1, 24), "code": (4,)},
        smoke={"sweeps": {"inner_rate": (0.1,)}},
        paper={
            "targets": ("london",),
            "sweeps": {
                "inner_rate": (1e-4, 1e-3, 0.1),
                "inner_steps": (1, 5, 10),
                "delay": (6, 12, 36, 72),
                "code": (32, 64, 256),
            },
        },
    )
