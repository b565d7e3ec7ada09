"""The bundled `metatsi_1d` weights.

python -m experiments.pretrain --config=configs/metatsi_1d.py --config.data=FOLDER --workdir=runs/metatsi_1d
"""

from ml_collections import ConfigDict

from configs.pretraining import pretraining_config


def get_config() -> ConfigDict:
    model = {
        "name": "metatsi_1d",
        "clock_days": 7,
        "points": 337,
        "width": 48,
        "features": 256,
        "rank": 16,
        "delay": 6,
        "code": 128,
        "inner_rate": 2.0,
        "longest_step": 3.0,
        "prior_readings": 20.0,
        "embedded_loss": False,
        "variation_weight": 0.01,
        "root_loss": True,
        "local_hours": (0.25, 0.75, 2.5, 8.0, 36.0),
        "profile_hours": (0.25, 1.0),
        "window_readings": 600,
    }
    schedule = {
        "steps": 12_000,
        "batch_size": 8,
        "learning_rate": 4e-3,
        "optimiser": "muon",
        "weight_decay": 0.02,
    }
    return pretraining_config(model, {"schedule": schedule, "episodes": {"simulated_share": 0.1}})
