"""What a fill or a back-test did, in words and small tables for people."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from metatsi_jax.evaluation import Evaluation
from metatsi_jax.filling import Findings
from metatsi_jax.filling.findings import Stretch
from metatsi_jax.report.gaps import Gaps
from metatsi_jax.report.words import counted, duration, figure, label, percent, stamp

METHOD_NAMES = {"model": "Model", "linear": "Linear interpolation", "daily_profile": "Daily profile"}
SCORE_NAMES = {
    "hidden": "Hidden",
    "mae": "Mean error",
    "rmse": "RMS error",
    "total_bias": "Total bias",
    "peak_bias": "Peak bias",
    "coverage": "In interval",
    "bundled_mae": "Bundled: error",
    "bundled_coverage": "in 90% interval",
    "trained_mae": "Trained: error",
    "trained_coverage": "in 90% interval",
}
_MOST_LISTED = 3
_LONGEST_NAME = 60
_LEFT_EMPTY = {
    "before first reading": "Long gaps before a sensor's first reading",
    "after last reading": "Long gaps after a sensor's last reading",
}
_SET_ASIDE = {"dead": "Runs of zeros", "frozen": "Runs of one value", "spike": "Spikes"}


def fill_lines(
    value: pd.DataFrame, imputed: pd.DataFrame, findings: Findings, readings: pd.DataFrame | None = None
) -> list[str]:
    """One sentence for each thing that a reader of the filled table should know.

    Args:
        value: The filled table.
        imputed: True where it holds a fill.
        findings: What the fill noticed.
        readings: The table that was filled, if `value` is at other times.
    """
    return [*amount_lines(Gaps(value, imputed, findings, readings)), *finding_lines(findings)]


def amount_lines(gaps: Gaps) -> Iterator[str]:
    """The table's size, and how much of it was filled."""
    value, filled = gaps.value, gaps.by_sensor["filled"].sum()
    zone = "" if value.index.tz is None else f" ({value.index.tz})"
    yield (
        f"{counted(value.shape[1], 'sensor')} from {stamp(value.index.min())} to {stamp(value.index.max())}"
        f"{zone}, with a reading every {duration(gaps.findings.cadence)}."
    )
    yield f"Filled {filled:,} of {value.size:,} cells ({percent(filled / value.size)})."
    if beside := gaps.is_fill.sum() - filled:
        yield f"Also estimated {counted(beside, 'cell')} close to a reading, and so not in a gap."
    if filled:
        yield _longest_gap_line(gaps)


def finding_lines(findings: Findings) -> Iterator[str]:
    """What was detected, what was left empty and what was set aside."""
    for meaning in dict.fromkeys(findings.detected.values()):
        names = [name for name, each in findings.detected.items() if each == meaning]
        yield f"Detected {meaning}: {_names(names)}."
    if findings.empty_sensors:
        yield f"Sensors with no readings, left empty: {_names(findings.empty_sensors)}."
    if closed := len(findings.closed_times):
        yield f"Rows in hours that no sensor ever records, left empty: {closed:,}."
    if stretches := _because(findings.left_empty, "closed"):
        names = [each.sensor for each in stretches]
        yield f"Sensors that never record some hours, left empty then: {_names(names)}."
    if stretches := _because(findings.left_empty, "max_gap"):
        yield f"Cells in gaps that are too long, left empty: {sum(each.cells for each in stretches):,}."
    for reason, what in _LEFT_EMPTY.items():
        if stretches := _because(findings.left_empty, reason):
            yield f"{what}, left empty: {_dated(stretches)}."
    for reason, what in _SET_ASIDE.items():
        if stretches := _because(findings.set_aside, reason):
            yield f"{what} set aside as faulty, but kept as read: {_dated(stretches)}."


def suspect_lines(suspects: pd.DataFrame) -> list[str]:
    """How many runs of each kind the result of `metatsi_jax.suspects` holds."""
    if suspects.empty:
        return ["No readings look suspect."]
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in suspects["kind"].value_counts().items() if count)
    sensors = counted(suspects["sensor"].nunique(), "sensor")
    return [f"Suspect readings: {counted(len(suspects), 'run')} in {sensors} ({kinds})."]


def backtest_line(evaluation: Evaluation) -> str:
    """How the back-test was made."""
    shape = "in the shape of the table's own gaps" if evaluation.own_gaps else "in stretches of up to a day"
    return (
        f"Hid {len(evaluation.hidden):,} readings {shape}, and filled them.\n"
        f"Errors are in the table's units. The interval should hold {100 * evaluation.level:g}%."
    )


