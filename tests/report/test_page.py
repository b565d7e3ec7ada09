"""The report in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from metatsi_jax.report import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

ODD_NAMES = [
    "</script><script>document.title = 'ran'</script>",
    "<img src=x onerror=\"document.title = 'ran'\">",
    "<!-- $data $\\frac{$ &amp;",
    "渋谷駅 \x07 two  spaces",
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, which must then raise no error and ask for no other file."""
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_report(*results, **options):
        write_report(path, *results, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("#chart[data-sensor]")
        assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 4
        return page

    yield open_report
    page.close()
    assert not trouble


def test_picking_a_sensor_shows_its_fills_and_interval(opened, results):
    page = opened(*results(["a", "b", "c"]))
    expect(page.locator("#chart")).to_have_attribute("data-sensor", "c")
    page.select_option("#sensor", label="b (7.1% filled)")
    expect(page.locator("#chart")).to_have_attribute("data-sensor", "b")
    page.click("#next")
    page.hover("#chart")
    expect(page.locator("#readout")).to_have_text("2024-01-05 12:00: filled 112 (109 to 115)")

    def points():
        return page.get_attribute("#readings", "d").count(",")

    around_the_gap, box = points(), page.locator("#chart").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 50)
    page.mouse.up()
    assert 0 < points() < around_the_gap
    page.click("#whole")
    assert points() > around_the_gap


def test_names_stay_text(opened, results):
    page = opened(*results(ODD_NAMES), title=ODD_NAMES[1], notes=ODD_NAMES[:1])
    assert page.title() == page.text_content("h1") == ODD_NAMES[1]
    assert page.text_content("li") == ODD_NAMES[0]
    assert page.locator("#scores tbody th").all_text_contents() == ODD_NAMES
    for place, name in enumerate(ODD_NAMES):
        page.locator("#scores tbody th").nth(place).click()
        expect(page.locator("#chart")).to_have_attribute("data-sensor", name)


def test_a_thousand_sensors_can_be_searched_and_sorted(opened, results):
    page = opened(*results([f"loop {number:04}" for number in range(1000)], days=100))
    expect(page.locator("#sensor option")).to_have_count(1000)
    expect(page.locator("#averaged")).to_contain_text("mean of 2 rows")
    page.fill("#search", "P 0742")
    expect(page.locator("#chart")).to_have_attribute("data-sensor", "loop 0742")
    page.click("#scores thead th:text('Mean error')")
    expect(page.locator("#scores tbody th").first).to_have_text("loop 0999")
