"""Results as Markdown tables, and blank figures in one style."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_MARK = "* The bundled weights may have been trained on this city's readings, hidden ones included."


def error_table(results: pd.DataFrame, columns: Sequence[str] = ("city", "gaps")) -> str:
    """Each method's MAE in each column, then its mean MAE and MSE, all as `with_spread` gives them."""
    names = results[list(columns)].agg(" ".join, axis=1).str.replace("_flow", "")
    overall = [results.assign(column=f"mean {name.upper()}", error=results[name]) for name in ("mae", "mse")]
    cells = pd.concat([results.assign(column=names, error=results["mae"]), *overall])
    table = cells.groupby(["method", "column"], sort=False).apply(_cell).unstack()
    table = table.loc[cells["method"].unique(), cells["column"].unique()].rename_axis("MAE")
    return markdown(table) + (f"\n\n\\{_MARK}" if results["maybe_pretrained_on_city"].any() else "")


def error_tables(results: pd.DataFrame, by: str, title: str) -> list[str]:
    """An `error_table` for each value of a column, under the title with that value in it."""
    return [
        f"{title.format(value)}\n\n{error_table(part)}" for value, part in results.groupby(by, sort=False)
    ]


def with_spread(by_seed: pd.Series, digits: int = 3) -> str:
    """The mean over the seeds and, given several, their standard deviation."""
    finished, diverged = by_seed.count(), by_seed.isna().sum()
    if not finished:
        return "diverged"
    spread = f" ± {by_seed.std():.{digits}f}" if finished > 1 else ""
    return f"{by_seed.mean():.{digits}f}{spread}" + (f" ({diverged} diverged)" if diverged else "")


def _cell(rows: pd.DataFrame) -> str:
    mark = r"\*" if rows["maybe_pretrained_on_city"].any() else ""
    return with_spread(rows.groupby("seed")["error"].mean(skipna=False)) + mark


def markdown(table: pd.DataFrame) -> str:
    return table.to_markdown(disable_numparse=True)


def panels(rows: int, columns: int, size: tuple[float, float] = (3.2, 2.8)) -> tuple[Figure, np.ndarray]:
    """A grid of axes, each of about `size` inches."""
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for each in axes.flat:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes
