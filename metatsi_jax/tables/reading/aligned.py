"""Text whose columns are set apart by spaces, turned into text with tabs."""

import re

import numpy as np

_CELL = re.compile(r'"[^"]*"|\S+')
# The other ways to split a header: names with single spaces, and one name over a date and a clock time.
_SPACED_CELL = re.compile(r"\S+(?: \S+)*")
_STAMP_OR_CELL = re.compile(rf"\S*\d[-/.]\d\S* \d\d?:\d\d\S*(?: [AP]M\b)?|{_CELL.pattern}")
_DATA = re.compile(r"\d[-/.]\d+[-/.]\d|\d\s+[-+]?\d")


def with_tabs(text: str) -> str:
    lines = text.split("\n")
    is_data = [bool(_DATA.search(line)) and len(re.findall(r"[^\W\d]{3,}", line)) < 5 for line in lines]
    if not any(is_data):
        raise ValueError("it has no clear separator between a time and its readings. Pass separator=.")
    data = [line for line, wanted in zip(lines, is_data, strict=True) if wanted]
    titles = lines[: is_data.index(True)]
    for cell in (_STAMP_OR_CELL, _CELL):
        rows = [cell.findall(line) for line in data]
        width = max(map(len, rows))
        if any(len(row) < width for row in rows):
            rows = _by_position(data, cell)
        for name in (_CELL, _SPACED_CELL):
            if rows and (not titles or any(len(name.findall(line)) == len(rows[0]) for line in titles)):
                cells = iter(rows)
                return "\n".join(
                    "\t".join(next(cells) if wanted else name.findall(line))
                    for line, wanted in zip(lines, is_data, strict=True)
                )
    raise ValueError(
        "its cells are set apart by spaces, but do not line up under one name each. Save it with commas."
    )


def _by_position(lines: list[str], cell: re.Pattern[str]) -> list[list[str]]:
    """Where some cells are blank, a column lies between places that no row writes in."""
    is_used = np.zeros(max(map(len, lines)) + 2, bool)
    for start, end in {found.span() for line in lines for found in cell.finditer(line)}:
        is_used[start + 1 : end + 1] = True
    spans = np.flatnonzero(np.diff(is_used)).reshape(-1, 2).tolist()
    rows = [[line[start:end].strip() for start, end in spans] for line in lines]
    return rows if all(not text or cell.fullmatch(text) for row in rows for text in row) else []
