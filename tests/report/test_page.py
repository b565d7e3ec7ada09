"""The report in a real browser. Loading a page is slow, so most tests share one."""

import contextlib
import dataclasses
import datetime
import io
import re
import shutil
from urllib.parse import urlencode

import matplotlib.image
import numpy as np
import pandas as pd
import pypdf
import pytest
from playwright.sync_api import expect, sync_playwright

import metatsi_jax
from metatsi_jax.report import payload, write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH"),
    pytest.mark.filterwarnings("ignore::metatsi_jax.LeftEmptyWarning"),
]
expect.set_options(timeout=20_000)

ODD_NAMES = [
    "</script><script>document.title = 'ran'</script>",
    "<img src=x onerror=\"document.title = 'ran'\">",
    '<a href="x">{{ 1 + 1 }}</a> $\\frac{$ &amp; #&=%',
    "渋谷駅 \x07 two  spaces",
]
LONG_NAME = "tiefbauamt-nuernberg-parken-Parkhaus-Hauptbahnhof-Sued-Ebene-2"
NAMES = ["plain", "meter", "lone", "silent", "cut", "Nørreport Café", LONG_NAME, *ODD_NAMES]
NAMES += [f"loop {number}" for number in range(21 - len(NAMES))]
EXTRA_ROW = pd.Timestamp("2024-01-02 05:00:01")


def messy_table():
    """Two weeks of hours. Sensor k reads 100 k plus the hour, and every sensor loses 24 hours together."""
    times = pd.date_range("2024-01-01", periods=14 * 24, freq="h")
    frame = pd.DataFrame(100.0 * np.arange(len(NAMES)) + times.hour.to_numpy()[:, None], times, NAMES)
    frame["meter"] = 4_382_482.0 + frame["plain"]
    frame.iloc[100:124] = frame["silent"] = np.nan
    frame.loc["2024-01-09":"2024-01-12", "cut"] = np.nan
    frame.loc[times[200:210].union(times[211:240]), "lone"] = np.nan
    frame.loc[times[250::8], "lone"] = np.nan
    frame.loc[EXTRA_ROW, "plain"] = 5
    return frame.sort_index()


def back_test(results):
    """Sensor k's error is k, against a straight line's 9. "meter" is untested, and "lone" has 3 readings."""
    hidden = results(NAMES)[1].hidden
    kept = ~hidden["sensor"].isin(["meter", "silent"]) & ((hidden["sensor"] != "lone") | (hidden["row"] < 3))
    day = pd.Timedelta(days=1)
    gaps = pd.DataFrame({"fills": 24, "longest_gap": day, "longest_tested": day}, NAMES)
    gaps.loc["silent", "fills"], gaps.loc["cut", "longest_gap"] = 0, 4 * day
    return metatsi_jax.Evaluation(hidden[kept], 0.8, True, gaps)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextlib.contextmanager
def opened(browser, path, address="", width=1200, **device):
    """The page must raise no error and ask for no other file. The reader's time zone must not matter."""
    page = browser.new_page(viewport={"width": width, "height": 800}, timezone_id="America/Denver", **device)
    trouble, own = [], (path.as_uri(), "blob:", "data:")
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
    page.set_default_timeout(120_000)
    page.goto(path.as_uri() + address)
    page.wait_for_selector("body[data-ready]")
    yield page
    page.close()
    assert not trouble


@pytest.fixture(scope="module")
def report(tmp_path_factory, results):
    path, frame = tmp_path_factory.mktemp("report") / "report.html", messy_table()
    options = {"model": "linear", "max_gap": "3D"}
    start, end = pd.Timestamp("2024-01-03 06:00"), pd.Timestamp("2024-01-03 09:00")
    suspects = pd.DataFrame([{"sensor": "plain", "start": start, "end": end, "kind": "spike", "score": 10.0}])
    filled = metatsi_jax.estimate(frame, 0.8, **options)
    write_report(
        path,
        dataclasses.replace(filled, options={**filled.options, "statistic": "median"}),
        back_test(results),
        title=ODD_NAMES[1],
        notes=ODD_NAMES[:1],
        aggregates={
            "total": metatsi_jax.totals(frame.drop(EXTRA_ROW), "week", **options),
            "max": metatsi_jax.aggregate(frame.drop(EXTRA_ROW), "max", "day", **options),
        },
        suspects=suspects,
        settings={"drop_stuck": True},
    )
    return path


@pytest.fixture(scope="module")
def page(browser, report):
    with opened(browser, report) as page:
        yield page


