"""`show` and the HTML report on many failures. Needs chromium and chromedriver."""

import os
import shutil
import tempfile
from pathlib import Path

from selenium import webdriver

from harness import environment, measure

SUITE = """
import unittest
def price(order, depth):
    rows = [f"row {{n}}" for n in range(5)]
    return price(order, depth - 1) if depth else order["missing"]
class T(unittest.TestCase):
    pass
for n in range({0}):
    exec(f"def test_{{n}}(self): price({{{{'id': {{n}}}}}}, 4)")
    setattr(T, f"test_{{n}}", locals()[f"test_{{n}}"])
"""
TIME_SEARCH = """
const started = performance.now();
search.value = arguments[0];
search.dispatchEvent(new Event("input"));
document.body.offsetHeight;
return performance.now() - started;
"""


def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-background-networking", "--disable-component-update"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def main():
    python = environment("report")
    for count in (500, 5000):
        with tempfile.TemporaryDirectory() as folder, browser() as chrome:
            Path(folder, "test_many.py").write_text(SUITE.format(count))
            measure([python, "-m", "bulldogger", "run", "--", python, "-m", "unittest"], folder)
            show, report = (
                measure([python, "-m", "bulldogger", each], folder) for each in ("show", "report")
            )
            page = Path(report.output.strip())
            chrome.get(page.as_uri())
            opened = chrome.execute_script(
                "return performance.getEntriesByType('navigation')[0].duration"
            )
            first, second = (
                chrome.execute_script(TIME_SEARCH, text) for text in ("row", "test_49")
            )
            print(
                f"{count} failures: show {show.cpu:.2f} s, report {report.cpu:.2f} s, "
                f"{page.stat().st_size / 1e6:.1f} MB, opens in {opened:.0f} ms, "
                f"first search {first:.0f} ms, next {second:.0f} ms"
            )


if __name__ == "__main__":
    main()
