"""The options that every function that fills a table takes, each with its type, default and meaning."""

import datetime
import functools
import inspect
import textwrap
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Annotated, Any, Literal, ParamSpec, TypeAlias, TypedDict, TypeVar, cast, get_args

import pandas as pd

from metatsi_jax.filling.weights import ModelChoice

Range = tuple[float | None, float | None]
Bounds = Range | Mapping[Hashable, Range] | None
Duration = str | datetime.timedelta | None
Holidays = str | Iterable[Any] | None
KindName = Literal["plain", "register", "rate", "direction", "category"]
Kinds = str | Mapping[Any, str] | None
Covariates: TypeAlias = pd.DataFrame | pd.Series | None

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class FillOptions(TypedDict, total=False):
    """The keywords of `impute` and of everything that is built on it."""

    model: Annotated[
        ModelChoice,
        "city",
        'What fills the gaps: "city", "metatsi_1d", "metatsi_2d", the name of a baseline such as "linear" or '
        '"trmf", the folder of a checkpoint, or a function that fills an array of values[sensor, step].',
    ]
    max_gap: Annotated[Duration, None, 'Gaps longer than this, such as "6h", stay empty.']
    bounds: Annotated[
        Bounds,
        None,
        "(lowest, highest) for all fills, or a mapping of such pairs by sensor. None leaves an end open.",
    ]
    holidays: Annotated[Holidays, None, 'Dates that behave as days off, or a code such as "NZ" or "DE-BY".']
    kinds: Annotated[
        Kinds,
        None,
        'What the sensors measure, in place of what is detected: "plain", "register", "rate" (per hour), '
        '"direction" (in degrees) or "category". Give a mapping by sensor, or one word for all of them.',
    ]
    extend: Annotated[
        bool,
        False,
        "Whether to fill a gap of more than 90 days before a sensor's first reading or after its last.",
    ]
    covariates: Annotated[
        Covariates,
        None,
        "Weather and the like, indexed by time at any cadence. They inform the fills and are not returned.",
    ]
    statistic: Annotated[str, "mean", 'The fill is the "mean", which keeps totals right, or the "median".']
    progress: Annotated[bool, False, "Whether to show a progress bar on a terminal."]


_OPTIONS = {name: get_args(hint) for name, hint in FillOptions.__annotations__.items()}
DEFAULTS = cast(FillOptions, {name: default for name, (_, default, _) in _OPTIONS.items()})


def takes_fill_options(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Decorates a function whose last parameter is `**options: Unpack[FillOptions]`.

    The function receives every option, with defaults for those left out, and other keywords are refused.
    `help()` shows the options in its signature and at the end of its docstring's `Args`.
    """
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint)
        for name, (hint, default, _) in _OPTIONS.items()
    ]
    signature = signature.replace(parameters=own + shared)

    @functools.wraps(function)
    def with_options(*arguments: Any, **keywords: Any) -> _Result:
        if unknown := [name for name in keywords if name not in signature.parameters]:
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {unknown[0]!r}")
        return function(*arguments, **{**DEFAULTS, **keywords})

    with_options.__signature__ = signature  # type: ignore[attr-defined]
    with_options.__doc__ = _with_options_explained(inspect.getdoc(function) or "")
    return with_options


def _with_options_explained(docstring: str) -> str:
    before, _, rest = docstring.partition("\n\nArgs:\n")
    own, blank_line, after = rest.partition("\n\n")
    shared = [
        textwrap.fill(f"{name}: {meaning}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, (_, _, meaning) in _OPTIONS.items()
    ]
    return f"{before}\n\nArgs:\n" + "\n".join(own.splitlines() + shared) + blank_line + after
