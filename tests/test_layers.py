import ast
from pathlib import Path

import pytest

LAYERS = (
    "maths",
    "tables",
    "training",
    "models",
    "filling",
    "faults",
    "evaluation",
    "aggregates",
    "report",
    "cli",
)
PACKAGE = Path(__file__).parent.parent / "metatsi_jax"


def imports(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (prefix + alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_only_down_the_layers(layer):
    barred = [
        "experiments",
        "configs",
        *(f"metatsi_jax.{above}" for above in LAYERS[LAYERS.index(layer) + 1 :]),
    ]
    if layer in ("maths", "training", "models"):
        barred += ["pandas", "ml_collections"]
    assert [name for name in imports(layer) if name.startswith(tuple(barred))] == []
