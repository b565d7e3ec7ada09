"""Finished scores and trained weights, under keys that cover everything that made them."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

import metatsi_jax
from metatsi_jax.tables.writing import atomic_path

# A stored result can run only this code, since no layer imports from a higher one.
SOURCES = (
    *(Path(metatsi_jax.__file__).parent / layer for layer in ("maths", "tables", "training", "models")),
    *(Path(__file__).with_name(name) for name in ("cases.py", "methods.py", "store.py")),
)
_LIBRARIES = ("flax", "jax", "jaxlib", "numpy", "optax", "scikit-learn", "scipy")


class _Opaque(Exception):
    """A value may hold code or state that no key can cover."""


class Store:
    """A folder that experiments may share. An edit to any of `SOURCES` makes every key new."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "scores").mkdir(parents=True, exist_ok=True)

    def key(self, *inputs: Any) -> str | None:
        """A digest of the inputs, the code and the libraries. It is None if no key is safe.

        That is so for a lambda, a closure, and any function or class from outside `SOURCES`. It is also so
        once the source differs from what this process loaded.
        """
        try:
            contents = json.dumps([_plain(inputs), _LOADED, _platform()])
        except _Opaque:
            return None
        return hashlib.sha256(contents.encode()).hexdigest()[:32] if _source_digest() == _LOADED else None

    def score(self, compute: Callable[[], dict[str, float]], *inputs: Any) -> dict[str, float]:
        """The stored result for these inputs, or else a new one."""
        key = self.key(*inputs)
        path = self.folder / "scores" / f"{key}.json"
        if key and path.exists():
            return json.loads(path.read_text(encoding="utf-8"))
        result = compute()
        if key and key == self.key(*inputs):
            with atomic_path(path) as scratch:
                scratch.write_text(json.dumps(result), encoding="utf-8")
        return result

    def workdir(self, name: str, *inputs: Any) -> Path | None:
        """Where to keep the training run that these inputs define."""
        key = self.key(*inputs)
        return self.folder / "models" / f"{name}-{key}" if key else None


def _plain(value: Any) -> Any:
    """The value as JSON can hold it, with nothing that tells two values apart left out."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        array = np.asarray(value)
        return ["array", array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
    if type(value) in (list, tuple):
        return [type(value).__name__, *map(_plain, value)]
    if type(value) is dict:
        return ["dict", *map(_plain, value.items())]
    if type(value) is functools.partial:
        return ["partial", _plain((value.func, value.args, value.keywords))]
    if isinstance(value, tuple):
        return [_name(type(value)), *map(_plain, value)]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [
            _name(type(value)),
            *(_plain(getattr(value, each.name)) for each in dataclasses.fields(value)),
        ]
    return _name(value)


def _name(code: Any) -> str:
    """The full name of a function or class that stands at the top level of one of `SOURCES`."""
    module, name = sys.modules.get(getattr(code, "__module__", "")), getattr(code, "__qualname__", "")
    file = Path(getattr(module, "__file__", None) or os.devnull)
    if getattr(module, name, None) is not code or not any(map(file.is_relative_to, SOURCES)):
        raise _Opaque
    return f"{code.__module__}.{name}"


def _source_digest() -> str:
    files = [file for source in SOURCES for file in (sorted(source.rglob("*.py")) or [source])]
    return hashlib.sha256(b"\0".join(file.name.encode() + file.read_bytes() for file in files)).hexdigest()


def _platform() -> list[Any]:
    precision = [jax.config.jax_enable_x64, jax.config.jax_default_matmul_precision]  # type: ignore[attr-defined]
    return [_versions(), jax.default_backend(), jax.device_count(), precision]


@functools.cache
def _versions() -> Mapping[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


_LOADED = _source_digest()
