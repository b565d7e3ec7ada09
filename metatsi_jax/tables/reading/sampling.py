"""Quick looks at a table's columns that cost the same however long it is."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def spread_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Up to 200 rows from all over the table; fewer if it is very wide."""
    count = np.clip(40_000 // max(1, table.shape[1]), 30, 200)
    rows = np.random.default_rng(0).choice(len(table), min(count, len(table)), replace=False)
    return table.iloc[np.sort(rows)]


def text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, dtype in table.dtypes.items() if isinstance(dtype, pd.StringDtype)]


def as_arrow(column: pd.Series) -> pa.ChunkedArray:
    """A column of text, without a copy."""
    cells = pa.array(column.array, pa.large_string())
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def only_where(cells: pa.ChunkedArray, wanted: pa.ChunkedArray) -> pa.ChunkedArray:
    """The other cells become null. Before version 24, Arrow's own `if_else` corrupts sliced text."""
    return cells.take(pa.array(np.arange(len(cells)), mask=~np.asarray(wanted.fill_null(False))))


def matching(cells: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """Which text cells match the whole pattern, in any case."""
    columns = [as_arrow(column) for _, column in cells.items()]
    flat = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.large_string())
    found = pc.match_substring_regex(flat.combine_chunks(), f"^(?:{pattern})$", ignore_case=True)
    matches = np.asarray(found.fill_null(False)).reshape(cells.shape, order="F")
    return pd.DataFrame(matches, cells.index, cells.columns)


def mostly(table: pd.DataFrame, pattern: str) -> list[str]:
    """The text columns in which at least half of the filled cells match the pattern."""
    sample = spread_rows(table[text_columns(table)])
    matches = matching(sample, pattern).sum()
    filled = [len(column) - as_arrow(column).null_count for _, column in sample.items()]
    return list(sample.columns[(matches > 0) & (2 * matches >= filled)])
