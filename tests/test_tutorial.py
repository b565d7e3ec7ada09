import re
from pathlib import Path


def test_the_tutorial_runs_and_its_model_beats_a_straight_line(tmp_path, monkeypatch):
    page = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["errors"][0] < 0.9 * names["errors"][1]
