"""The report page, and its plots for use from Python."""

from metatsi_jax.report.page import write_report
from metatsi_jax.report.plots import plot_distributions, plot_errors, plot_gaps, plot_hidden, plot_series

__all__ = ["plot_distributions", "plot_errors", "plot_gaps", "plot_hidden", "plot_series", "write_report"]
