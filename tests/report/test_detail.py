"""`show N`: what comes first, what nests, and what is left out."""

import pytest

from bulldogger.base.terminal import Style
from bulldogger.report.events import leads
from bulldogger.report.fitting import Line, fitted

OK, REFUSED = ({"kind": "http", "status": status} for status in (200, 403))
QUERY, BROKEN = {"kind": "sql"}, {"kind": "sql", "error": {}}
QUIET, LOGGED = {"kind": "exception"}, {"kind": "exception", "frames": []}
INFO, ERROR = ({"kind": "log", "level": level} for level in ("INFO", "ERROR"))


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([QUERY, INFO, {"kind": "output"}, {"kind": "process", "status": 0}], []),
        ([QUIET, {**QUIET, "expected": True}], [0]),
        ([OK, QUERY, OK], [2]),
        ([REFUSED, OK], [1, 0]),
        ([LOGGED, QUIET, ERROR, REFUSED], [0, 3]),
        ([QUIET, QUIET, ERROR, BROKEN, {"kind": "process", "status": 2}], [3, 4, 1, 2]),
    ],
)
def test_the_leads(events, expected):
    assert leads(events) == expected


def test_the_least_useful_lines_go_first_and_each_gap_is_marked():
    lines = [Line(rank, letter * 30) for rank, letter in zip((1, 3, 3, 2, 1), "abcde", strict=True)]
    shown = fitted(lines, 120, Style(colour=False)).splitlines()
    assert shown == ["a" * 30, "    … 2 more lines", "d" * 30, "e" * 30]


SUITE = """
import logging, sqlite3
def deep(depth, **wide):
    a = b = c = d = e = f = "é" * 500
    return deep(depth - 1) if depth else {}["EUR"]
def test_large():
    try: deep(15)
    except KeyError: logging.exception("no rate")
    for number in range(100):
        print("\\x1b[31m", number, "word " * 100)
        logging.error("%d %s", number, "word " * 100)
    assert False, "line\\n" * 500
def test_group():
    inner = ExceptionGroup("inner", [KeyError("leaf")])
    first = ValueError("first")
    first.__cause__ = OSError("root")
    raise ExceptionGroup("outer", [first, inner])
"""


@pytest.fixture(scope="module")
def show(module_project):
    module_project.write("test_it.py", SUITE)
    module_project.pytest()
    return lambda *words: module_project.cli("show", *words).out


def test_a_large_failure_keeps_to_6_kb_with_its_lead_before_its_frames(show):
    text, full = show("test_large"), show("test_large", "--full")
    assert len(text.encode()) < 6000 < len(full.encode()) and "--full" in text
    assert text.index("swallowed KeyError: 'EUR'") < text.index("in test_large")
    assert "rerun:" in text and "\x1b" not in full and "more line" not in full


def test_causes_and_members_stand_under_their_parents(show):
    lines = [line for line in show("test_group").splitlines() if line.startswith("  ")]
    assert [line for line in lines if "member" in line or "caused by" in line] == [
        "  member ValueError: first",
        "    caused by OSError: root",
        "  member ExceptionGroup: inner (1 sub-exception)",
        "    member KeyError: 'leaf'",
    ]
