from .api import Estimate as Estimate
from .api import LeftEmptyWarning as LeftEmptyWarning
from .api import estimate as estimate
from .api import impute as impute
from .preparing import drop_stuck as drop_stuck
from .preparing import with_absent_rows as with_absent_rows
