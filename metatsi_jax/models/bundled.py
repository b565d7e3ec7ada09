"""The weights that are installed with the package."""

import functools
from pathlib import Path
from typing import Any

from metatsi_jax.training import checkpoints
from metatsi_jax.training.trainable import Params, from_description

BUNDLED_FOLDER = Path(__file__).parent.parent / "weights"


@functools.cache
def bundled(name: str, kind: type) -> tuple[Any, Params]:
    """The settings, as a `kind`, and the weights. Bundled checkpoints are always of today's format."""
    saved = checkpoints.load(BUNDLED_FOLDER / name)
    return from_description(kind, saved.description), saved.params
