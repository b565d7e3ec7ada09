from .api import Aggregate as Aggregate
from .api import Totals as Totals
from .api import aggregate as aggregate
from .api import aggregate_many as aggregate_many
from .api import totals as totals
from .checks import check_aggregates as check_aggregates
from .statistics import STATISTIC_NAMES as STATISTIC_NAMES
from .tables import draws as draws
