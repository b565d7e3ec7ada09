"""`--totals` and `--aggregate`: statistics by period, as a file or on the terminal."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from metatsi_jax.aggregates import Aggregate
from metatsi_jax.cli.terminal import say
from metatsi_jax.report import summary
from metatsi_jax.tables.writing import write_rows

_ROWS_SHOWN = 40


def hand_over(results: Mapping[Any, Aggregate], path: str | None) -> None:
    table = _table(results)
    if path:
        write_rows(path, table)
        say([f"Wrote {path}."])
        return
    shown = table.head(_ROWS_SHOWN).assign(sensor=table["sensor"].map(summary.label))
    say(["", shown.to_string(index=False, float_format="{:,.2f}".format, na_rep="-"), ""])
    if len(table) > _ROWS_SHOWN:
        say([f"These are {_ROWS_SHOWN} of {len(table):,} rows; --totals=OUT writes them all."])


def _table(results: Mapping[Any, Aggregate]) -> pd.DataFrame:
    """One row per period and sensor, with three columns for each statistic."""
    layers: dict[str, pd.DataFrame] = {}
    for how, result in results.items():
        prefix = f"{how}_" if len(results) > 1 else ""
        layers |= {how: result.value, f"{prefix}lower": result.lower, f"{prefix}upper": result.upper}
    layers |= {"filled_share": result.filled_share, "span_share": result.span_share}
    rows = pd.MultiIndex.from_product([result.value.index, result.value.columns.rename("sensor")])
    return pd.DataFrame(
        {name: layer.to_numpy().ravel() for name, layer in layers.items()}, rows
    ).reset_index()
