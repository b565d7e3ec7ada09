"""Writes reference.md from the docstrings of the public names: `python docs/make_reference.py`."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

PAGE = Path(__file__).with_name("reference.md")
PACKAGES = ("", ".report", ".filling", ".evaluation", ".aggregates", ".models", ".models.baselines")
PACKAGES += (".training", ".tables", ".maths")
_LONGEST_DEFAULT = 30


def reference() -> str:
    """A name that several packages export stands under the first."""
    parts, seen = ["# Reference", "Made from the docstrings by `python docs/make_reference.py`."], []
    for package in (importlib.import_module(f"metatsi_jax{suffix}") for suffix in PACKAGES):
        public = {name: getattr(package, name) for name in sorted(package.__all__, key=str.lower)}
        new = {name: value for name, value in public.items() if callable(value) and value not in seen}
        seen += new.values()
        parts += [f"## {package.__name__}"] if new else []
        parts += [part for name, value in new.items() for part in _entry(name, value)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    if not (inspect.isclass(value) and (issubclass(value, Exception | dict) or Protocol in value.__bases__)):
        yield f"`{name}{_parameters(value)}`"
    yield _markdown(inspect.getdoc(value) or "")
    for key, member in vars(value).items() if inspect.isclass(value) else ():
        is_method = inspect.isfunction(member) or isinstance(member, classmethod)
        if (is_method or isinstance(member, property)) and member.__doc__ and not key.startswith("_"):
            call = _parameters(getattr(value, key)) if is_method else ""
            yield f"**`{name}.{key}{call}`** {_markdown(inspect.cleandoc(member.__doc__))}"


def _parameters(function: Any) -> str:
    """The signature without annotations, and with `...` for a long default."""
    shown = [
        each.replace(annotation=each.empty, default=each.default if _is_short(each.default) else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def _is_short(default: Any) -> bool:
    return default is inspect.Parameter.empty or len(repr(default)) <= _LONGEST_DEFAULT


def _markdown(docstring: str) -> str:
    """Google's sections as lists."""
    text = re.sub(r"\n {5,}", " ", docstring)
    text = re.sub(r"^ {4}(\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^(Args|Attributes):\n", "", re.sub(r"\n {4}", " ", text), flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
