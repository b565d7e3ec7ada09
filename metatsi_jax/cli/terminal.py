"""Printing that cannot cost the user their output."""

import os
import sys
from collections.abc import Iterable


def say(lines: Iterable[str]) -> None:
    """Prints the lines. If nobody reads them any more, as after `| head`, the work goes on in silence."""
    try:
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
