"""Gives the cells that are carried through from a file the type that suits the output."""

import contextlib
import datetime
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

from metatsi_jax.tables.reading.records import EXACT_WHOLE

_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?$"


def cast(cells: pa.Array, kind: pa.DataType | None) -> pa.Array:
    """The cells as this type, or as they are if it cannot hold them."""
    with contextlib.suppress(pa.ArrowException, ValueError):
        if kind is not None and pa.types.is_time(kind) and pa.types.is_string(cells.type):
            return pa.array([text and datetime.time.fromisoformat(text) for text in cells.to_pylist()], kind)
        if kind is not None and not pa.types.is_dictionary(kind) and not pa.types.is_large_string(kind):
            return cells.cast(kind)
    return cells


def typed(texts: pa.Array) -> pa.Array:
    """Numbers, dates or times where every cell is plainly one. Text such as 007 stays text."""
    if not pa.types.is_string(texts.type):
        return texts
    if pc.all(pc.match_substring_regex(texts, _PLAIN_NUMBER)).as_py():
        return texts.cast(pa.float64() if pc.any(pc.match_substring(texts, ".")).as_py() else pa.int64())
    texts_of_days = pc.replace_substring_regex(texts, " 00:00:00$", "")
    for cells, kind in ((texts_of_days, pa.date32()), (texts, pa.timestamp("s")), (texts, pa.time32("s"))):
        if (found := cast(cells, kind)).type == kind and found.cast(pa.string()).equals(cells):
            return found
    return texts


def exact_wholes(labels: pa.Array) -> Callable[[pa.Array, Int[np.ndarray, " rows"]], pa.Array]:
    """For a column of whole numbers that floats would round.

    Returns a function of some values, and of the positions among `labels` of the cells they were read from.
    """
    texts = [text or "" for text in labels.cast(pa.string()).to_pylist()]
    wholes = [int(text) if text.removeprefix("-").isdecimal() else None for text in texts]
    has_fractions = any(
        whole is None and re.search(r"\d", text) for whole, text in zip(wholes, texts, strict=True)
    )
    if max(map(abs, filter(None, wholes)), default=0) < EXACT_WHOLE:
        return lambda values, _: values
    fitting = (kind for kind in (labels.type, pa.int64(), pa.uint64()) if pa.types.is_integer(kind))
    digits = pa.array([None if whole is None else str(whole) for whole in wholes], pa.string())
    kind = None if has_fractions else next((k for k in fitting if cast(digits, k).type == k), None)

    def restored(values: pa.Array, codes: np.ndarray) -> pa.Array:
        def text(value: float | None, whole: int | None) -> str | None:
            if value is None:
                return None
            return str(
                whole if whole is not None and float(whole) == value else round(value) if kind else value
            )

        pairs = zip(values.to_pylist(), codes, strict=True)
        return cast(pa.array([text(value, wholes[code]) for value, code in pairs], pa.string()), kind)

    return restored
