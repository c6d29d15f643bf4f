"""The report, in a real browser."""

import os
import shutil
import sys

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

HOSTILE = "</script><script>window.pwned=1</script><img src=x onerror=window.pwned=1><!--"
SUITE = f"""
import asyncio, logging, time, pytest
HOSTILE = {HOSTILE!r}
def price(sku):
    return {{}}[sku]
from shop import total

@pytest.mark.parametrize("sku", ["tea", "jam", "oat"])
def test_price(sku):
    price(sku)
@pytest.mark.parametrize("text", [HOSTILE])
def test_markup(text):
    try: price("rye")
    except KeyError: logging.exception(text)
    raise ValueError(text) from ExceptionGroup("both", [OSError("disk")])
def test_total():
    assert {{"sum": total([1, 2])}} == {{"sum": 3}}
async def nap():
    time.sleep(0.3)
def test_nap():
    asyncio.run(nap())
"""


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    for flag in ("--headless", "--no-first-run", *(f"--disable-{each}" for each in quiet)):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_argument("--window-size=1280,900")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def report(module_project):
    module_project.write("test_shop.py", SUITE)
    module_project.write("shop.py", "def total(rows):\n    return sum(rows) + 1")
    module_project.cli("run", "--audit", "--", sys.executable, "-m", "pytest")
    module_project.cli("select")
    module_project.cli("why", "test_total")
    made = module_project.cli("report", "--json", "--out", "out/a report.html").data
    assert (made["failures"], made["findings"]) == (5, 1)
    return module_project.root / "out/a report.html"


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())

    def press(self, keys):
        webdriver.ActionChains(self.browser).send_keys(keys).perform()

    def texts(self, selector):
        return [each.text for each in self.browser.find_elements(By.CSS_SELECTOR, selector)]

    def text(self, selector="#detail"):
        return self.texts(selector)[0]


@pytest.fixture
def page(browser, report):
    yield Page(browser, report)
    assert browser.get_log("browser") == []


def test_causes_come_largest_first_and_keys_move_through_them(page):
    assert page.texts(".entry .badge") == ["3", "1", "1"]
    assert "sku 'tea'" in page.text() and "return {}[sku]" in page.text()
    page.press("l")
    assert "sku 'jam'" in page.text()
    first = page.text("#detail h2")
    page.press("jjkkl")
    assert page.text("#detail h2") == first


def test_the_compared_values_stand_side_by_side(page):
    page.press("/test_total")
    assert page.texts(".sides pre") == ["{'sum': 4}", "{'sum': 3}", "4", "3"]


def test_suspects_and_the_calls_that_why_found(page):
    page.press("/test_total\n")
    assert "1 total shop.py:1 the wrong value first appeared here" in page.text()
    assert page.texts(".call mark") == ["→ 4"]


def test_users_text_stays_text(page):
    page.press("/test_markup")
    assert HOSTILE in page.text("#detail h2")
    assert page.text("#detail .box") == f"ValueError: {HOSTILE}"
    assert f"text {HOSTILE!r}" in page.text()
    assert page.browser.execute_script("return [window.pwned, document.images.length]") == [None, 0]


def test_the_timeline_the_causes_and_the_environment(page):
    page.press("/rye\n")
    assert "KeyError: 'rye'" in page.text() and f"ERROR root: {HOSTILE}" in page.text()
    assert "OSError: disk" in page.text(".cause .cause") and "time zone" in page.text()


def test_search_finds_values(page):
    page.press("/OAT price")
    assert (page.texts(".entry .badge"), page.text("#status")) == (["1"], "1 found")
    page.press(" nothing")
    assert page.text() == "Nothing matches."


def test_findings_stalls_and_selection(page):
    page.press("2")
    page.browser.find_element(By.CSS_SELECTOR, ".stall").click()
    assert "at test_shop.py:18 in nap, during test_shop.py::test_nap" in page.text()
    page.press("j")
    assert "time.sleep(0.3)" in page.text() and "confirmed" in page.text()
    page.press("3")
    assert "5 of 6 tests" in page.text()


def test_light_and_dark(page):
    def background():
        return page.browser.execute_script("return getComputedStyle(document.body).backgroundColor")

    before = background()
    page.press("t")
    assert background() != before


def test_a_long_list_is_shown_a_page_at_a_time(browser, project):
    tests = "".join(f"    def test_{n:03}(self): self.fail('case {n}.')\n" for n in range(450))
    project.write("test_many.py", "import unittest\nclass T(unittest.TestCase):\n" + tests)
    project.unittest()
    project.cli("report")
    page = Page(browser, project.output / "report.html")
    assert browser.execute_script("return document.querySelectorAll('.entry').length") == 200
    page.press("/test_449")
    assert "case 449." in page.text()


def test_only_an_earlier_report_is_overwritten(project):
    project.write("index.html", "mine")
    assert project.cli("report", "--out", "index.html").code == 2
    assert (project.root / "index.html").read_text() == "mine"
    assert [project.cli("report", "--out", "new.html").code for _ in range(2)] == [0, 0]
