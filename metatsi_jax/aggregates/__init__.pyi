from .sums import Totals as Totals
from .sums import totals as totals
