from .city.model import CityModel as CityModel
from .metatsi.model import MetaTSI1D as MetaTSI1D
from .metatsi.model import MetaTSI2D as MetaTSI2D
