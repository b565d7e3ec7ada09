"""The precision and recall of docs/suspects.md.

python -m experiments.suspects --config=configs/suspects.py --config.data=FOLDER --workdir=runs/suspects
"""

from ml_collections import ConfigDict


def get_config(size: str = "") -> ConfigDict:
    config = ConfigDict(
        {
            "data": "",  # a folder of wide Parquet files; without one, simulated cities
            "sets": (),  # the names of some of its files; by default all
            "model": "city",
            "store": "",
            "sensors": 16,
            "days": 28,
            "slots": 24,  # finer tables are averaged to this many steps per day
            "seed": 0,
            "seeds": 3,
            "faulty_share": 0.3,  # of the sensors; each gets one fault
            "hampel": {"window": 7, "deviations": (3.0, 10.0)},
        }
    )
    if size == "smoke":
        config.update(sensors=8, days=14, seeds=1, faulty_share=0.6)
    elif size:
        raise ValueError(f"unknown size {size!r}; the only one is smoke")
    return config
