"""Results as Markdown tables, and blank figures in one style."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_MARK = "* The bundled weights may have been trained on this city's readings, hidden ones included."


def error_table(
    results: pd.DataFrame, rows: str, columns: Sequence[str], metrics: Sequence[str] = ("mae", "mse")
) -> str:
    """The metrics in each cell and their mean over each row, in the order of the results."""
    names = {name: results[name].map("{:.0%}".format if name == "kept" else str) for name in (rows, *columns)}
    cells = results.assign(row=names[rows], column=pd.DataFrame(names)[list(columns)].agg(" ".join, axis=1))
    cells["column"] = cells["column"].str.removesuffix("_flow").str.replace("_flow ", " ")
    if cells["column"].nunique() > 1:
        ways = dict.fromkeys(metrics, lambda part: part.mean(skipna=False)) | {
            "maybe_pretrained_on_city": "any"
        }
        cells = pd.concat(
            [cells, cells.groupby("row", sort=False).agg(ways).reset_index().assign(column="mean")]
        )
    text = cells[list(metrics)].map("{:.3f}".format).agg(" / ".join, axis=1)
    text = text.mask(cells[metrics[0]].isna(), "diverged")
    cells["text"] = text + np.where(cells["maybe_pretrained_on_city"], r"\*", "")
    table = cells.pivot_table("text", "row", "column", "first", sort=False)
    table = table.rename_axis(" / ".join(metrics).upper())
    return markdown(table) + (f"\n\n\\{_MARK}" if cells["maybe_pretrained_on_city"].any() else "")


def markdown(table: pd.DataFrame) -> str:
    return table.to_markdown(disable_numparse=True)


def panels(rows: int, columns: int, size: tuple[float, float] = (3.2, 2.8)) -> tuple[Figure, np.ndarray]:
    """A grid of axes, each of about `size` inches."""
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for each in axes.flat:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes
