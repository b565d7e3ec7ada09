from pathlib import Path

import numpy as np
import pandas as pd

from metatsi_jax import evaluate


def test_it_prints_and_writes_the_librarys_scores(frame, metatsi):
    frame.rename(columns={"sensor_0": "=1+1"}).to_csv("counts.csv")
    printed = metatsi("evaluate counts.csv --rounds=4 --seed=1 --output=scores.csv --report=report.html")
    expected, written = evaluate(frame, rounds=4, seed=1), pd.read_csv("scores.csv")
    np.testing.assert_allclose(written.iloc[:, 2:], expected.by_sensor)
    assert written["sensor"][0] == "'=1+1"
    page = Path("report.html").read_text(encoding="utf-8")
    for fact in (
        f"{expected.overall['coverage']['model']:.1%}",
        "Linear interpolation",
        "Daily profile",
        "sensor_7",
    ):
        assert fact in printed and fact in page
