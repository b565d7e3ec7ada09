"""The bundled `city` weights.

python -m experiments.pretrain --config=configs/city.py --config.data=FOLDER --workdir=runs/city
"""

from ml_collections import ConfigDict

from configs.pretraining import pretraining_config

# (sensors, days, slots a day, how often). Small episodes teach most for their cost.
SMALL = (
    (24, 14, 24, 2.0),
    (12, 42, 24, 2.0),
    (64, 7, 24, 1.0),
    (4, 56, 24, 0.7),
    (8, 14, 96, 2.0),
    (24, 4, 96, 1.2),
    (32, 1, 288, 0.6),
    (6, 7, 288, 0.8),
    (10, 8, 144, 1.0),
)
ALL = (
    (4, 2, 24, 0.25),
    (4, 56, 24, 0.8),
    (8, 84, 24, 1.0),
    (12, 42, 24, 1.5),
    (40, 14, 24, 1.5),
    (32, 42, 24, 0.8),
    (128, 14, 24, 0.3),
    (16, 21, 48, 0.4),
    (8, 14, 96, 1.6),
    (24, 4, 96, 1.0),
    (32, 14, 96, 0.5),
    (96, 5, 96, 0.2),
    (10, 8, 144, 1.0),
    (6, 7, 288, 0.8),
    (32, 7, 288, 0.25),
    (96, 1, 288, 0.45),
    (4, 2, 1440, 0.25),
    (32, 140, 1, 0.35),
)
# Spans of weeks, in which a long gap can follow a recalibration.
LONG = (
    (4, 2, 24, 0.15),
    (12, 56, 24, 2.5),
    (8, 84, 24, 1.3),
    (32, 28, 24, 1.0),
    (8, 21, 96, 1.5),
    (32, 5, 96, 1.0),
    (8, 7, 288, 0.7),
    (64, 1, 288, 0.3),
)
# The extremes: long spans, and tables of a day or two.
ENDS = (
    (4, 2, 24, 2.2),
    (12, 56, 24, 4.0),
    (32, 5, 96, 1.3),
    (8, 7, 288, 0.6),
    (64, 1, 288, 1.0),
)
# Kinds of data that are rare in the corpus but common among users.
EMPHASIS = {"guangzhou_speed": 3.0, "mexico_city_pm25": 3.0, "madrid_no2": 3.0, "aarhus_flow": 0.4}


def get_config() -> ConfigDict:
    schedule = {"batch_size": 1, "optimiser": "muon", "weight_decay": 0.02}
    episodes = {"simulated_share": 0.4, "emphasis": EMPHASIS}
    return pretraining_config(
        {"name": "city"},
        {
            "schedule": {**schedule, "steps": 15_000, "learning_rate": 3e-3},
            "episodes": {**episodes, "shapes": SMALL},
        },
        {
            "schedule": {**schedule, "steps": 17_000, "learning_rate": 2e-3, "seed": 1},
            "episodes": {**episodes, "shapes": ALL},
        },
        {
            "schedule": {**schedule, "steps": 3600, "learning_rate": 7e-4, "seed": 2},
            "episodes": {**episodes, "shapes": LONG, "emphasis": {**EMPHASIS, "long": 2.5}},
        },
        {
            "schedule": {**schedule, "steps": 1400, "learning_rate": 4e-4, "seed": 3},
            "episodes": {**episodes, "shapes": ENDS, "emphasis": {**EMPHASIS, "long": 4.0}},
        },
    )
