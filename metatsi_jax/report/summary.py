"""What a fill or a back-test did, in words and small tables for people."""

import numpy as np
import pandas as pd

from metatsi_jax.evaluation.backtest import Evaluation
from metatsi_jax.filling import arguments, rows
from metatsi_jax.filling.api import Findings
from metatsi_jax.filling.preparing import sensor_blocks
from metatsi_jax.tables.reading.source import listed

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


def duration(length: pd.Timedelta) -> str:
    """Such as "5 d 18 h"."""
    parts = zip(length.round("s").components, ("d", "h", "min", "s"), strict=False)
    return " ".join([f"{count} {unit}" for count, unit in parts if count][:2]) or "0 s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def label(name: object, most: int = 36) -> str:
    """A sensor's name on one short line."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else f"{text[: most // 2]}...{text[3 - most // 2 :]}"


def fill_lines(value: pd.DataFrame, imputed: pd.DataFrame, findings: Findings) -> list[str]:
    """One sentence for each thing that a reader of the filled table should know."""
    flags = imputed.to_numpy()
    lines = [
        f"{counted(value.shape[1], 'sensor')} from {value.index.min()} to {value.index.max()}, "
        f"with a reading every {duration(findings.cadence)}.",
        f"Filled {flags.sum():,} of {value.size:,} cells ({flags.mean():.1%}).",
    ]
    if flags.any():
        lengths = _longest_gaps(value, flags, findings.cadence)
        longest, name = pd.Timedelta(seconds=lengths.max()), value.columns[lengths.argmax()]
        lines.append(f"Longest gap filled: {duration(longest)}, in {listed([name])}.")
    if findings.empty_sensors:
        lines.append(f"Sensors with no readings, left empty: {listed(findings.empty_sensors)}.")
    if closed := len(findings.closed_times):
        lines.append(f"Rows in hours that no sensor ever records, left empty: {closed:,}.")
    left = value.isna().to_numpy()[:, ~value.columns.isin(findings.empty_sensors)]
    if too_long := left[~value.index.isin(findings.closed_times)].sum():
        lines.append(f"Cells in gaps that are too long, left empty: {too_long:,}.")
    if findings.stuck_sensors:
        lines.append(f"Sensors that look stuck on one value, kept as read: {listed(findings.stuck_sensors)}.")
    return lines


def backtest_line(evaluation: Evaluation) -> str:
    shape = "in the shape of the table's own gaps" if evaluation.own_gaps else "in stretches of up to a day"
    return (
        f"Hid {len(evaluation.hidden):,} readings {shape}, and filled them.\n"
        f"Errors are in the table's units. The interval should hold {100 * evaluation.level:g}%."
    )


def formatted(scores: pd.DataFrame) -> pd.DataFrame:
    """A table of a back-test's scores as text, with headings for people."""
    styles = {"hidden": "{:,}".format, "bias": "{:+.1%}".format, "coverage": "{:.1%}".format}
    columns = {name: scores[name].map(styles.get(name.split("_")[-1], _figure)) for name in scores}
    return pd.DataFrame(columns).where(scores.notna(), "-").rename(columns=SCORE_NAMES).rename_axis(None)


def overall_table(evaluation: Evaluation) -> pd.DataFrame:
    return formatted(evaluation.overall.drop(columns="hidden").rename(METHOD_NAMES))


def sensor_scores(evaluation: Evaluation) -> pd.DataFrame:
    """The model's scores for each sensor, beside the other methods' mean errors."""
    model = evaluation.by_sensor.xs("model", level="method").drop(columns="rmse")
    for place, (method, name) in enumerate({"linear": "Linear", "daily_profile": "Profile"}.items(), 2):
        model.insert(place, name, evaluation.by_sensor.xs(method, level="method")["mae"])
    return model


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:#.3g}"


def _longest_gaps(value: pd.DataFrame, imputed: np.ndarray, cadence: pd.Timedelta) -> np.ndarray:
    values, longest = arguments.readings(value), np.zeros(value.shape[1])
    for block in sensor_blocks(len(longest)):
        readings = np.where(imputed[:, block], np.nan, values[:, block])
        lengths = rows.gap_lengths(value.index, readings, value.index, cadence.total_seconds())
        longest[block] = (lengths * imputed[:, block].T).max(1)
    return longest
