import configparser
import re
from pathlib import Path

import matplotlib.image

ROOT = Path(__file__).parents[2]


def test_the_demo_beats_a_straight_line_and_saves_a_picture(metatsi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = metatsi("demo")
    model, linear = (
        float(re.search(rf"{name} +([\d.]+)", printed)[1]) for name in ("Model", "interpolation")
    )
    assert model < linear / 2
    assert "Heart of the City Auckland" in printed
    assert matplotlib.image.imread("metatsi_demo.png").std() > 0


def test_the_wheel_would_hold_every_package_and_the_sample():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "metatsi_jax").rglob("*.py")}
    assert set(setup["options"]["packages"].split()) == found | {"metatsi_jax.sample"}