def visit(page, sensor, *zoom):
    """Goes to a sensor's address."""
    parts = {"sensor": sensor} | dict(zip(("from", "to"), zoom, strict=False))
    page.evaluate("(hash) => (location.hash = hash)", urlencode(parts))
    expect(page.locator("#chart")).to_have_attribute("data-sensor", sensor)
    if zoom:
        expect_view_from(page, zoom[0])


def expect_view_from(page, time):
    expect(page.locator("#chart")).to_have_attribute("data-from", time)


def point_at(page, chart, across, down=0.5):
    """Moves the mouse to a place in a chart, given in shares of its width and height."""
    area = page.locator(f"#{chart} .nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])


def in_view(page):
    return page.evaluate("chart.layout.xaxis.range")


def trace(page, name):
    found = page.evaluate("(name) => chart.data.find((each) => each.name === name)", name)
    return {time: value for time, value in zip(found["x"], found["y"], strict=True) if time}


def listed(page):
    return page.locator("#sensors tbody tr:visible a").all_text_contents()


def download(page, button):
    with page.expect_download() as started:
        page.click(button)
    return started.value.path().read_bytes()


def assert_labels_fit(page):
    """No chart's text is cut off or too small to read."""
    unfit = page.evaluate(
        """[...document.querySelectorAll(".js-plotly-plot text")].filter((text) => {
             const own = text.getBoundingClientRect();
             const { left, right, top } = text.closest(".js-plotly-plot").getBoundingClientRect();
             const inside = own.left >= left - 1 && own.right <= right + 1 && own.top >= top - 1;
             return text.textContent.trim() && !(inside && own.height >= 11);
           }).map((text) => text.textContent)"""
    )
    assert unfit == []


def test_the_first_screen_says_how_much_was_filled_and_how_far_to_trust_it(page):
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#overview")).to_be_in_viewport(ratio=1)
    expect(page.locator("#amount")).to_contain_text("Filled 530 of 7,077 cells (7.5%)")
    for sentence in (
        "1 sensor, with 5.0% of the fills, could not be tested",
        "1 sensor could be tested on fewer than five readings",
        "For 1 sensor, the longest real gap is over twice",
        "A straight line did better for 11 of 19 tested sensors",
    ):
        expect(page.locator("#trust")).to_contain_text(sentence)
    expect(page.locator("#attention")).to_contain_text("No readings: silent")
    expect(page.locator("#findings")).to_contain_text("Suspect readings: 1 run in 1 sensor")


def test_the_page_records_how_it_was_made(page):
    record = dict(zip(*(page.locator(tag).all_text_contents() for tag in ("dt", "dd")), strict=True))
    written = pd.Timestamp(record.pop("Written"))
    assert abs(written - datetime.datetime.now(datetime.UTC)) < pd.Timedelta(days=1)
    assert record == {
        "Model": "linear",
        "Fills": "medians",
        "Interval level": "80%",
        "Options": "max_gap = 3D; statistic = median; drop_stuck = True",
        "Version": f"metatsi_jax {metatsi_jax.__version__}",
    }
    assert "expected value" not in page.inner_text("body")


def test_the_table_marks_weak_sensors_and_filters_by_the_marks(page):
    marked = {
        "Not tested": ["meter"],
        "Tested on under five readings": ["lone"],
        "Gaps longer than tested": ["cut"],
        "Worse than a straight line": NAMES[10:],
        "Gaps left empty": ["cut"],
    }
    for mark, names in marked.items():
        page.click(f"#attention a[data-mark='{mark}']")
        assert listed(page) == names
    page.select_option("#mark", "")
    assert listed(page) == NAMES


def test_empty_sensors_and_gaps_left_empty_do_not_look_perfect(page):
    visit(page, "silent")
    options = page.locator("#sensor option").all_text_contents()
    assert {"silent (no readings)", "cut (7.1% filled, 28.5% left empty)"} <= set(options)
    expect(page.locator("#chart")).to_contain_text("No readings or fills here")


def test_the_readout_is_exact_and_clears_with_another_sensor(page):
    visit(page, "meter", "2024-01-01 22:00", "2024-01-02 02:00")
    point_at(page, "chart", 0.5)
    expect(page.locator("#readout")).to_have_text("2024-01-02 00:00: read 4,382,482")
    assert_labels_fit(page)
    visit(page, "plain", "2024-01-05 10:00", "2024-01-05 14:00")
    point_at(page, "chart", 0.51)
    expect(page.locator("#readout")).to_have_text(re.compile(r"2024-01-05 12:00: filled 3.36 \(.+ to .+\)"))
    page.select_option("#sensor", value=str(NAMES.index("cut")))
    expect(page.locator("#chart .gtitle")).to_contain_text("cut: ")
    expect(page.locator("#readout")).to_be_empty()


def test_a_lone_reading_is_a_dot_of_its_own(page):
    visit(page, "lone", "2024-01-09 00:00", "2024-01-10 12:00")
    assert trace(page, "Lone reading") == {"2024-01-09 18:00": 218}
    expect(page.locator("#chart .scatterlayer .point").last).to_have_css("fill", "rgb(31, 78, 121)")


def test_an_extra_row_is_no_outage_on_the_map(page):
    shades = np.array(page.evaluate("map.data[0].z"))
    assert (shades[NAMES.index("silent")] == -1).all()
    assert list(np.flatnonzero(shades[NAMES.index("loop 1")])) == list(range(100, 124))


def test_a_sensors_gaps_are_listed_longest_first_and_open_on_a_click(page):
    visit(page, "lone")
    rows = page.locator("#gaps tbody tr")
    expect(page.locator("#gap-count")).to_have_text("The 8 longest of 14 gaps.")
    assert [row.split("\t") for row in rows.all_inner_texts()[:3]] == [
        ["2024-01-09 19:00", "2024-01-10 23:00", "1 d 5 h", "filled"],
        ["2024-01-05 04:00", "2024-01-06 03:00", "1 d", "filled"],
        ["2024-01-09 08:00", "2024-01-09 17:00", "10 h", "filled"],
    ]
    page.click("#more-gaps")
    expect(rows).to_have_count(14)
    rows.nth(1).locator("a").click()
    expect_view_from(page, "2024-01-04 04:00")
    page.click("#whole")
    for start in ("2024-01-04 04:00", "2024-01-08 08:00"):
        page.click("#next")
        expect_view_from(page, start)


def test_dragging_zooms_and_the_address_follows(page):
    visit(page, "plain", "2024-01-02 00:00", "2024-01-12 00:00")
    point_at(page, "chart", 0.25)
    page.mouse.down()
    point_at(page, "chart", 0.55)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"#sensor=plain&from=2024-01-04.*&to=2024-01-07"))
    page.click("#whole")
    expect(page).to_have_url(re.compile(r"#sensor=plain$"))


