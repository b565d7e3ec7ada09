"""From a model's name or folder to its weights."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

from metatsi_jax.models import registry
from metatsi_jax.models.interface import Model
from metatsi_jax.models.metatsi.model import UNFITTED_2D
from metatsi_jax.training.trainable import Params

BUNDLED_FOLDER = Path(__file__).parent.parent / "weights"
BUNDLED = ("city", "metatsi_1d")


class Trained(NamedTuple):
    """A model with its weights. `impute` takes one as `model=`, so it need not be saved first."""

    model: Model
    params: Params | None


ModelChoice = str | os.PathLike | Trained


def resolve(choice: ModelChoice) -> Trained:
    if isinstance(choice, Trained):
        return choice
    if choice in BUNDLED:
        return _bundled(choice)
    if choice == UNFITTED_2D.name:
        return Trained(UNFITTED_2D, None)
    if not Path(choice).expanduser().is_dir():
        raise ValueError(
            f"the model {str(choice)!r} is not city, metatsi_1d, metatsi_2d or a checkpoint's folder"
        )
    return _load(Path(choice))


@functools.cache
def _bundled(name: str) -> Trained:
    return _load(BUNDLED_FOLDER / name)


def _load(folder: Path) -> Trained:
    return Trained(*registry.load(folder))
