"""The bundled `span` weights. They learn to refine the bundled `city` weights, so rebuild those first.

python -m experiments.pretrain --config=configs/span.py --config.data=FOLDER --workdir=runs/span
"""

from ml_collections import ConfigDict

from configs.pretraining import pretraining_config

# (sensors, days, steps a day, tables). A table gives up to five episodes.
SHAPES = (
    (1, 728, 24, 300),
    (1, 364, 24, 200),
    (4, 1092, 24, 60),
    (4, 546, 24, 120),
    (8, 728, 24, 200),
    (8, 364, 24, 220),
    (8, 154, 24, 120),
    (16, 728, 24, 110),
    (16, 364, 24, 120),
    (24, 364, 24, 50),
    (8, 56, 24, 50),
    (4, 14, 24, 60),
    (8, 364, 48, 30),
    (8, 42, 96, 70),
    (8, 14, 96, 30),
    (8, 26, 288, 30),
    (1, 1092, 1, 100),
    (8, 728, 1, 100),
    (4, 1092, 1 / 7, 100),
    (4, 1440, 1 / 30, 100),
    (1, 1440, 1 / 30, 120),
)


def get_config() -> ConfigDict:
    schedule = {
        "steps": 4000,
        "batch_size": 16,
        "learning_rate": 3e-3,
        "optimiser": "muon",
        "weight_decay": 0.1,
    }
    episodes = {"shapes": SHAPES, "simulated_share": 0.2}
    config = pretraining_config({"name": "span"}, {"schedule": schedule, "episodes": episodes})
    config.validation_episodes.shapes = ((1, 364, 24, 60), (8, 364, 24, 60), (8, 728, 24, 40))
    return config
