"""The bundled `span` weights. They learn to refine the bundled `city` weights, so rebuild those first.

python -m experiments.pretrain --config=configs/span.py --config.data=FOLDER --workdir=runs/span
"""

from ml_collections import ConfigDict

from configs.pretraining import pretraining_config

# (sensors, days, steps a day, tables). A table gives up to six episodes.
SHAPES = (
    (1, 728, 24, 750),
    (1, 364, 24, 500),
    (4, 1092, 24, 150),
    (4, 546, 24, 300),
    (8, 728, 24, 500),
    (8, 364, 24, 550),
    (8, 154, 24, 300),
    (16, 728, 24, 275),
    (16, 364, 24, 300),
    (24, 364, 24, 125),
    (8, 56, 24, 125),
    (4, 14, 24, 150),
    (8, 364, 48, 75),
    (8, 42, 96, 175),
    (8, 14, 96, 75),
    (8, 26, 288, 75),
    (1, 1092, 1, 250),
    (8, 728, 1, 250),
    (4, 1092, 1 / 7, 250),
    (4, 1440, 1 / 30, 250),
    (1, 1440, 1 / 30, 300),
)


def get_config() -> ConfigDict:
    schedule = {
        "steps": 10_000,
        "batch_size": 48,
        "learning_rate": 3e-3,
        "optimiser": "muon",
        "weight_decay": 0.1,
    }
    episodes = {"shapes": SHAPES, "simulated_share": 0.2, "changed_share": 0.08}
    config = pretraining_config({"name": "span"}, {"schedule": schedule, "episodes": episodes})
    config.validation_episodes.changed_share = 0.0
    config.validation_episodes.shapes = ((1, 364, 24, 60), (8, 364, 24, 60), (8, 728, 24, 40))
    return config
