"""Writes the report: one HTML file that needs nothing else."""

import base64
import html
import importlib.resources
import io
import json
import string
import warnings
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metatsi_jax.evaluation.backtest import Evaluation
from metatsi_jax.filling.api import Estimate
from metatsi_jax.report import plots, summary
from metatsi_jax.report.bins import Bins
from metatsi_jax.tables.writing import PAGE_SUFFIXES, PathLike, atomic_path, check_output

MOST_POINTS = 2_000_000  # of all the sensors' series together; beyond that, steps are averaged
_MOST_POINTS_A_SENSOR = 100_000
_ASSETS = importlib.resources.files(__package__)


def write_report(
    path: PathLike,
    filled: Estimate,
    evaluation: Evaluation | None = None,
    *,
    title: str = "Filled gaps",
    notes: Iterable[str] = (),
) -> None:
    """Writes the page for the result of `estimate` and, if given, of `evaluate`. `notes` open its summary."""
    path, filled = check_output(path, suffixes=PAGE_SUFFIXES), plots.as_frames(filled)
    lines = [*notes, *summary.fill_lines(filled.value, filled.imputed, filled.findings)]
    height = float(np.clip(1.2 + 0.15 * filled.value.shape[1], 2, 7))
    page = _template("page.html").substitute(
        title=html.escape(title),
        style=_asset("page.css"),
        script=_asset("page.js"),
        summary="".join(f"<li>{html.escape(line)}</li>" for line in lines),
        gaps=_picture(plots.plot_gaps, filled, "A map of the gaps by sensor and time", height),
        distributions=_picture(plots.plot_distributions, filled, "Histograms of readings and fills"),
        backtest="" if evaluation is None else _backtest(evaluation),
        # An escaped "<" cannot end the script element, whatever the sensors are called.
        data=json.dumps(_series(filled)).replace("<", "\\u003c"),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _backtest(evaluation: Evaluation) -> str:
    return _template("backtest.html").substitute(
        method=html.escape(summary.backtest_line(evaluation)),
        overall=_table(summary.overall_table(evaluation)),
        errors=_picture(plots.plot_errors, evaluation, "Each method's mean error by the length of the gap"),
        hidden=_picture(plots.plot_hidden, evaluation, "Hidden readings and their fills in one gap"),
        sensors=_table(summary.formatted(summary.sensor_scores(evaluation))),
    )


def _series(filled: Estimate[pd.DataFrame]) -> dict[str, Any]:
    """Each sensor is packed on its own, so that the page unpacks only the one in view."""
    sensors = filled.value.shape[1]
    bins = Bins(filled.value.index, int(np.clip(MOST_POINTS // sensors, 1, _MOST_POINTS_A_SENSOR)))
    packed, shares = [], filled.imputed.mean()
    for place, name in enumerate(filled.value.columns):
        value, lower, upper, imputed = (
            part.iloc[:, place].to_numpy(float)
            for part in (filled.value, filled.lower, filled.upper, filled.imputed)
        )
        layers = np.where([imputed == 0, imputed, imputed, imputed], [value, value, lower, upper], np.nan)
        series = _packed(bins.means(layers.T).T.astype("<f4"))
        packed.append({"name": str(name), "share": shares.iloc[place], "series": series})
    milliseconds = bins.times.as_unit("ms").asi8.astype("<f8")
    return {"times": _packed(milliseconds), "rowsAPoint": bins.rows, "sensors": packed}


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(array.tobytes(), 4)).decode()


def _picture(plot: Callable, subject: Estimate | Evaluation, description: str, height: float = 3.2) -> str:
    figure, drawing = Figure(figsize=(10, height), layout="constrained"), io.BytesIO()
    # The browser sets the text, in fonts that have the glyphs that matplotlib's lack.
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot(subject, ax=figure.subplots())
        figure.savefig(drawing, format="svg", dpi=160, metadata={"Date": None})
    encoded = base64.b64encode(drawing.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{encoded}">'


def _table(cells: pd.DataFrame) -> str:
    def row(name: object, texts: Iterable[str], tag: str) -> str:
        others = "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)
        return f"<tr><th>{html.escape(str(name))}</th>{others}</tr>"

    body = "".join(row(name, texts, "td") for name, *texts in cells.itertuples())
    return f"<table><thead>{row('', cells.columns, 'th')}</thead><tbody>{body}</tbody></table>"


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _template(name: str) -> string.Template:
    return string.Template(_asset(name))
