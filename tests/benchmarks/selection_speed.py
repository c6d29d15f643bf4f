"""What recording and selecting cost, beside a plain run and pytest-testmon.

python tests/benchmarks/selection_speed.py [--rounds N] [SUITE... | generated]
"""

import argparse
import functools
import shutil
import time

from generated_store import edit, generate

from harness import SUITES, WORK, checkout, environment, fastest, measure

_COLLECTS_MARKDOWN = "--continue-on-collection-errors"
_PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider", _COLLECTS_MARKDOWN, "tests")
_NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
_TESTMON = (*_PYTEST, "-p", "testmon.pytest_testmon", "--testmon")


def real_suite(suite, python, rounds):
    root = checkout(suite, python, "speed")

    def run(*args, without=None, expect=(), **variables):
        for path in root.glob(without) if without else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        timing = measure([python, *args], root, **_NO_PLUGINS, **variables)
        assert timing.code in (0, *expect), timing.output
        return timing

    best = fastest(
        rounds,
        plain=lambda: run(*suite.args),
        first=lambda: run(*suite.args, without="tmp", BULLDOGGER_IMPACT="1"),
        again=lambda: run(*suite.args, BULLDOGGER_IMPACT="1"),
        select=lambda: run("-m", "bulldogger", "select", expect=[20]),
        skipping=lambda: run(*suite.args, BULLDOGGER_SELECT="1"),
        pytest=lambda: run(*_PYTEST, expect=[1]),
        testmon=lambda: run(*_TESTMON, without=".testmondata*", expect=[1]),
        idle=lambda: run(*_TESTMON, expect=[1, 5]),
    )
    cpu = {name: timing.cpu for name, timing in best.items()}
    ratios = [cpu["first"] / cpu["plain"], cpu["again"] / cpu["plain"]]
    ratios += [cpu["testmon"] / cpu["pytest"], cpu["select"] / cpu["idle"]]
    ratios += [cpu["skipping"] / cpu["idle"]]
    cells = " | ".join(f"{ratio:.2f}x" for ratio in ratios)
    print(f"| {suite.name} | {cpu['plain']:.2f} s | {cells} |", flush=True)


def generated(python, rounds):
    root = WORK / "generated-store"
    generate(root, python)
    select = functools.partial(measure, [python, "-m", "bulldogger", "select", "--json"], root)
    print("| Change | Selected | Time | Memory |\n|---|---|---|---|")
    for change in ("none", "function", "constant", "core function"):
        with edit(root, change):
            time.sleep(0.1)
            best = fastest(rounds, select=select)["select"]
        chosen = best.output.count('"reasons"')
        print(f"| {change} | {chosen} | {best.cpu:.2f} s | {best.peak_mb:.0f} MB |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    python = environment("speed", "pytest", "pytest-testmon==2.4.2")
    print("| Suite | Plain | First recording | Later ones | testmon | `select` | `SELECT=1` |")
    print("|---|---|---|---|---|---|---|")
    for suite in SUITES:
        if suite.name in options.subjects or not options.subjects:
            real_suite(suite, python, options.rounds)
    if "generated" in options.subjects or not options.subjects:
        generated(python, options.rounds)


if __name__ == "__main__":
    main()
