"""The page's table of sensors, and the marks on those that need a look."""

import collections
from typing import NamedTuple

import pandas as pd

from metatsi_jax.evaluation import Evaluation
from metatsi_jax.report import summary
from metatsi_jax.report.gaps import Gaps
from metatsi_jax.report.words import duration, percent

_COVERAGE_SHORTFALL = 0.25  # misses come in runs, so one sensor's coverage strays far by chance
_BACKTEST_MARKS = {
    "untested": "Not tested",
    "few_readings": "Tested on under five readings",
    "gaps_too_long": "Gaps longer than tested",
    "worse_than_linear": "Worse than a straight line",
    "clearly_worse": "Clearly worse than a straight line",
}


class Sensor(NamedTuple):
    name: str  # unique on the page
    status: str
    marks: list[str]
    cells: list[tuple[str, float]]  # each column's text, and the number that it sorts by


class SensorTable(NamedTuple):
    headings: list[str]
    sensors: list[Sensor]
    marked: dict[str, list[str]]  # the names under each mark, those with the most missing first

    @classmethod
    def of(cls, gaps: Gaps, evaluation: Evaluation | None, suspects: pd.DataFrame | None) -> "SensorTable":
        counts, marks = gaps.by_sensor, _marks(gaps, evaluation, suspects)
        shares = counts[["filled", "empty"]].set_axis(["Filled", "Left empty"], axis=1) / len(gaps.value)
        numbers = shares.assign(**{"Longest gap": counts["longest"].dt.total_seconds()})
        longest = [duration(length) if length else "-" for length in counts["longest"]]
        texts = shares.map(percent).assign(**{"Longest gap": longest})
        if evaluation is not None:
            scores = summary.sensor_scores(evaluation)
            scores = scores.set_axis(pd.Index(list(scores.index), tupleize_cols=False)).reindex(counts.index)
            numbers = pd.concat([numbers, scores], axis=1)
            texts = pd.concat([texts, summary.formatted(scores)], axis=1)

        names, sensors = _unique_names(counts.index), []
        rows = zip(names, marks.to_numpy(), texts.to_numpy(), numbers.to_numpy(float), strict=True)
        for name, is_marked, own_texts, own_numbers in rows:
            own_marks = list(marks.columns[is_marked])
            status = _status(*own_numbers[:2]) if "No readings" not in own_marks else "no readings"
            sensors.append(Sensor(name, status, own_marks, list(zip(own_texts, own_numbers, strict=True))))
        worst = sorted(sensors, key=lambda sensor: -sensor.cells[0][1] - sensor.cells[1][1])
        marked = {mark: [each.name for each in worst if mark in each.marks] for mark in marks}
        return cls(list(texts), sensors, {mark: own for mark, own in marked.items() if own})


def _marks(gaps: Gaps, evaluation: Evaluation | None, suspects: pd.DataFrame | None) -> pd.DataFrame:
    """A column for each reason to look at a sensor."""
    counts, findings = gaps.by_sensor, gaps.findings
    silent = counts.index.isin(findings.empty_sensors)
    marks = {
        "No readings": silent,
        "Gaps left empty": (counts["empty"] > 0).to_numpy() & ~silent,
        "Mostly filled": (counts["filled"] > len(gaps.value) / 2).to_numpy(),
        "Readings set aside": counts.index.isin([each.sensor for each in findings.set_aside]),
    }
    if suspects is not None:
        marks["Suspect readings"] = counts.index.isin(suspects["sensor"])
    if evaluation is not None:
        tests = evaluation.sensors
        marks |= {mark: counts.index.isin(tests.index[tests[key]]) for key, mark in _BACKTEST_MARKS.items()}
        coverage = summary.sensor_scores(evaluation)["coverage"]
        narrow = counts.index.isin(coverage.index[coverage < evaluation.level - _COVERAGE_SHORTFALL])
        marks["Intervals too narrow"] = narrow & ~marks[_BACKTEST_MARKS["few_readings"]]
    return pd.DataFrame(marks)


def _status(filled: float, empty: float) -> str:
    parts = {"filled": filled, "left empty": empty}
    return ", ".join(f"{percent(share)} {what}" for what, share in parts.items() if share) or "no gaps"


def _unique_names(sensors: pd.Index) -> list[str]:
    """Names that repeat get their column's number."""
    names = [str(name) for name in sensors]
    repeats = collections.Counter(names)
    return [name if repeats[name] == 1 else f"{name} (column {place})" for place, name in enumerate(names, 1)]
