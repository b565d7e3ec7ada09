"""Cells to floats: the exact nearest float of a number, and a gap for anything else."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metatsi_jax.tables.reading import sampling
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.source import Findings


def _number(mark: str, grouping: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}' ]\d{{3}})+|\d+)"
    return rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


_GROUPING = {".": ",", ",": "."}
_WITH_MARK = {mark: re.compile(_number(mark, grouping), re.ASCII) for mark, grouping in _GROUPING.items()}
NUMBER = f"(?:{_WITH_MARK['.'].pattern}|{_WITH_MARK[','].pattern})"
_WITH_UNIT = re.compile(rf"({NUMBER}) ?((?:[^\W\d]|[%°]).{{0,11}})")
_ACCOUNTING = re.compile(rf"\({NUMBER}\)|{NUMBER}-")
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_GAP_WORDS = {"na", "n/a", "#n/a", "nan", "null", "none", "nd", "no data", "missing", "undefined", "-", "?"}


def numeric_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold mostly numbers, leaving aside the usual words for a gap."""
    gap_or_number = "|".join([NUMBER, *map(re.escape, _GAP_WORDS)])
    as_text = set(sampling.mostly(table, gap_or_number))
    return [name for name, dtype in table.dtypes.items() if name in as_text or dtype.kind in "iuf"]


