"""Keeps names in a CSV file from running as formulas when a spreadsheet opens it."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def protect(name: str) -> str:
    """Puts an apostrophe before a name that a spreadsheet would evaluate."""
    return f"'{name}" if _FORMULA.match(name) else name


def unprotect(name: str) -> str:
    """The inverse of `protect`."""
    return name[1:] if name.startswith("'") and _FORMULA.match(name) else name
