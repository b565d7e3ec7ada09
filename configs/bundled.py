"""The bundled weights on the cases of Table II. They have a run of their own, to repeat for new weights.

python -m experiments.single_city --config=configs/bundled.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs import single_city


def get_config(size: str = "") -> ConfigDict:
    config = single_city.get_config(size)
    config.methods = ("metatsi_1d_bundled", "city")
    return config