def verdict_lines(evaluation: Evaluation) -> Iterator[str]:
    """The back-test's overall result in plain words."""
    model, linear = (evaluation.overall.loc[method] for method in ("model", "linear"))
    yield (
        f"In a test on {len(evaluation.hidden):,} hidden readings, fills were off by {figure(model['mae'])} "
        f"on average. A straight line across the gap was off by {figure(linear['mae'])}."
    )
    yield f"The {100 * evaluation.level:g}% intervals held {percent(model['coverage'])} of those readings."
    if pd.notna(bias := model["total_bias"]):
        yield f"Added up, their fills were {percent(abs(bias))} too {'high' if bias > 0 else 'low'}."


def trust_lines(evaluation: Evaluation) -> list[str]:
    """The sensors for which the back-test's scores say little, or are poor."""
    sensors, lines = evaluation.sensors, []
    if count := sensors["untested"].sum():
        share = percent(evaluation.untested_share)
        lines.append(f"{counted(count, 'sensor')}, with {share} of the fills, could not be tested.")
    if count := sensors["few_readings"].sum():
        lines.append(f"{counted(count, 'sensor')} could be tested on fewer than five readings only.")
    if count := sensors["gaps_too_long"].sum():
        lines.append(
            f"For {counted(count, 'sensor')}, the longest real gap is over twice the longest tested."
        )
    if count := sensors["worse_than_linear"].sum():
        tested, clearly = (sensors["readings"] > 0).sum(), sensors["clearly_worse"].sum()
        lines.append(
            f"A straight line did better for {count:,} of {counted(tested, 'tested sensor')}, "
            f"and clearly better for {clearly or 'none'} of them."
        )
    return lines


def formatted(scores: pd.DataFrame) -> pd.DataFrame:
    """A table of a back-test's scores as text, with headings for people."""
    styles = {"hidden": "{:,.0f}".format, "bias": "{:+.1%}".format, "coverage": "{:.1%}".format}
    columns = {name: scores[name].map(styles.get(name.split("_")[-1], figure)) for name in scores}
    return pd.DataFrame(columns).where(scores.notna(), "-").rename(columns=SCORE_NAMES).rename_axis(None)


def overall_table(evaluation: Evaluation) -> pd.DataFrame:
    """Each method's scores as text."""
    return formatted(evaluation.overall.drop(columns="hidden").rename(METHOD_NAMES))


def sensor_scores(evaluation: Evaluation) -> pd.DataFrame:
    """The model's scores for each sensor, beside the other methods' mean errors."""
    model = evaluation.by_sensor.xs("model", level="method").drop(columns="rmse")
    for place, (method, name) in enumerate({"linear": "Linear", "daily_profile": "Profile"}.items(), 2):
        model.insert(place, name, evaluation.by_sensor.xs(method, level="method")["mae"])
    return model


def _longest_gap_line(gaps: Gaps) -> str:
    lengths, times = gaps.by_sensor["longest_filled"], gaps.value.index
    place, length = int(lengths.argmax()), lengths.max()
    line = f"Longest gap filled: {duration(length)}, in {_names([lengths.index[place]])}"
    if gaps.reading_times.equals(times):
        return f"{line}."
    # A new grid's rows do not show where the readings were.
    own, taken = gaps[place], gaps.reading_times[~np.isnan(gaps.readings(place))]
    is_inner = taken.min() < times[own.first[(own.seconds * own.filled).argmax()]] < taken.max()
    apart = duration(length + gaps.findings.cadence)
    return f"{line}, between two readings {apart} apart." if is_inner else f"{line}."


def _because(stretches: list[Stretch], reason: str) -> list[Stretch]:
    return [each for each in stretches if each.reason == reason]


def _dated(stretches: list[Stretch]) -> str:
    def dates(each: Stretch) -> str:
        if each.start == each.end:
            return f"at {stamp(each.start)}"
        return f"from {stamp(each.start)} to {stamp(each.end)}"

    longest = sorted(stretches, key=lambda each: -each.cells)
    return _first_few([f"{_names([each.sensor])} {dates(each)}" for each in longest])


def _names(sensors: Sequence[Hashable]) -> str:
    return _first_few([repr(label(name, _LONGEST_NAME)) for name in sensors])


def _first_few(texts: list[str]) -> str:
    others = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {others:,} more" if others > 0 else "")
