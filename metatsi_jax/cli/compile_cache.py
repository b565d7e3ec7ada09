"""Keeps JAX's cache of compiled programs between runs of the command, small and free of damage."""

import contextlib
import os
import re
import warnings
from pathlib import Path
from typing import Any

import platformdirs

MOST_BYTES = 200_000_000
_FAILURE = re.compile(r"Error (reading|writing) persistent compilation cache entry for '(.*?)'")


def set_up() -> None:
    """Call this before JAX is imported, since it reads these variables then."""
    own = platformdirs.user_cache_dir("metatsi_jax")
    folder = Path(os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", own))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if folder == Path(own):  # A folder of the user's choosing may serve other programs too.
        trim(folder, MOST_BYTES)
    show = warnings.showwarning

    def heal(message: Warning | str, *details: Any, **named: Any) -> None:
        # JAX never replaces an entry. It warns before it compiles anew, so this run stores a sound one.
        if not (failure := _FAILURE.match(str(message))):
            return show(message, *details, **named)
        with contextlib.suppress(OSError):
            for entry in folder.glob(f"{failure[2]}-*-cache"):
                entry.unlink()

    warnings.showwarning = heal
    warnings.filterwarnings("always", _FAILURE.pattern)


def trim(folder: Path, most_bytes: int) -> None:
    """Deletes the entries that were used longest ago, until the rest fit."""
    with contextlib.suppress(OSError):  # Another run may be trimming too.
        entries = {entry: entry.stat() for entry in folder.glob("*-cache")}
        for entry in sorted(
            entries, key=lambda entry: -max(entries[entry].st_atime, entries[entry].st_mtime)
        ):
            most_bytes -= entries[entry].st_size
            if most_bytes < 0:
                entry.unlink()
