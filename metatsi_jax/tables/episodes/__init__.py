"""Training tasks drawn from real and simulated cities."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float


class Episodes(NamedTuple):
    """A batch of tasks: what the model sees, and the values that it is then scored on.

    `targets` are in the units of the inputs. `weights` is zero where there is no target.
    """

    inputs: Any
    targets: Float[ArrayLike, "batch ..."]
    weights: Float[ArrayLike, "batch ..."]


# Draws a batch of the given size.
Sampler = Callable[[np.random.Generator, int], Episodes]
