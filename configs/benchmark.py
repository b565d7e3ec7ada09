"""The accuracy and speed figures of docs/benchmarks.md.

python -m experiments.benchmark --config=configs/benchmark.py --config.data=FOLDER --workdir=runs/benchmark
"""

from ml_collections import ConfigDict

from metatsi_jax.tables.gaps import SCENARIOS


def get_config(size: str = "") -> ConfigDict:
    config = ConfigDict(
        {
            "parts": ("accuracy", "speed"),
            "data": "",  # a folder of wide Parquet files; without one, simulated cities
            "model": "city",
            "scenarios": SCENARIOS,
            "most_sensors": 200,
            "most_steps": 2016,
            "tables": ((30, 28, 24), (400, 56, 96)),  # sensors, days and slots a day of each timed table
            "runs": 2,
            "store": "",  # for the timed files; the default is in the workdir
        }
    )
    if size == "smoke":
        config.update(scenarios=("outage",), most_sensors=8, most_steps=336, tables=((8, 14, 24),), runs=1)
    elif size:
        raise ValueError(f"unknown size {size!r}; the only one is smoke")
    return config
