"""What the timeline costs. `python tests/benchmarks/timeline.py [events|memory|suites]`"""

import os
import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from harness import FRAMEWORK_SUITES, WORK, checkout, environment, fastest, measure
from reddening import Outcomes

ROUNDS = int(os.environ.get("ROUNDS", "5"))
CALLS = Path(__file__).with_name("timeline_calls.py")
NEEDS = ("django", "httpx", "requests", "sqlalchemy", "sentry-sdk<3")
# Counts at the drivers' door, beneath any hook of ours.
COUNTER = """
import sqlite3
connect, queries = sqlite3.connect, []
def counting(*args, **kwargs):
    db = connect(*args, **kwargs)
    db.set_trace_callback(lambda text: queries.append(None))
    return db
sqlite3.connect = sqlite3.dbapi2.connect = counting
def pytest_terminal_summary(terminalreporter):
    terminalreporter.line(f"queries={len(queries)}")
"""


def calls(*words, **variables):
    folder = WORK / "timeline"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "calls.py").write_text(CALLS.read_text())
    timing = measure([*words[:1], "calls.py", *words[1:]], folder, **variables)
    assert timing.code == 0, timing.output
    return timing


def events():
    python = environment("timeline", *NEEDS)
    for name in (
        "log",
        "django_query",
        "sqlalchemy_query",
        "sqlite_query",
        "httpx_request",
        "output",
        "swallowed",
    ):
        cost = {tool: [] for tool in ("plain", "bulldogger", "sentry")}
        for _ in range(ROUNDS):
            for tool, found in cost.items():
                found.append(float(calls(python, "time", name, tool).output.split()[-1]))
        plain, ours, theirs = map(min, cost.values())
        added = f"we add {ours - plain:.1f} µs, sentry-sdk {theirs - plain:.1f} µs"
        print(f"{name}: {plain:.1f} µs; {added}", flush=True)


def memory():
    python = environment("timeline", *NEEDS)
    for name, sizes in (("log", (10, 10**6)), ("sqlite_query", (10, 10**6)), ("body", (10, 10**8))):
        for size in sizes:
            plain, ours = (
                calls(python, "repeat", name, tool, str(size)).peak_mb
                for tool in ("plain", "bulldogger")
            )
            print(f"{name} x {size:,}: {plain:.1f} MB; we add {ours - plain:.1f} MB", flush=True)


def suites():
    for suite in FRAMEWORK_SUITES:
        python = environment(f"red-{suite.name}")
        folder = checkout(suite, python, "green")
        (folder / "query_counter.py").write_text(COUNTER)

        def run(*more, suite=suite, python=python, folder=folder, **variables):
            return measure([python, *suite.args, *more], folder, **variables)

        counted = [run("-p", "query_counter", BULLDOGGER_ENABLE=on).output for on in "01"]
        queries = [re.search(r"queries=(\d+)", each)[1] for each in counted]
        times = fastest(ROUNDS, plain=run, ours=lambda run=run: run(BULLDOGGER_ENABLE="1"))
        plain, ours = times["plain"], times["ours"]
        assert Outcomes.of(plain.output) == Outcomes.of(ours.output) and len(set(queries)) == 1
        print(
            f"{suite.name}: the same outcomes and {queries[0]} queries; {plain.cpu:.2f} s, "
            f"{ours.cpu / plain.cpu:.3f}x, {ours.cpu - plain.cpu * 1.05:+.3f} s past 1.05x",
            flush=True,
        )


if __name__ == "__main__":
    for part in (events, memory, suites):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
