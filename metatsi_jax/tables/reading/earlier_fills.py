"""The columns that mark fills in an earlier output, so that those never pass for readings."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from metatsi_jax.tables.reading.numbers import loose_numbers

# What the writer adds beside a reading: `flow_imputed`, or just `imputed` in a long file of one quantity.
EXTRAS = ("imputed", "lower", "upper")
# Spreadsheets and databases respell true and false.
_TRUE = {"true", "t", "1", "1.0", "yes", "wahr", "vrai", "verdadero", "vero", "waar"}
_FALSE = {"false", "f", "0", "0.0", "no", "falsch", "faux", "falso", "onwaar"}

Extras = dict[str, dict[str, str]]  # the extra columns of each column; those of "" apply to the whole row


def find_extras(table: pd.DataFrame) -> Extras:
    found, names = {}, set(table.columns)
    for owner in ["", *table.columns]:
        own = {extra: name for extra in EXTRAS if (name := f"{owner}_{extra}" if owner else extra) in names}
        flag = {"imputed": own.pop("imputed")} if "imputed" in own else {}
        if (
            flag
            and not {str(word).lower() for word in table[flag["imputed"]].dropna().unique()} <= _TRUE | _FALSE
        ):
            flag = {}
        if len(own) < 2 or not (flag or _is_interval(table, owner, own)):
            own = {}
        if flag or own:
            found[owner] = flag | own
    return found


def _is_interval(table: pd.DataFrame, owner: str, ends: dict[str, str]) -> bool:
    """The writer's interval holds its value, and has no width at a reading."""
    lower, upper = (loose_numbers(table[name]) for name in ends.values())
    value = loose_numbers(table[owner]) if owner else lower
    return bool((lower == upper).any() and not ((value < lower) | (value > upper)).any())


def take_fills(
    values: Float[np.ndarray, "rows columns"], table: pd.DataFrame, columns: list[str], extras: Extras
) -> dict[str, Float[np.ndarray, "rows columns"]]:
    """Moves the fills out of `values`, and returns them as "imputed" with any "lower" and "upper" ends."""
    layers: dict[str, np.ndarray] = {}
    for position, column in enumerate(columns):
        if not (own := extras.get(column) or extras.get("")):
            continue
        found = {end: loose_numbers(table[own[end]]).to_numpy() for end in EXTRAS[1:] if end in own}
        if "imputed" in own:
            codes, words = pd.factorize(table[own["imputed"]], use_na_sentinel=False)
            is_fill = np.array([str(word).lower() in _TRUE for word in words])[codes]
        else:
            is_fill = found["lower"] < found["upper"]
        for name, layer in {"imputed": values[:, position], **found}.items():
            if name not in layers:
                layers[name] = np.full_like(values, np.nan)
            layers[name][is_fill, position] = layer[is_fill]
        values[is_fill, position] = np.nan
    return layers
