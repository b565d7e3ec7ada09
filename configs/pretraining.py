"""What the configs of the bundled weights share."""

from typing import Any

from ml_collections import ConfigDict

# Settings are chosen, and intervals calibrated, on these. The bundled weights never train on them.
HELD_OUT = (
    "bologna_flow",
    "dublin_noise",
    "dublin_pedestrian",
    "mannheim_parking",
    "prague_flow",
    "seattle_bike",
    "seattle_flow",
)


def pretraining_config(model: dict[str, Any], *stages: dict[str, Any]) -> ConfigDict:
    """A stage has a `schedule` and `episodes` settings, and starts from the weights of the one before."""
    return ConfigDict(
        {
            "data": "",  # a folder of wide Parquet files; without one, simulated cities
            "held_out": HELD_OUT,
            "model": model,
            "stages": {f"stage{number}": stage for number, stage in enumerate(stages, 1)},
            "checkpoint_every": 1000,
            "validation_batches": 60,
        }
    )
