"""Plots of a fill and of a back-test. Each draws on `ax`, or on a new pyplot figure, and returns its axes."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from metatsi_jax.evaluation import Evaluation
from metatsi_jax.filling import Estimate
from metatsi_jax.report import views
from metatsi_jax.report.gaps import Gaps
from metatsi_jax.report.summary import METHOD_NAMES
from metatsi_jax.report.views import EMPTY, FILL, METHOD_COLOURS, QUIET, READING, STEPS_AROUND, as_frames
from metatsi_jax.report.words import label

_MAP_BINS = 1200
_NAMED_SENSORS = 40
TITLE_PAD = 22  # points, to clear the legend


def plot_gaps(filled: Estimate, ax: Axes | None = None) -> Axes:
    """Which cells were read, filled or left empty, by sensor and time.

    Args:
        filled: The result of `estimate`. Its sensors are named if there are at most 40, or else numbered.
        ax: The axes to draw on.
    """
    ax, filled = _axes(ax), as_frames(filled)
    shares, names = views.gap_map(Gaps.of(filled), _MAP_BINS), filled.value.columns
    imputed, empty = shares.filled[..., None], shares.empty[..., None]
    # The root keeps a lone gap visible in a pixel that spans many steps.
    strength, gaps = np.sqrt(imputed + empty), np.maximum(imputed + empty, 1e-9)
    colour = (imputed * to_rgb(FILL) + empty * to_rgb(EMPTY)) / gaps
    image = np.nan_to_num(np.clip((1 - strength) * to_rgb(QUIET) + strength * colour, 0, 1), nan=1)
    left, right = dates.date2num([shares.start, shares.start + image.shape[1] * shares.width])
    ax.imshow(
        image,
        aspect="auto",
        extent=(left, right, len(names) - 0.5, -0.5),
        interpolation="nearest" if len(names) < 300 else "antialiased",
    )
    if len(names) <= _NAMED_SENSORS:
        ax.set_yticks(range(len(names)), [label(name) for name in names], fontsize=8, parse_math=False)
    else:
        ax.set_ylabel("sensor's column")
    kinds = {"read": QUIET, "filled": FILL, "left empty": EMPTY}
    _legend(ax, handles=[Patch(color=colour, label=kind) for kind, colour in kinds.items()])
    return _time_axis(ax)


def plot_series(
    filled: Estimate, sensor: Hashable = None, around: Any = None, ax: Axes | None = None
) -> Axes:
    """A sensor's readings, fills and intervals.

    Args:
        filled: The result of `estimate`.
        sensor: The sensor's name. The default is the one with the most fills.
        around: A time to look at closely. The default shows the whole table.
        ax: The axes to draw on.
    """
    ax, filled = _axes(ax), as_frames(filled)
    sensor = filled.imputed.sum().idxmax() if sensor is None else sensor
    parts = {name: getattr(filled, name)[sensor] for name in ("value", "lower", "upper", "imputed")}
    series = pd.DataFrame({name: part.to_numpy(float) for name, part in parts.items()}, filled.value.index)
    series = series.tz_localize(None).sort_index()
    if around is not None:
        middle = series.index.searchsorted(pd.Timestamp(around).tz_localize(None))
        series = series.iloc[max(middle - STEPS_AROUND, 0) : middle + STEPS_AROUND]
    imputed = series["imputed"] > 0
    joined = series.where(imputed.rolling(3, min_periods=1, center=True).max() > 0)
    readings = series["value"].mask(imputed)
    if filled.readings is not None:
        readings = filled.readings[sensor].dropna().astype(float)
        readings = readings.tz_convert(filled.value.index.tz) if filled.value.index.tz else readings
        readings = readings.tz_localize(None).sort_index()[series.index[0] : series.index[-1]]
    style = ".-" if filled.readings is None else "."
    ax.plot(readings, style, color=READING, linewidth=1, markersize=2, label="read")
    ax.plot(joined["value"], color=FILL, linewidth=1.2, label="filled")
    _band(ax, joined)
    ax.set_title(label(sensor), loc="left", parse_math=False, pad=TITLE_PAD)
    return _time_axis(ax)


def plot_distributions(filled: Estimate, sensor: Hashable = None, ax: Axes | None = None) -> Axes:
    """Histograms of readings and of fills. Each sensor's readings weigh as much as its fills.

    Args:
        filled: The result of `estimate`.
        sensor: The sensor's name. The default takes all of them.
        ax: The axes to draw on.
    """
    ax, (edges, percents) = _axes(ax), views.histograms(as_frames(filled), sensor)
    for kind, heights in percents.items():
        ax.stairs(heights, edges, color=READING if kind == "read" else FILL, linewidth=1.5, label=kind)
        _legend(ax)
    ax.set(xlabel="value", ylabel="share of values (%)")
    return ax


def plot_errors(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Each method's mean error on the hidden readings, by the length of their gap.

    Args:
        evaluation: The result of `evaluate`.
        ax: The axes to draw on.
    """
    ax, (errors, counts) = _axes(ax), views.errors_by_gap(evaluation)
    for place, (method, colour) in enumerate(METHOD_COLOURS.items()):
        places = np.arange(len(errors)) + (place - 1) / 4
        ax.bar(places, errors[method], 0.23, color=colour, label=METHOD_NAMES[method])
    ax.set_xticks(range(len(errors)), [f"{name}\n{count:,} hidden" for name, count in counts.items()])
    ax.set(xlabel="length of the gap", ylabel="mean error")
    _legend(ax)
    return ax


def plot_hidden(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """One of the back-test's longest gaps, with the readings that it hid: the one of middling error.

    Args:
        evaluation: The result of `evaluate`.
        ax: The axes to draw on.
    """
    ax, gap = _axes(ax), views.example_gap(evaluation)
    ax.plot(gap["reading"], ".", color=READING, markersize=4, label="hidden reading", zorder=3)
    for method in ("model", "linear"):
        ax.plot(gap[method], color=METHOD_COLOURS[method], linewidth=1.2, label=METHOD_NAMES[method].lower())
    _band(ax, gap)
    ax.set_title(
        f"Hidden, then filled: {label(gap['sensor'].iloc[0])}", loc="left", parse_math=False, pad=TITLE_PAD
    )
    return _time_axis(ax)


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # chooses a backend, which a caller's own axes do not need

        ax = plt.subplots(figsize=(10, 4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _band(ax: Axes, ends: pd.DataFrame) -> None:
    ax.fill_between(
        ends.index, ends["lower"], ends["upper"], color=FILL, alpha=0.2, linewidth=0, label="interval"
    )
    _legend(ax)


def _legend(ax: Axes, **entries: Any) -> None:
    ax.legend(**entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderaxespad=0)


def _time_axis(ax: Axes) -> Axes:
    locator = dates.AutoDateLocator()
    ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    return ax