def test_the_chart_and_its_numbers_download(page):
    visit(page, "meter", "2024-01-05 00:00", "2024-01-05 06:00")
    numbers = pd.read_csv(io.BytesIO(download(page, "#save-numbers")), index_col="time")
    assert list(numbers.index) == [f"2024-01-05 0{hour}:00" for hour in range(7)]
    assert list(numbers["reading"].dropna()) == [4_382_482, 4_382_483, 4_382_484, 4_382_485]
    np.testing.assert_allclose(numbers["fill"].dropna() - 4_382_485, [0.04, 0.08, 0.12], atol=0.006)
    picture = matplotlib.image.imread(io.BytesIO(download(page, "#save-chart")))
    assert np.isclose(picture[..., :3] * 255, [31, 78, 121], atol=1).all(2).any()


def test_a_search_ignores_case_accents_and_spaces_and_says_when_nothing_matches(page):
    page.fill("#search", "  CAFE   norre ")
    expect(page.locator("#chart")).to_have_attribute("data-sensor", "Nørreport Café")
    page.fill("#table-search", " café")
    assert listed(page) == ["Nørreport Café"]
    for box, message in (("#search", "#no-match"), ("#table-search", "#listed")):
        page.fill(box, "nowhere")
        expect(page.locator(message)).to_have_text('No sensor matches "nowhere".')
        page.fill(box, "")


def test_totals_and_suspect_readings_are_listed(page):
    first = page.locator("#figures-0 tbody tr").first.inner_text().split("\t")
    assert first[:3] == ["plain", "2024-01-01", "1,740"]  # six days of 276, and 24 fills from 3 to 4
    peak = page.locator("#figures-1 tbody tr").first.inner_text().split("\t")
    assert peak == ["plain", "2024-01-01", "23", "-", "0%"]
    expect(page.locator("#figures-0 tbody tr", has_text="silent").first).to_contain_text("not known")
    expect(page.locator("#suspects tbody tr")).to_have_text(
        re.compile("2024-01-03 06:00.*spike\\s*10.0", re.S)
    )
    page.click("#suspects a")
    expect_view_from(page, "2024-01-02 06:00")


def test_names_stay_text(page):
    assert page.title() == page.text_content("h1") == ODD_NAMES[1]
    assert page.text_content("#record li") == ODD_NAMES[0]
    for name in ODD_NAMES:
        page.locator("#sensors tbody a").nth(listed(page).index(name)).click()
        expect(page.locator("#chart")).to_have_attribute("data-sensor", name)
        assert page.text_content("#chart .gtitle").startswith(name)
    expect(page.locator("img, svg a")).to_have_count(0)


