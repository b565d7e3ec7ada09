"""The sizes past which a file is refused before it can exhaust the memory."""

MAX_CELLS = 250_000_000
MAX_COLUMNS = 50_000
MAX_TEXT_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
FIRST_YEAR, LAST_YEAR = 1901, 2199


def check_cells(rows: int, columns: int, remedy: str = "Split it by sensor or by period.") -> None:
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise ValueError(
            f"a table of {rows:,} rows by {columns:,} columns is past the limit of {MAX_CELLS:,} cells or "
            f"{MAX_COLUMNS:,} columns. {remedy}"
        )


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(
            f"unpacked, it is past the limit of {limit:,} bytes. Split it or save it as Parquet."
        )
