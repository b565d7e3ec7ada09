"""Runs a model of `Readings` over any number of instances, at one compiled batch size."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from metatsi_jax.models.interface import Model
from metatsi_jax.tables.readings import Readings
from metatsi_jax.tables.tiles import stack
from metatsi_jax.training.trainable import Params


def in_batches(function: Callable[[Readings], Any], instances: Sequence[Readings], size: int) -> np.ndarray:
    """The function's answer for each instance. The last one is repeated to complete its batch."""
    whole = [*instances, *[instances[-1]] * (-len(instances) % size)]
    answers = [function(stack(whole[first : first + size])) for first in range(0, len(whole), size)]
    return np.concatenate(answers)[: len(instances)]


@functools.partial(jax.jit, static_argnums=0)
def jitted_fill(model: Model, params: Params, inputs: Readings) -> jax.Array:
    return model.fill(params, inputs)
