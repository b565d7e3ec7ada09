"""The accuracy and speed figures of docs/benchmarks.md.

python -m experiments.benchmark --config=configs/benchmark.py --config.data=FOLDER --workdir=runs/benchmark
"""

from ml_collections import ConfigDict

from metatsi_jax.tables.gaps import SCENARIOS


def get_config(size: str = "") -> ConfigDict:
    config = ConfigDict(
        {
            "parts": ("accuracy", "speed", "scale"),
            "data": "",  # a folder of wide Parquet files; without one, simulated cities
            "model": "city",
            "scenarios": SCENARIOS,
            "most_sensors": 200,
            "most_steps": 2016,
            # Sensors, days and slots a day: a small table, a typical one, and that tenfold each way.
            "tables": ((30, 28, 24), (140, 14, 96), (1400, 14, 96), (140, 140, 96)),
            "largest": (2000, 90, 288),
            "runs": 2,
            "store": "",  # for the timed files; the default is in the workdir
        }
    )
    if size == "smoke":
        config.update(scenarios=("outage",), most_sensors=8, most_steps=336, runs=1)
        config.update(tables=((8, 14, 24),), largest=(8, 14, 24))
    elif size:
        raise ValueError(f"unknown size {size!r}; the only one is smoke")
    return config
