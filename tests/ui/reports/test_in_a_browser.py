"""The page as Chromium lays it out, on a laptop and on a phone."""

import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from verifier.base.results import FORMAT, Move, Report
from verifier.ui.reports import html

pytestmark = pytest.mark.evidence
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(params=[(1366, 768), (375, 667)], ids=["laptop", "phone"])
def page(request, browser, mixed, result, tmp_path):
    """Many kernels with many properties pass, and the last one fails at the end of a long path."""
    passed = [
        result(f"a-rather-long-property-{number}", kernel=f"kernel_with_a_long_name_{kernel}", method="bit-vectors")
        for kernel in range(40)
        for number in range(12)
    ]
    passed[0].assumptions = ["a is finite"]
    failed = [replace(each, manifest="") for each in mixed().results]
    failed[3].counterexample.path[:0] = [Move("SFPMOV", "L0[5]", None)] * 150
    (tmp_path / "report.html").write_text(html.render(Report(FORMAT, passed + failed, version="9.9", commit="abc123")))
    page = browser.new_page(viewport=dict(zip(("width", "height"), request.param, strict=True)))
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    page.close()


def test_the_first_screen_names_what_failed_and_links_to_it(page):
    expect(page.locator("header")).to_contain_text("9.9, checking commit abc123")
    for name in ("equivalent", "hazard-free", "covered", "chunk-invariant", "matching-index", "chips-agree"):
        expect(page.locator(".failures a", has_text=f"pool: {name}")).to_be_in_viewport(ratio=1)
    page.locator(".failures a", has_text="chips-agree").click()
    expect(page.locator(":target")).to_contain_text("not modelled")
    expect(page.locator(":target")).to_be_in_viewport()


def test_the_page_never_scrolls_sideways_and_names_stay_in_view(page):
    page.evaluate("document.querySelectorAll('details').forEach(card => card.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator(".matrix tbody.fail a").last.scroll_into_view_if_needed()
    assert page.evaluate("document.querySelector('.matrix').parentElement.scrollLeft") > 0
    expect(page.locator(".matrix tbody.fail th")).to_be_in_viewport()


def test_a_failing_row_looks_failed(page):
    rows = page.locator(".matrix tbody tr")
    colours = [row.evaluate("row => getComputedStyle(row).backgroundColor") for row in (rows.first, rows.last)]
    assert colours[0] != colours[1]


def test_the_blamed_instruction_of_a_long_path_needs_no_search(page):
    path = page.locator("details[open] > div > .path").first
    assert path.bounding_box()["height"] < 300
    expect(path.locator("tr.fail")).to_contain_text("SFPSWAP")


def test_a_proved_cell_leads_to_its_method_and_assumptions(page):
    page.locator(".matrix a.pass").first.click()
    expect(page.locator(":target .assumed")).to_be_in_viewport()
    for words in ("The solver covered every bit pattern", "It assumes: a is finite"):
        expect(page.locator(":target")).to_contain_text(words)
