import re

import matplotlib.image


def test_the_demo_beats_a_straight_line_and_saves_a_picture(metatsi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = metatsi("demo")
    model, linear = (
        float(re.search(rf"{name} +([\d.]+)", printed)[1]) for name in ("Model", "interpolation")
    )
    assert model < linear / 2
    assert "Heart of the City Auckland" in printed
    assert matplotlib.image.imread("metatsi_demo.png").std() > 0
