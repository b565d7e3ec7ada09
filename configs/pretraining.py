"""What the configs of the bundled weights share."""

from typing import Any

from ml_collections import ConfigDict

from configs.defaults import model_config, schedule_config

# Settings are chosen, and intervals calibrated, on these. The bundled weights never train on them.
HELD_OUT = (
    "bologna_flow",
    *("dublin_bike_docks", "dublin_noise", "dublin_pedestrian", "dublin_pedestrian_long"),
    "flanders_households",
    *("italy_water", "italy_water_long"),
    "mannheim_parking",
    *("mexico_city_o3", "mexico_city_pm25", "mexico_city_pollutants"),
    *("prague_flow", "prague_traffic_1min"),
    *("seattle_bike", "seattle_bike_long", "seattle_flow"),
)
# Registers reach a model only as their differences, which the corpus also holds.
LEFT_OUT = ("india_solar_registers",)


def pretraining_config(model: dict[str, Any], *stages: dict[str, Any]) -> ConfigDict:
    """A stage has a `schedule` and `episodes` settings, and starts from the weights of the one before.

    With a `start_share`, its result is an average in which those weights have that share.
    """
    return ConfigDict(
        {
            "data": "",  # a folder of wide Parquet files; without one, simulated cities
            "held_out": HELD_OUT,
            "left_out": LEFT_OUT,
            "start": "",  # a checkpoint's folder, to begin from its weights
            "first_stage": 1,
            "model": model_config(**model),
            "stages": {
                f"stage{number}": stage | {"schedule": schedule_config(**stage["schedule"])}
                for number, stage in enumerate(stages, 1)
            },
            "checkpoint_every": 1000,
            "validation_batches": 60,
            "validation_episodes": {"simulated_share": 0.0},  # in place of the last stage's settings
        }
    )