def test_the_keyboard_sorts_opens_a_row_and_reads_values(page):
    page.locator("#sensors button", has_text="Mean error").press("Enter")
    expect(page.locator("#sensors [aria-sort=descending]")).to_have_text("Mean error")
    assert listed(page)[0] == NAMES[-1] and set(listed(page)[-2:]) == {"meter", "silent"}
    page.locator("#sensors thead button").last.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#chart")).to_have_attribute("data-sensor", NAMES[-1])
    expect(page.locator("#chart")).to_be_focused()
    for hour in range(2):
        page.keyboard.press("ArrowRight")
        expect(page.locator("#readout")).to_have_text(f"2024-01-01 0{hour}:00: read 2,00{hour}")
    page.keyboard.press("+")
    expect(page).to_have_url(re.compile("&to=2024-01-04"))


def test_on_paper_every_row_and_the_legends_colours_appear(browser, report):
    with opened(browser, report) as page:
        paper = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4")))
    text = " ".join(" ".join(sheet.extract_text() for sheet in paper.pages).split())
    table = text[text.index("21 sensors. The columns") : text.index("Suspect readings Value")]
    assert all(name in table for name in NAMES[-10:])
    operations = [each for sheet in paper.pages for each in sheet.get_contents().operations]
    fills = {tuple(round(255 * part) for part in colour) for colour, name in operations if name == b"rg"}
    assert (0x55, 0x55, 0x55) in fills  # "Left empty", which only the legend paints


def test_on_a_phone_everything_fits_and_an_address_restores_the_view(browser, report):
    zoom = ["2024-01-04 12:00", "2024-01-07 00:00"]
    address = "#" + urlencode({"sensor": LONG_NAME, "from": zoom[0], "to": zoom[1]})
    with opened(browser, report, address, width=390, is_mobile=True, has_touch=True) as page:
        assert page.text_content("#chart .gtitle").startswith(LONG_NAME)
        assert in_view(page) == zoom
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("#sensors tbody th").first.bounding_box()["width"] > 150
        assert_labels_fit(page)
        page.locator("#chart .nsewdrag").tap(force=True)
        expect(page.locator("#readout")).to_contain_text("2024-01-05 18:00: filled")


def test_a_new_grid_shows_the_readings_and_their_own_gaps(browser, tmp_path):
    times = pd.date_range("2024-01-01 00:10", periods=7 * 48, freq="30min")
    series = pd.Series(np.arange(len(times), dtype="float32") / 10, times, name="car park")
    series = series.drop(times[101:183])
    grid = pd.date_range("2024-01-01", "2024-01-07 23:00", freq="h")
    write_report(tmp_path / "grid.html", metatsi_jax.estimate(series, at=grid, model="linear"))
    with opened(browser, tmp_path / "grid.html") as page:
        expect(page.locator("#amount")).to_contain_text("Filled 41 of 168 cells")
        expect(page.locator("#amount")).to_contain_text(
            "1 d 17 h, in 'car park', between two readings 1 d 18 h"
        )
        expect(page.locator("#trust")).to_contain_text("Not tested")
        assert len(trace(page, "Read")) == len(series)
        visit(page, "car park", "2024-01-01 00:20", "2024-01-01 01:00")
        point_at(page, "chart", 0.5)
        expect(page.locator("#readout")).to_have_text("2024-01-01 00:40: read 0.1")


def test_a_wide_table_names_what_is_pointed_at_and_calls_means_means(browser, tmp_path, results, monkeypatch):
    for limit in ("MOST_POINTS", "MOST_MEANS"):
        monkeypatch.setattr(payload, limit, 591 * 168)
    filled, evaluation = results([f"loop {number:03}" for number in range(591)])
    imputed = filled.imputed.copy()
    imputed.iloc[40:60, 333] = True
    write_report(tmp_path / "wide.html", dataclasses.replace(filled, imputed=imputed), evaluation)
    with opened(browser, tmp_path / "wide.html") as page:
        expect(page.locator("#map .ytick", has_text="loop")).to_have_count(0)
        assert page.locator("#map .nsewdrag").bounding_box()["height"] >= 591
        point_at(page, "map", 50.5 / 336, 333.5 / 591)
        expect(page.locator("#map-readout")).to_have_text("loop 333, 2024-01-03 02:00: filled")
        page.mouse.down()
        page.mouse.up()
        expect(page.locator("#chart")).to_have_attribute("data-sensor", "loop 333")
        assert in_view(page) == ["2024-01-01 02:00", "2024-01-05 02:00"]
        expect(page.locator("#averaged")).to_contain_text("mean of up to 2 rows")
        page.locator("#chart").press("ArrowRight")
        means = "2024-01-01 02:00 to 2024-01-01 03:00: mean of readings 33,302.5"
        expect(page.locator("#readout")).to_have_text(means)
