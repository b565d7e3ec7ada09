"""Quick looks at a table's columns that cost the same however long it is."""

import numpy as np
import pandas as pd


def spread_rows(table: pd.DataFrame, count: int = 200) -> pd.DataFrame:
    """Up to `count` rows from all over the table."""
    rows = np.random.default_rng(0).choice(len(table), min(count, len(table)), replace=False)
    return table.iloc[np.sort(rows)]


def text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, dtype in table.dtypes.items() if isinstance(dtype, pd.StringDtype)]


def matching(cells: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """Which text cells match the whole pattern, in any case."""
    flat = pd.Series(cells.to_numpy().ravel(), dtype="str")
    matches = flat.str.fullmatch(f"(?:{pattern})", case=False).to_numpy().reshape(cells.shape)
    return pd.DataFrame(matches, cells.index, cells.columns)


def mostly(table: pd.DataFrame, pattern: str) -> list[str]:
    """The text columns in which at least half of the filled cells match the pattern."""
    sample = spread_rows(table[text_columns(table)])
    matches = matching(sample, pattern).sum()
    return list(sample.columns[(matches > 0) & (2 * matches >= sample.count())])
