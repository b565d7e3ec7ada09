from .page import write_report as write_report
from .plots import plot_distributions as plot_distributions
from .plots import plot_errors as plot_errors
from .plots import plot_gaps as plot_gaps
from .plots import plot_hidden as plot_hidden
from .plots import plot_series as plot_series
