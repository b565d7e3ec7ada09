"""The accuracy and speed figures of docs/benchmarks.md.

python -m experiments.benchmark --config=configs/benchmark.py --config.data=FOLDER --workdir=runs/benchmark
"""

from ml_collections import ConfigDict

from configs.defaults import model_config
from metatsi_jax.tables.gaps import SCENARIOS


def get_config(size: str = "") -> ConfigDict:
    config = ConfigDict(
        {
            "parts": (
                "accuracy",
                "years",
                "speed",
                "scale",
            ),  # and "aqi36" and "tsi_bench", given `published`
            "model": "city",
            "store": "",
            # accuracy
            "data": "",  # a folder of wide Parquet files; without one, simulated cities
            "scenarios": SCENARIOS,
            "most_sensors": 200,
            "most_steps": 2016,
            "baselines": {
                "profile": model_config("profile", residual_share=0.5),
                **{name: model_config(name) for name in ("linear", "lcr_2d", "trmf")},
            },
            "years": {
                "data": "",  # a folder of wide Parquet files of a year or more; without one, a simulated city
                "weather": "",  # a folder of covariates, in files of the same names
                "scenarios": ("hours", "weeks", "months", "season", "short_count", "tail", "alone"),
                "most_sensors": 40,
                "most_days": 731,
                "targets": 4,  # the most sensors that lose readings
                "baselines": {name: model_config(name) for name in ("linear", "profile", "factors", "trees")},
            },
            "published": "",  # a folder that holds the downloaded files, at any depth
            "aqi36": {"test_months": (3, 6, 9, 12), "best": 10.89},  # SPIN-H (Marisca et al., 2022)
            # `best` is the lowest MAE of the 28 methods in Du et al. (2024), at each share that is missing.
            "tsi_bench": {
                "missing": (0.1, 0.5, 0.9),
                "ETTh1": {
                    "training_months": 14,
                    "validation_months": 5,
                    "window": 48,
                    "best": (0.144, 0.223, 0.507),
                },
                "BeijingAir": {
                    "training_months": 28,
                    "validation_months": 10,
                    "window": 24,
                    "best": (0.102, 0.144, 0.258),
                },
            },
            # Sensors, days and slots a day: a small table, a typical one, that tenfold each way, and years.
            "tables": ((30, 28, 24), (140, 14, 96), (1400, 14, 96), (140, 140, 96), (20, 730, 24)),
            "largest": (2000, 90, 288),
            "runs": 2,
        }
    )
    if size == "smoke":
        config.update(scenarios=("outage",), most_sensors=8, most_steps=336, runs=1)
        config.update(tables=((8, 14, 24),), largest=(8, 14, 24))
        config.years.update(scenarios=("months",), most_sensors=4, most_days=365)
    elif size:
        raise ValueError(f"unknown size {size!r}; the only one is smoke")
    return config
