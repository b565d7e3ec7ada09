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
    (4, 2, 24, 0.5),
    (4, 56, 24, 0.8),
    (8, 84, 24, 1.0),
    (12, 56, 24, 2.5),
    (40, 14, 24, 1.5),
    (32, 42, 24, 0.7),
    (128, 14, 24, 0.35),
    (16, 21, 48, 0.4),
    (8, 14, 96, 1.6),
    (24, 4, 96, 1.0),
    (32, 14, 96, 0.5),
    (96, 5, 96, 0.25),
    (10, 8, 144, 1.0),
    (6, 7, 288, 0.8),
    (32, 7, 288, 0.25),
    (80, 1, 288, 0.7),
    (4, 2, 1440, 0.3),
    (32, 140, 1, 0.35),
)
# Later stages have fewer shapes, since each is compiled.
FINAL = (
    (4, 2, 24, 0.3),
    (4, 56, 24, 1.0),
    (8, 84, 24, 1.5),
    (12, 42, 24, 3.0),
    (32, 14, 24, 2.2),
    (128, 7, 24, 0.5),
    (8, 14, 96, 2.0),
    (24, 7, 96, 1.3),
    (6, 7, 288, 0.9),
    (56, 1, 288, 0.7),
    (4, 2, 1440, 0.6),
    (16, 140, 1, 0.4),
)
# For the last stage, which teaches failures of most of a network.
NETWORKS = (
    (4, 56, 24, 0.8),
    (12, 42, 24, 2.0),
    (32, 21, 24, 3.0),
    (8, 14, 96, 1.2),
    (32, 5, 96, 1.2),
    (6, 7, 288, 0.5),
    (56, 1, 288, 0.5),
    (4, 2, 1440, 0.3),
)
# Kinds of data, and of gap, that are rare in the corpus but common among users.
EMPHASIS = {
    "guangzhou_speed": 3.0,
    "madrid_no2": 3.0,
    "aarhus_flow": 0.4,
    "long": 1.8,
    "network": 0.0,
}
FINAL_EMPHASIS = {
    **dict.fromkeys(("guangzhou_speed", "perth_uk_ev", "newcastle_au_households", "sandiego_buildings"), 2.0),
    **dict.fromkeys(("madrid_no2", "madrid_pollutants", "italy_air_multisensor", "pernambuco_weather"), 1.5),
    "aarhus_flow": 0.4,
    "sparse": 1.2,
    "rare": 1.8,
    "long": 1.3,
    "network": 0.0,
}


def get_config() -> ConfigDict:
    schedule = {"batch_size": 2, "optimiser": "muon", "weight_decay": 0.02}
    episodes = {"simulated_share": 0.4, "emphasis": EMPHASIS}
    config = pretraining_config(
        {"name": "city"},
        {
            "schedule": {**schedule, "steps": 25_000, "learning_rate": 2.5e-3},
            "episodes": {**episodes, "shapes": SMALL},
        },
        {
            "schedule": {**schedule, "steps": 30_000, "learning_rate": 1.3e-3, "seed": 1},
            "episodes": {**episodes, "shapes": ALL, "emphasis": {**EMPHASIS, "sparse": 1.5, "long": 2.0}},
        },
        {
            "schedule": {**schedule, "steps": 22_000, "learning_rate": 7e-4, "seed": 2},
            "episodes": {"simulated_share": 0.3, "shapes": FINAL, "emphasis": FINAL_EMPHASIS},
            "start_share": 0.3,
        },
        {
            "schedule": {**schedule, "steps": 20_000, "learning_rate": 4e-4, "seed": 4},
            "episodes": {
                "simulated_share": 0.25,
                "shapes": FINAL,
                "emphasis": {**FINAL_EMPHASIS, "sparse": 1.5},
            },
            "start_share": 0.5,
        },
        {
            "schedule": {**schedule, "steps": 10_000, "learning_rate": 3e-4, "seed": 5},
            "episodes": {
                "simulated_share": 0.25,
                "shapes": NETWORKS,
                "emphasis": {**FINAL_EMPHASIS, "sparse": 1.5, "network": 5.0},
            },
            "start_share": 0.5,
        },
    )
    # Intervals are calibrated on the usual mix of gaps, not on the last stage's.
    config.validation_batches = 240
    config.validation_episodes.emphasis = {}
    return config
