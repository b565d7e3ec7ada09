"""Plots of a fill and of a back-test. Each draws on `ax`, or on a new pyplot figure, and returns its axes."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from metatsi_jax.evaluation.backtest import Evaluation
from metatsi_jax.filling.api import Estimate
from metatsi_jax.report.bins import Bins
from metatsi_jax.report.summary import METHOD_NAMES, label

READING, FILL, QUIET, EMPTY = "#1f4e79", "#d95f02", "#e3e9f0", "#555555"
_METHOD_COLOURS = {"model": FILL, "linear": "#999999", "daily_profile": "#7fa6c9"}
_GAP_CLASSES = {"up to 1 h": 1, "1 to 6 h": 6, "6 to 24 h": 24, "1 to 7 days": 168, "longer": np.inf}
_MAP_COLUMNS = 1200
_NAMED_SENSORS = 40
_SAMPLED_CELLS = 2_000_000
_STEPS_AROUND = 170
TITLE_PAD = 22  # points, to clear the legend


def plot_gaps(filled: Estimate, ax: Axes | None = None) -> Axes:
    """Which cells were read, filled or left empty, by sensor and time."""
    ax, filled = _axes(ax), as_frames(filled)
    bins, names = Bins(filled.value.index, _MAP_COLUMNS), filled.value.columns
    imputed, empty = (
        bins.means(part.to_numpy()).T[..., None] for part in (filled.imputed, filled.value.isna())
    )
    # The root keeps a lone gap visible in a pixel that spans many steps.
    strength, gaps = np.sqrt(imputed + empty), np.maximum(imputed + empty, 1e-9)
    colour = (imputed * to_rgb(FILL) + empty * to_rgb(EMPTY)) / gaps
    image = np.clip((1 - strength) * to_rgb(QUIET) + strength * colour, 0, 1)
    left, right = dates.date2num([bins.times[0], bins.times[-1] + filled.findings.cadence])
    extent = (left, right, len(names) - 0.5, -0.5)
    ax.imshow(
        bins.evenly(image),
        aspect="auto",
        extent=extent,
        interpolation="nearest" if len(names) < 300 else "auto",
    )
    places = np.arange(0, len(names), -(-len(names) // _NAMED_SENSORS))
    ax.set_yticks(places, [label(name) for name in names[places]], fontsize=8, parse_math=False)
    kinds = {"read": QUIET, "filled": FILL, "left empty": EMPTY}
    _legend(ax, handles=[Patch(color=colour, label=kind) for kind, colour in kinds.items()])
    return _time_axis(ax)


def plot_series(
    filled: Estimate, sensor: Hashable = None, around: Any = None, ax: Axes | None = None
) -> Axes:
    """A sensor's readings, fills and intervals: all of them, or those `around` a time.

    The default sensor is the one with the most fills.
    """
    ax, filled = _axes(ax), as_frames(filled)
    sensor = filled.imputed.sum().idxmax() if sensor is None else sensor
    parts = {name: getattr(filled, name)[sensor] for name in ("value", "lower", "upper", "imputed")}
    series = pd.DataFrame({name: part.to_numpy(float) for name, part in parts.items()}, filled.value.index)
    series = series.tz_localize(None).sort_index()
    if around is not None:
        middle = series.index.searchsorted(pd.Timestamp(around).tz_localize(None))
        series = series.iloc[max(middle - _STEPS_AROUND, 0) : middle + _STEPS_AROUND]
    imputed = series["imputed"] > 0
    joined = series.where(imputed.rolling(3, min_periods=1, center=True).max() > 0)
    ax.plot(series["value"].mask(imputed), ".-", color=READING, linewidth=1, markersize=2, label="read")
    ax.plot(joined["value"], color=FILL, linewidth=1.2, label="filled")
    _band(ax, joined)
    ax.set_title(label(sensor), loc="left", parse_math=False, pad=TITLE_PAD)
    return _time_axis(ax)


def plot_distributions(filled: Estimate, sensor: Hashable = None, ax: Axes | None = None) -> Axes:
    """Readings against fills, for one sensor or all. Each sensor's readings weigh as much as its fills."""
    ax, filled = _axes(ax), as_frames(filled)
    value, imputed = (part if sensor is None else part[[sensor]] for part in (filled.value, filled.imputed))
    rows = np.random.default_rng(0).permutation(len(value))[: max(_SAMPLED_CELLS // value.shape[1], 1)]
    values, is_fill = value.iloc[rows].to_numpy(float), imputed.iloc[rows].to_numpy()
    is_read = ~np.isnan(values) & ~is_fill
    weights = is_read * (is_fill.sum(0) / np.maximum(is_read.sum(0), 1) if is_fill.any() else 1.0)
    shown, extent = weights + is_fill, None
    if shown.any():
        tails = np.quantile(
            values[shown > 0], [0.005, 0.995], weights=shown[shown > 0], method="inverted_cdf"
        )
        extent = tails[0], tails[1]
    edges = np.histogram_bin_edges([], 40, extent)
    if (values[is_read] % 1 == 0).all():  # counts need bins that hold equally many whole numbers
        step = np.ceil(edges[1] - edges[0])
        edges = np.arange(np.floor(edges[0]) - 0.5, edges[-1] + step, step)
    for kind, weight, colour in (("read", weights, READING), ("filled", 1.0 * is_fill, FILL)):
        if weight.any():
            shares = np.histogram(values[weight > 0], edges, weights=weight[weight > 0])[0] / weight.sum()
            ax.stairs(100 * shares, edges, color=colour, linewidth=1.5, label=kind)
            _legend(ax)
    ax.set(xlabel="value", ylabel="share of values (%)")
    return ax


def plot_errors(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Each method's mean error on the hidden readings, by the length of their gap."""
    ax = _axes(ax)
    hours = evaluation.hidden["gap"] / pd.Timedelta(hours=1)
    scores = evaluation.scores(pd.cut(hours, [-np.inf, *_GAP_CLASSES.values()], labels=list(_GAP_CLASSES)))
    for place, (method, colour) in enumerate(_METHOD_COLOURS.items()):
        part = scores.xs(method, level="method")
        ax.bar(
            np.arange(len(part)) + (place - 1) / 4,
            part["mae"],
            0.23,
            color=colour,
            label=METHOD_NAMES[method],
        )
    ax.set_xticks(range(len(part)), [f"{name}\n{count:,} hidden" for name, count in part["hidden"].items()])
    ax.set(xlabel="length of the gap", ylabel="mean error")
    _legend(ax)
    return ax


def plot_hidden(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """One of the back-test's longest gaps, with the readings that it hid: the one of middling error."""
    ax, hidden = _axes(ax), evaluation.hidden
    breaks = (hidden["row"].diff() != 1) | (hidden["sensor"] != hidden["sensor"].shift())
    gaps = hidden.assign(miss=(hidden["model"] - hidden["reading"]).abs()).groupby(breaks.cumsum())
    long = gaps["miss"].mean()[gaps.size() >= 0.8 * gaps.size().max()].sort_values()
    gap = gaps.get_group(long.index[len(long) // 2]).set_index("time").tz_localize(None)
    gap = gap.iloc[: 2 * _STEPS_AROUND]
    ax.plot(gap["reading"], ".", color=READING, markersize=4, label="hidden reading", zorder=3)
    for method in ("model", "linear"):
        ax.plot(gap[method], color=_METHOD_COLOURS[method], linewidth=1.2, label=METHOD_NAMES[method].lower())
    _band(ax, gap)
    ax.set_title(
        f"Hidden, then filled: {label(gap['sensor'].iloc[0])}", loc="left", parse_math=False, pad=TITLE_PAD
    )
    return _time_axis(ax)


def as_frames(filled: Estimate) -> Estimate[pd.DataFrame]:
    """The estimate of a Series as that of a table with one sensor."""
    parts = (filled.value, filled.lower, filled.upper, filled.imputed)
    value, lower, upper, imputed = map(pd.DataFrame, parts)
    return Estimate(value, lower, upper, imputed, filled.findings)


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # chooses a backend, which the page has no use for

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
