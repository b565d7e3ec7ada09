"""The input of the models that map a time to a value."""

from typing import NamedTuple

from jaxtyping import Array, Float, Int


class Readings(NamedTuple):
    """One instance: a series (n = 1) or a table. Times lie in [0, 1], in any order and at any spacing.

    Instances of different lengths share a batch by padding with readings that are not `observed`.
    """

    times: Float[Array, " r"]
    values: Float[Array, "r n"]  # 0 in the gaps
    observed: Float[Array, "r n"]
    queries: Float[Array, " q"]  # the times to answer at
    lag: Float[Array, ""]  # the series' usual step
    positions: Float[Array, " n"]  # each sensor's place in the table, in [0, 1]
    instance: Int[Array, ""] | None = None  # its number, where a fixed set of instances is trained on
