"""The docs' Python examples run as they are written."""

import re
from pathlib import Path

import pandas as pd
import pytest

from tests.filling.tables import hourly_counts, thinned

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    page.name: code
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if (code := "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)))
}


def run(page):
    names = {"__name__": "__main__"}
    exec(compile(EXAMPLES[page], page, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def in_a_folder_of_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts = thinned(hourly_counts(), 0.1)
    counts.rename_axis("time").to_csv("counts.csv")
    Path("archive").mkdir()
    counts.to_parquet("archive/2024.parquet")


@pytest.mark.parametrize("page", sorted(set(EXAMPLES) - {"tutorial.md"}))
def test_a_pages_examples_run_and_leave_no_gap_in_what_they_fill(page):
    names = run(page)
    filled = [names[name] for name in ("filled", "values") if name in names]
    filled += [pd.read_parquet(each) for each in Path().glob("filled/*.parquet")]
    assert not any(pd.DataFrame(getattr(each, "value", each)).isna().any(axis=None) for each in filled)


def test_the_tutorial_runs_and_its_model_beats_a_straight_line():
    errors = run("tutorial.md")["errors"]
    assert errors[0] < 0.9 * errors[1]
