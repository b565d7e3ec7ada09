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
        "code": 128,
        "inner_rate": 2.0,
        "longest_step": 3.0,
        "prior_readings": 20.0,
        "embedded_loss": False,
        "variation_weight": 0.01,
    }
    schedule = {
        "steps": 3000,
        "batch_size": 8,
        "learning_rate": 3e-3,
        "optimiser": "muon",
        "weight_decay": 0.02,
    }
    return pretraining_config(model, {"schedule": schedule, "episodes": {"simulated_share": 0.15}})
