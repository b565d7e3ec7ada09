import dataclasses
import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from metatsi_jax import Estimate, estimate
from metatsi_jax.report import plot_distributions, plot_errors, plot_gaps, plot_series, views, write_report


@pytest.fixture
def ax():
    return Figure().subplots()


def test_the_map_colours_the_filled_cells(results, ax):
    filled, _ = results(["a", "b"])
    image = np.asarray(plot_gaps(filled, ax=ax).images[0].get_array())
    np.testing.assert_array_equal(np.isclose(image, to_rgb(views.FILL)).all(2), filled.imputed.T)


def test_a_series_shows_readings_apart_from_fills(results, ax):
    filled, _ = results(["a", "b"])
    readings, fills = (line.get_ydata() for line in plot_series(filled, "a", ax=ax).lines)
    np.testing.assert_array_equal(np.isnan(readings), filled.imputed["a"])
    np.testing.assert_array_equal(np.flatnonzero(~np.isnan(fills)), np.arange(99, 125))


def test_like_fills_and_readings_have_like_distributions(results, ax):
    filled, _ = results(["a", "b"])
    read, fills = (patch.get_data().values for patch in plot_distributions(filled, ax=ax).patches)
    assert np.abs(read.cumsum() - fills.cumsum()).max() < 3


def test_the_bars_are_the_mean_errors(results, ax):
    _, evaluation = results(["a", "b"])
    assert [bar.get_height() for bar in plot_errors(evaluation, ax=ax).patches] == [0.5, 9, 4]


def test_a_series_with_nothing_filled_and_an_empty_table_make_pages(results, tmp_path):
    filled, _ = results(["a"])
    series = filled.value["a"]
    unfilled = Estimate(series, series, series, series < 0, filled.findings)
    for each in (unfilled, dataclasses.replace(unfilled, value=series * np.nan)):
        write_report(tmp_path / "page.html", each)
        assert "Filled 0 of 336 cells" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_repeated_and_nested_names_make_a_page(results, tmp_path):
    filled, _ = results(["a", "b"])
    for names in (pd.Index(["a", "a"]), pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])):
        frames = {
            key: part.set_axis(names, axis=1) for key, part in vars(filled).items() if hasattr(part, "iloc")
        }
        write_report(tmp_path / "page.html", dataclasses.replace(filled, **frames))
        data = re.search(
            r"const data = (.*?);</script>", (tmp_path / "page.html").read_text(encoding="utf-8")
        )
        assert len(set(json.loads(data[1])["names"])) == 2


def test_a_series_on_a_new_grid_still_shows_its_readings(ax):
    series = pd.Series(np.arange(48.0), pd.date_range("2024-01-01 00:10", periods=48, freq="h"))
    filled = estimate(series, at=pd.date_range("2024-01-01", periods=49, freq="h"), model="linear")
    np.testing.assert_array_equal(plot_series(filled, ax=ax).lines[0].get_ydata(), series)
