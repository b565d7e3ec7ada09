"""The bias and coverage of each statistic, on cities that the bundled weights never trained on.

python -m experiments.statistics --config=configs/statistics.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return ConfigDict(
        {
            "data": "",  # a folder of wide Parquet files; without one, a simulated city
            "sets": (  # empty for all of the folder's
                "dublin_pedestrian_long",
                "flanders_households",
                "italy_water_long",
                "mexico_city_o3",
                "mexico_city_pollutants",
                "seattle_bike_long",
            ),
            "sensors": 8,
            "days": 364,
            "model": "city",
            "level": 0.9,
            "seed": 0,
            # What is hidden, and the period.
            "cases": ("scattered month", "outages day", "season month", "season year", "count year"),
            # LIMIT is the hourly value, or the daily mean, that the set passes a tenth of the time.
            "statistics": (
                "total",
                "mean",
                "min",
                "max",
                "p98",
                "highest_hour_10_mean",
                "hours_over_LIMIT",
                "days_over_LIMIT",
            ),
        }
    )
