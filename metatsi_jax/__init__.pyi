from .aggregates import Aggregate as Aggregate
from .aggregates import Totals as Totals
from .aggregates import aggregate as aggregate
from .aggregates import draws as draws
from .aggregates import totals as totals
from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .faults import drop_suspects as drop_suspects
from .faults import suspects as suspects
from .filling import Estimate as Estimate
from .filling import FillOptions as FillOptions
from .filling import Findings as Findings
from .filling import LeftEmptyWarning as LeftEmptyWarning
from .filling import drop_stuck as drop_stuck
from .filling import estimate as estimate
from .filling import impute as impute
from .filling import impute_array as impute_array
from .filling import with_absent_rows as with_absent_rows
from .fine_tuning import Tuning as Tuning
from .fine_tuning import fine_tune as fine_tune
from .tables.reading import read as read

__version__: str
