"""Runs a model on a task, with a progress bar, in a process where JAX can work."""

import os
from collections.abc import Iterator

from tqdm.auto import tqdm

from metatsi_jax.filling.weights import Trained
from metatsi_jax.models.interface import GroupResult, Request, Task

_filling_processes: set[int] = set()  # a forked child inherits its parent's entry


def refuse_forked_child() -> None:
    """JAX's threads do not survive a fork, so a child of a process that has used them would hang."""
    if _filling_processes - {os.getpid()}:
        raise RuntimeError(
            "this process was forked from one that had already filled a table, and JAX would hang in it. "
            'Start workers with multiprocessing.get_context("spawn") instead'
        )


def run(trained: Trained, task: Task, request: Request, progress: bool) -> Iterator[GroupResult]:
    _filling_processes.add(os.getpid())
    total = sum(len(group.members) for group in task.groups)
    if not total:
        return
    style = "filling {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=total + 1e-6, bar_format=style, disable=None if progress else True, leave=False) as bar:
        yield from trained.model.impute(trained.params, task, request, bar.update)
