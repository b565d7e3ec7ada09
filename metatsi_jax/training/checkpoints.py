"""Orbax checkpoints that carry their model's settings, a checksum and a format version."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from jax.experimental import multihost_utils
from jaxtyping import Float

from metatsi_jax.training.trainable import Params, Trainable, describe

FORMAT_VERSION = 3

History = dict[str, Float[np.ndarray, " steps"]]


class CheckpointError(ValueError):
    """A checkpoint is missing, damaged, too new, or from another run."""


class Checkpoint(NamedTuple):
    description: dict[str, Any]  # the model's name and settings
    params: Params
    step: int = 0
    training: dict[str, Any] | None = None  # the run's settings
    optimiser: list[np.ndarray] | None = None  # the leaves of its state; absent from exported weights
    version: int = FORMAT_VERSION  # of the format that it was saved in
    history: History | None = None  # what the run measured at each step


def save(folder: str | Path, checkpoint: Checkpoint) -> None:
    """Adds a step to the folder, atomically, and keeps the latest two."""
    trees = {"params": checkpoint.params, "optimiser": checkpoint.optimiser, "history": checkpoint.history}
    arrays = jax.tree.map(np.asarray, {name: tree for name, tree in trees.items() if jax.tree.leaves(tree)})
    about = as_json(
        {"format_version": FORMAT_VERSION, "model": checkpoint.description, "training": checkpoint.training}
    )
    about["sha256"] = _whole_checksum(about, arrays)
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
    """Replaces the folder's checkpoints with these weights alone, fit to hand to others.

    Args:
        folder: Where to save. Afterwards it works as `model=`.
        model: The model, whose settings are saved too.
        params: Its weights.
    """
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
    try:
        about = ocp.JsonCheckpointHandler().restore(epath.Path(path / "about"))
        version = about["format_version"]
        if version <= FORMAT_VERSION:
            return _verified(
                about, ocp.StandardCheckpointHandler().restore(epath.Path(path / "arrays")), step
            )
    except Exception as error:  # orbax and tensorstore raise many kinds
        raise damaged(folder, step) from error
    raise CheckpointError(f"the checkpoint {path} has format {version}; upgrade metatsi_jax to read it")


def history(folder: str | Path) -> History:
    """What a run measured at each step up to its latest checkpoint, ready for `pandas.DataFrame`.

    The keys are the loss's named terms, their sum `loss`, `gradient_norm` and, if the run had a `validate`,
    `validation`. Entry 0 is step 1, and NaN stands where nothing was measured.

    Args:
        folder: The run's workdir.
    """
    return load(folder).history or {}


def damaged(folder: str | Path, step: int) -> CheckpointError:
    path = _steps_folder(folder) / str(step)
    return CheckpointError(
        f"the checkpoint {path} is damaged; delete that folder to go back to the one before, if any"
    )


def checksum(arrays: Any) -> str:
    """The SHA-256 of a tree's arrays, in order."""
    digest = hashlib.sha256()
    for array in jax.tree.leaves(arrays):
        digest.update(np.asarray(array).tobytes())
    return digest.hexdigest()


def named_leaves(tree: Any) -> dict[str, Any]:
    """Each leaf by its path. Orbax restores named tuples as dicts, and these names survive that."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def as_json(settings: Any) -> Any:
    """The settings as they will read back from a checkpoint."""
    return json.loads(json.dumps(settings))


def _verified(about: dict[str, Any], arrays: dict[str, Any], step: int) -> Checkpoint:
    """Formats 1 and 2 have a checksum of the arrays' bytes alone."""
    version, expected = about["format_version"], about.pop("sha256")
    if expected != (checksum(arrays) if version in (1, 2) else _whole_checksum(about, arrays)):
        raise ValueError("the checksum does not match")
    return Checkpoint(
        dict(about["model"]),
        arrays["params"],
        step,
        about["training"],
        arrays.get("optimiser"),
        version,
        arrays.get("history"),
    )


def _whole_checksum(about: dict[str, Any], arrays: Any) -> str:
    """Covers the settings, and each array's name, type, shape and bytes."""
    contents = {
        name: (str(leaf.dtype), leaf.shape, checksum(leaf)) for name, leaf in named_leaves(arrays).items()
    }
    return hashlib.sha256(json.dumps([about, contents], sort_keys=True).encode()).hexdigest()


def _steps_folder(folder: str | Path) -> Path:
    return Path(folder).expanduser().resolve() / "checkpoints"
