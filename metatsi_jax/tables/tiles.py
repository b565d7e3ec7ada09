"""Pads and stacks blocks of a table, so that they share a compiled shape."""

from collections.abc import Sequence
from typing import TypeVar

import jax
import numpy as np

_Tree = TypeVar("_Tree")


def padded(array: np.ndarray, shape: tuple[int, ...], value: float = np.nan) -> np.ndarray:
    """The array in the leading corner of a larger one."""
    result = np.full(shape, value, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def stack(instances: Sequence[_Tree]) -> _Tree:
    """Instances of one shape as a batch."""
    return jax.tree.map(lambda *parts: np.stack(parts), *instances)
