import runpy
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def test_the_reference_is_current():
    script = runpy.run_path(str(DOCS / "make_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "run docs/make_reference.py"
