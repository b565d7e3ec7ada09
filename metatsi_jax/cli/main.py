"""The entry point: picks a command, and turns what goes wrong into one line."""

import gc
import importlib
import re
import signal
import sys
import warnings

from absl import flags, logging

from metatsi_jax.cli import compile_cache, options
from metatsi_jax.cli.terminal import say

_INTERRUPTED = 130


def main() -> int:
    """Sets up the process, which the library never does, and runs the command line."""
    compile_cache.set_up()
    logging.set_verbosity(logging.ERROR)
    gc.set_threshold(100_000)  # imports and tracing make many objects and little garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    return run(sys.argv[1:])


def run(words: list[str]) -> int:
    """Runs a command line, and returns its exit status."""
    name, *rest = words or ["--help"]
    if name in ("help", "-h", "--help", "--helpfull"):
        say([options.overview()])
        return 0
    if name not in options.COMMANDS:
        return _fail(f"{name!r} is not a command; choose from {', '.join(options.COMMANDS)}, or --help", 2)
    command = options.COMMANDS[name]
    if {"-h", "--help", "--helpfull"} & set(rest):
        say([options.help_text(command, full="--helpfull" in rest)])
        return 0
    try:
        given = options.parse(command, rest)
        from metatsi_jax.filling import LeftEmptyWarning  # slow to import

        with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):  # the summary says it
            importlib.import_module(f"metatsi_jax.cli.{name}").run(given)
    except flags.Error as error:
        return _fail(f"{error} (see metatsi {name} --help)", 2)
    except (ValueError, OSError) as error:
        return _fail(_with_flags(str(error), options.flag_names(command)))
    except MemoryError:
        return _fail("out of memory; keep fewer sensors with --only, or split the file by period")
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    return 0


def _with_flags(message: str, names: list[str]) -> str:
    """Spells the library's keywords, written `name` or name=, as flags."""
    known = "|".join(names)
    return re.sub(rf"`({known})`|(?<=\s)({known})(?==)|^({known})(?==)", r"--\1\2\3", message)


def _fail(message: str, status: int = 1) -> int:
    print("metatsi:", " ".join(message.splitlines()), file=sys.stderr)
    return status
