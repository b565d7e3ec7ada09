"""Orbax checkpoints that carry their model's settings, a checksum and a format version."""

import hashlib
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from jax.experimental import multihost_utils

from metatsi_jax.training.trainable import Params, Trainable, describe

FORMAT_VERSION = 3


class CheckpointError(ValueError):
    """A checkpoint is missing, damaged, too new, or from another run."""


class Checkpoint(NamedTuple):
    description: dict[str, Any]  # the model's name and settings
    params: Params
    step: int = 0
    training: dict[str, Any] | None = None  # the run's settings
    optimiser: list[np.ndarray] | None = None  # the leaves of its state; absent from exported weights
    version: int = FORMAT_VERSION  # of the format that it was saved in


def save(folder: str | Path, checkpoint: Checkpoint) -> None:
    """Adds a step to the folder, atomically, and keeps the latest two."""
    arrays = jax.device_get({"params": checkpoint.params, "optimiser": checkpoint.optimiser})
    arrays = jax.tree.map(np.asarray, {name: tree for name, tree in arrays.items() if tree})
    about = {
        "format_version": FORMAT_VERSION,
        "model": checkpoint.description,
        "training": checkpoint.training,
        "sha256": checksum(arrays),
    }
    options = ocp.CheckpointManagerOptions(
        preservation_policy=ocp.checkpoint_managers.LatestN(2),
        enable_async_checkpointing=False,
        cleanup_tmp_directories=True,
    )
    with ocp.CheckpointManager(_steps_folder(folder), options=options) as manager:
        items = ocp.args.Composite(arrays=ocp.args.StandardSave(arrays), about=ocp.args.JsonSave(about))
        if not manager.save(checkpoint.step, args=items):
            raise CheckpointError(f"{folder} already holds step {manager.latest_step()}; choose a new folder")


def export(folder: str | Path, model: Trainable, params: Params) -> None:
    """Replaces the folder's checkpoints with these weights alone, fit to hand to others."""
    leader = jax.process_index() == 0
    if leader:
        shutil.rmtree(_steps_folder(folder), ignore_errors=True)
    multihost_utils.sync_global_devices("export")
    save(folder, Checkpoint(describe(model), params))
    if leader:
        for marker in _steps_folder(folder).rglob("commit_success.txt"):  # these name the local path
            marker.unlink()


def latest_step(folder: str | Path) -> int | None:
    """The last step that was saved whole, if any."""
    steps = [int(path.name) for path in _steps_folder(folder).glob("*") if path.name.isdecimal()]
    return max(steps, default=None)


def load(folder: str | Path) -> Checkpoint:
    """The folder's latest step, as NumPy arrays that suit any device count."""
    step = latest_step(folder)
    if step is None:
        raise CheckpointError(f"no checkpoint in {folder}")
    path = _steps_folder(folder) / str(step)
    damaged = f"the checkpoint {path} is damaged; delete that folder to go back to the one before, if any"
    try:
        about = ocp.JsonCheckpointHandler().restore(epath.Path(path / "about"))
        version = int(about["format_version"])
        arrays = (
            ocp.StandardCheckpointHandler().restore(epath.Path(path / "arrays"))
            if version <= FORMAT_VERSION
            else {}
        )
        whole = checksum(arrays) == about.get("sha256")
    except Exception as error:  # orbax and tensorstore raise many kinds
        raise CheckpointError(damaged) from error
    if version > FORMAT_VERSION:
        raise CheckpointError(f"the checkpoint {path} has format {version}; upgrade metatsi_jax to read it")
    if not whole:
        raise CheckpointError(damaged)
    return Checkpoint(
        about["model"], arrays["params"], step, about["training"], arrays.get("optimiser"), version
    )


def _steps_folder(folder: str | Path) -> Path:
    return Path(folder).expanduser().resolve() / "checkpoints"


def checksum(arrays: Any) -> str:
    """The SHA-256 of a tree's arrays, in order."""
    digest = hashlib.sha256()
    for array in jax.tree.leaves(arrays):
        digest.update(np.asarray(array).tobytes())
    return digest.hexdigest()
