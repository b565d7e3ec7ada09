"""Writes the report: one HTML file that needs nothing else."""

import urllib.parse
from collections.abc import Iterable, Mapping
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from metatsi_jax.aggregates import Aggregate, Totals
from metatsi_jax.evaluation import Evaluation
from metatsi_jax.filling import Estimate
from metatsi_jax.report import payload, provenance, summary, views, words
from metatsi_jax.report.gaps import Gaps
from metatsi_jax.report.sensors import SensorTable
from metatsi_jax.tables.writing import PAGE_SUFFIXES, PathLike, atomic_path, check_output

_MOST_SUSPECTS = 2000
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(
    path: PathLike,
    filled: Estimate,
    evaluation: Evaluation | None = None,
    *,
    title: str = "Filled gaps",
    notes: Iterable[str] = (),
    aggregates: Mapping[str, Aggregate | Totals] | None = None,
    suspects: pd.DataFrame | None = None,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Writes a page that shows a fill and how far to trust it.

    Args:
        path: The HTML file to write.
        filled: The result of `estimate`.
        evaluation: The result of `evaluate` on the same table, if there is one.
        title: The page's heading.
        notes: Sentences on where the table came from.
        aggregates: Results of `aggregate` or `totals` for the same sensors, each under a name to show.
        suspects: The result of `suspects`.
        settings: Further options to record, beside those that `estimate` was given.
    """
    path, filled = check_output(path, suffixes=PAGE_SUFFIXES), views.as_frames(filled)
    if filled.value.empty:
        raise ValueError("the table has no cells, so there is nothing to report")
    gaps, aggregates = Gaps.of(filled), aggregates or {}
    for name, each in aggregates.items():
        if not each.lower.columns.equals(filled.value.columns):
            raise ValueError(f"the aggregate {name!r} is of other sensors than the filled table")
    table = SensorTable.of(gaps, evaluation, suspects)
    data = {
        "names": [sensor.name for sensor in table.sensors],
        "statuses": [sensor.status for sensor in table.sensors],
        "fillCounts": gaps.by_sensor["filled"].tolist(),
        "interval": "interval" if filled.level is None else f"{100 * filled.level:g}% interval",
        "colours": {"read": views.READING, "filled": views.FILL, "quiet": views.QUIET, "empty": views.EMPTY},
        "series": payload.series(filled, gaps),
        "map": payload.gap_map(gaps),
        "histograms": payload.histograms(filled),
        "backtest": evaluation and payload.backtest(evaluation),
        "figures": payload.figures(aggregates),
    }
    page = _TEMPLATES.get_template("page.html").stream(
        title=title,
        notes=list(notes),
        gaps=gaps,
        evaluation=evaluation,
        aggregates=aggregates,
        suspects=suspects,
        most_suspects=_MOST_SUSPECTS,
        table=table,
        record=provenance.record(filled, settings or {}),
        data=data,
        plotly=get_plotlyjs(),
        summary=summary,
        words=words,
        address=_address,
        source=lambda name: _TEMPLATES.loader.get_source(_TEMPLATES, name)[0],  # type: ignore[union-attr]
    )
    with atomic_path(path) as scratch:
        page.dump(str(scratch), encoding="utf-8", errors="replace")


def _address(sensor: object, **times: pd.Timestamp) -> str:
    """The link that opens a sensor's chart."""
    parts = {"sensor": str(sensor)} | {name: words.stamp(time) for name, time in times.items()}
    return "#" + urllib.parse.urlencode(parts, errors="replace")
