"""Keeps text in a CSV file from running as a formula when a spreadsheet opens it."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SIGN = "[-=+@\uff1d\uff0b\uff0d\uff20]"  # also in their full-width forms
_SEPARATORS = r",;|\t\r\n"
# A plain number, or a sign on its own, computes nothing.
_HARMLESS = rf"[-+](?:[\d.]+(?:[eE][-+]?\d+)?)?[\"') ]*(?:[{_SEPARATORS}]|\Z)"
# A spreadsheet that expects another separator starts a new cell inside the text.
_CELL_START = rf"(?:\A|(?<=[{_SEPARATORS}]))"
_DANGER = rf"(?=['\" ]*+(?!{_HARMLESS}){_SIGN})"
_PLACES = re.compile(rf"{_CELL_START}{_DANGER}|\A(?='*[\t\r\n])")
_GUARDS = re.compile(rf"{_CELL_START}'{_DANGER}|\A'(?='*[\t\r\n])")
# Text that does not match this never changes.
_MAY_BE_GUARDED = rf"(?:^|[{_SEPARATORS}])['\" ]*{_SIGN}|^'*[\t\r\n]"


def protect(text: str) -> str:
    """Puts an apostrophe before whatever a spreadsheet would evaluate."""
    return _PLACES.sub("'", text)


def unprotect(text: str) -> str:
    """The inverse of `protect`."""
    return _GUARDS.sub("", text)


def protect_all(texts: pa.Array) -> pa.Array:
    return _applied(protect, texts)


def unprotect_all(texts: pa.Array) -> pa.Array:
    return _applied(unprotect, texts)


def _applied(change: Callable[[str], str], texts: pa.Array) -> pa.Array:
    rows = np.flatnonzero(pc.match_substring_regex(texts, _MAY_BE_GUARDED).fill_null(False))
    order = np.arange(len(texts))
    order[rows] = len(texts) + np.arange(len(rows))
    changed = pa.array([change(text) for text in texts.take(rows).to_pylist()], texts.type)
    return pa.concat_arrays([texts, changed]).take(order)
