"""Finds the header among title rows and names the columns after it."""

import collections
import re

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import vocabulary
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import NUMBER
from metatsi_jax.tables.reading.sampling import matching, spread_rows
from metatsi_jax.tables.reading.source import Findings
from metatsi_jax.tables.reading.stamps import STAMP

_MOST_TITLE_ROWS = 1000


def under_header(grid: pd.DataFrame, hints: Hints, findings: Findings) -> pd.DataFrame:
    """The rows below the header, with a distinct name for every column."""
    if len(grid) < 2:
        raise ValueError("it has no rows of readings under a header.")
    if _has_times_across(grid):
        findings.notes.append("The times run across the file, so each row was read as a sensor.")
        grid = grid.T.set_axis(grid.columns + 1).set_axis(grid.index - 1, axis=1)
    if hints.header is not None and hints.header not in grid.index:
        raise ValueError(f"header= names line {hints.header}, which is empty.")
    line = hints.header or _header_line(grid)
    if line is None:
        findings.notes.append("There is no header, so the columns are named by their position.")
        return grid.set_axis([_unnamed(position) for position in grid.columns], axis=1)

    row = grid.index.get_loc(line)
    above, names, body = grid.iloc[:row], grid.iloc[row], grid.iloc[row + 1 :]
    if body.empty:
        raise ValueError("it has no rows of readings under its header.")
    findings.skipped_rows += len(above)
    beyond = body.loc[:, body.columns > names.last_valid_index()]
    if (spills := matching(beyond, NUMBER).any(axis=1)).any():
        raise ValueError(
            f"line {spills.idxmax()} has more cells than the header on line {line} has names, so its numbers "
            "may be shifted. Mend the line, or pass separator= or header=."
        )
    if (unnamed := names.index[names.isna()]).size:  # Only a title reached the empty ones.
        unused = unnamed[body[unnamed].count() == 0]
        above, names, body = above.drop(columns=unused), names.drop(unused), body.drop(columns=unused)
    names = _with_group_names(names, above, body)
    texts = [_unnamed(position) if pd.isna(name) else name for position, name in names.items()]
    return body.set_axis(distinct_names(texts), axis=1)


def _has_times_across(grid: pd.DataFrame) -> bool:
    """Whether one of the first rows is nearly all dates, and the rows below it are numbers."""
    corner = grid.iloc[:20, :50]
    is_stamp = matching(corner, STAMP)
    across = is_stamp.sum(axis=1)
    return across.max() >= max(4, 0.7 * corner.shape[1]) and (across > 0).sum() == 1


def distinct_names(names: list[str]) -> list[str]:
    """Numbers the later uses of a name: "flow", "flow (2)"."""
    taken: dict[str, None] = {}
    uses: collections.Counter[str] = collections.Counter()
    for name in names:
        candidate = name
        while candidate in taken:
            uses[name] += 1
            candidate = f"{name} ({uses[name] + 1})"
        taken[candidate] = None
    return list(taken)


def _unnamed(position: int) -> str:
    return f"column {position + 1}"


def _header_line(grid: pd.DataFrame) -> int | None:
    """The row above the data that names the most columns, or None if the data starts at once."""
    sample = spread_rows(grid)
    stamps, numbers = matching(sample, STAMP).mean(), matching(sample, NUMBER).mean()
    if stamps.max() > min(0.2, 4 / len(sample)):
        anchor, pattern = stamps.index[stamps >= 0.8 * stamps.max()][0], STAMP
    elif numbers.max() >= 0.5:
        anchor, pattern = numbers.index[numbers >= 0.5][0], NUMBER
    else:
        return grid.index[0]

    # A title may hold a date too, so the data starts with three dated rows together.
    is_data = matching(grid[[anchor]].iloc[:_MOST_TITLE_ROWS], pattern)[anchor].to_numpy()
    padded = np.r_[is_data, True, True]
    runs = is_data & padded[1:-1] & padded[2:]
    start = np.argmax(runs if runs.any() else is_data)
    candidates = grid.iloc[:start][~is_data[:start]]
    if candidates.empty:
        return None

    # A logger's title may be wider than its table, so only the names of columns in use count.
    in_use = (
        sample[(sample.index >= grid.index[start]) & matching(sample[[anchor]], pattern)[anchor]]
        .notna()
        .any()
    )
    in_use[anchor] = False
    rows = dict(zip(candidates.index, candidates.loc[:, in_use].to_numpy(), strict=True))
    filled = {line: [cell for cell in cells if isinstance(cell, str)] for line, cells in rows.items()}
    nearly_full = max(1, max(map(len, filled.values())) - 1)
    lines_above = grid.index[:start]
    last_block = lines_above[np.diff(lines_above, prepend=-1) > 1][-1]

    def merit(line: int) -> tuple[int, ...]:
        corner = candidates.at[line, anchor]
        names_time = isinstance(corner, str) and vocabulary.is_named(
            corner, f"{vocabulary.TIME}|{vocabulary.YEAR}"
        )
        return (
            len(filled[line]) >= nearly_full,
            line >= last_block,
            names_time,
            len(set(filled[line])),
            sum(re.search(r"[^\W\d]", cell) is not None for cell in filled[line]),
            -line if names_time else line,  # Units come below the names.
        )

    return max(rows, key=merit)


def _with_group_names(names: pd.Series, above: pd.DataFrame, body: pd.DataFrame) -> pd.Series:
    """Tells repeated names apart by the row above, or else below, that names their groups."""
    repeated = names.notna() & names.duplicated(keep=False)
    if not repeated.any():
        return names
    nearby = pd.concat([above.tail(30).iloc[::-1], body.head(1)])
    is_text = nearby.notna() & ~matching(nearby, f"{NUMBER}|{STAMP}")
    is_title = nearby.index < names.name
    # Of the rows that would do, prefer one of site names to one of coordinates or site types.
    label = nearby.iloc[:, 0].fillna("").map(lambda cell: vocabulary.is_named(cell, vocabulary.SENSOR))
    usable = pd.DataFrame({"label": label, "text": is_text.any(axis=1), "title": is_title})
    usable = usable[is_title | (is_text.sum(axis=1) == nearby.count(axis=1))]
    for line in usable.sort_values(["label", "text"], ascending=False, kind="stable").index:
        group = nearby.loc[line].ffill()
        parts = (group, names) if line < names.name else (names, group)
        joined = names.mask(repeated & group.notna(), parts[0] + " / " + parts[1])
        if joined.dropna().is_unique:
            return joined
    return names