def loose_numbers(column: pd.Series) -> pd.Series:
    """A column's numbers, with either decimal mark and no grouping. Anything else is NaN."""
    if column.dtype.kind in "iuf":
        return pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
    codes, distinct = pd.factorize(column.astype("str"), use_na_sentinel=False)
    texts = pd.Series(distinct).str.replace(",", ".").str.rstrip("% ")
    texts = texts[texts.str.fullmatch(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")]
    numbers = texts.astype(float).reindex(range(len(distinct))).to_numpy()
    return pd.Series(numbers[codes], column.index)


def to_floats(
    table: pd.DataFrame, mark: str, hints: Hints, findings: Findings
) -> tuple[np.ndarray, list[str]]:
    """The table as a float64 matrix, and the names of the columns that hold labels, not readings."""
    texts = {name: sampling.as_arrow(table[name]) for name in sampling.text_columns(table)}
    values = np.full(table.shape, np.nan, order="F")
    words: dict[str, dict[str, int]] = {}
    labels = []
    for position, (name, column) in enumerate(table.items()):
        if name in texts:
            values[:, position], words[name] = _parse_column(texts[name], mark, hints.missing)
        elif column.dtype.kind in "iuf":
            values[:, position] = column.to_numpy(np.float64, na_value=np.nan)
            if (infinite := np.isinf(values[:, position])).any():
                values[infinite, position] = np.nan
                words[name] = {"inf": int(infinite.sum())}
        elif column.notna().any():
            labels.append(name)

    # A column of words alone is a dead sensor if the same words mark gaps elsewhere.
    has_numbers = dict(zip(table.columns, np.isfinite(np.fmax.reduce(values, initial=-np.inf)), strict=True))
    gap_words = {word.lower() for name in words if has_numbers[name] for word in words[name]}
    gap_words |= _GAP_WORDS | {word.lower() for word in hints.missing}
    for name, counts in words.items():
        if has_numbers[name] or all(word.lower() in gap_words for word in counts):
            findings.text_cells.update(counts)
        else:
            labels.append(name)
    return values, labels


def parse_number(text: str, mark: str = ".") -> float:
    """NaN unless `text` is a number. `mark` decides only what could be read either way, as 1,234."""
    for tried in (mark, _GROUPING[mark]):
        if _WITH_MARK[tried].fullmatch(text):
            return float(re.sub(f"[{_GROUPING[tried]}' ]", "", text).replace(",", "."))
    return np.nan


def _parse_column(
    cells: pa.ChunkedArray, mark: str, missing: Sequence[str]
) -> tuple[np.ndarray, dict[str, int]]:
    """The column's numbers, and how often each other text occurs."""
    is_plain = pc.match_substring_regex(cells, rf"^-?\d{{1,30}}(?:[{mark}]\d+)?$")
    plain = cells if pc.all(is_plain).as_py() else sampling.only_where(cells, is_plain)
    plain = pc.replace_substring(plain, ",", ".") if mark == "," else plain
    values = plain.cast(pa.float64()).to_numpy()
    if plain.null_count == cells.null_count:
        return values, {}

    is_odd = np.asarray(pc.invert(is_plain).fill_null(False))
    odd = cells.filter(is_odd).combine_chunks().dictionary_encode()
    written = odd.dictionary.to_pylist()
    texts = [unicodedata.normalize("NFKC", text).translate(_SIGNS) for text in written]
    if plain.null_count == len(plain):
        texts = _without_shared_unit(texts)
    numbers = np.array([parse_number(text, mark) for text in texts])
    numbers[np.isinf(numbers)] = np.nan
    values = values.copy()
    values[is_odd] = numbers[odd.indices]
    counts = np.bincount(odd.indices)
    words = {written[i]: int(counts[i]) for i in np.flatnonzero(np.isnan(numbers))}
    for word in words:
        if _ACCOUNTING.fullmatch(word) and word not in missing:
            raise ValueError(
                f"{word!r} may be a negative number. Write it with a leading minus, or pass "
                f"missing={word!r} if it is a gap."
            )
    return values, words


def _without_shared_unit(texts: list[str]) -> list[str]:
    """Drops a unit that follows every number of a column, as in "12 kWh"."""
    splits = {text: _WITH_UNIT.fullmatch(text) for text in texts if re.match(r"[+-]?\d", text)}
    units = {split[2] if split and not re.fullmatch(NUMBER, text) else None for text, split in splits.items()}
    if len(splits) < 2 or len(units) > 1 or None in units:
        return texts
    return [split[1] if (split := splits.get(text)) else text for text in texts]


def decimal_mark(table: pd.DataFrame, separator: str | None) -> str:
    """The mark that the table's other numbers, or else its separator, give to ones such as 1,234."""
    columns = [sampling.as_arrow(table[name]) for name in sampling.text_columns(table)]
    marked = [_first_marked(column, 1 + 20_000 // len(columns)) for column in columns]
    texts = {text for some in marked for text in some}
    texts = {split[1] if (split := _WITH_UNIT.fullmatch(text)) else text for text in texts}
    fits = {mark: set(filter(pattern.fullmatch, texts)) for mark, pattern in _WITH_MARK.items()}
    proven = [mark for mark, other in _GROUPING.items() if fits[mark] - fits[other]]
    if len(proven) == 1:
        return proven[0]
    doubtful = [(column, pc.match_substring_regex(column, _EITHER_WAY)) for column in columns]
    doubtful = [(column, is_either) for column, is_either in doubtful if pc.any(is_either).as_py()]
    if not doubtful:
        return "."
    column, is_either = max(doubtful, key=lambda pair: pc.sum(pair[1]).as_py())
    example = column.filter(is_either)[0].as_py()
    is_point = "." in example
    # Decimals with exactly three places do not share a column with bare whole numbers.
    whole = max(len(c.filter(pc.match_substring_regex(c, r"^[1-9]\d{0,2}$")).unique()) for c, _ in doubtful)
    if not proven:
        if separator == "," and (is_point or whole):
            return "."
        if whole >= 5 and pc.sum(is_either).as_py() >= 30:
            return "," if is_point else "."
        if not whole and (is_point or separator == ";"):
            return "." if is_point else ","
    raise ValueError(f"{example!r} could have decimals or thousands. Pass decimal='.' or decimal=','.")


def _first_marked(column: pa.ChunkedArray, count: int) -> list[str]:
    """Some of the column's cells that hold a point or a comma."""
    for part in (column[:count], column):
        has_mark = pc.or_(pc.match_substring(part, "."), pc.match_substring(part, ","))
        if pc.any(has_mark).as_py():
            return part.filter(has_mark)[:count].to_pylist()
    return []
