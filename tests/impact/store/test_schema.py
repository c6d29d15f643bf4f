"""A store from before the ledger. version_1.sql is a dump of one that commit 4c04e3e wrote."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from bulldogger.impact.store import database, ledger
from edits import CALC

FLAKY = "tries = []\ndef test_flaky(): tries.append(1); assert tries[1:]"


@pytest.fixture
def old(calc):
    """The project that was recorded."""
    calc.write("test_flaky.py", FLAKY)
    calc.write("pytest.ini", "[pytest]\naddopts = -p no:cacheprovider -p pytest_rerunfailures")
    calc.output.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(calc.output / "impact.sqlite")) as connection:
        connection.executescript((Path(__file__).parent / "version_1.sql").read_text())
    return calc


def outcomes(output):
    with database.reading(str(output)) as store:
        return sorted(each.outcome for each in ledger.attempts_in(store))


def test_select_reads_it_and_leaves_it_as_it_is(old):
    before = (old.output / "impact.sqlite").read_bytes()
    old.write("calc.py", CALC.replace("a + b", "0"))
    data = old.cli("select", "--json").data
    assert data["run_all_reason"] == "the test process was recorded by an older bulldogger"
    assert len(data["selected"]) == 3 and data["changed"][0]["name"] == "add"
    assert len(old.cli("graph", "--json").data["nodes"]) > 3
    assert (old.output / "impact.sqlite").read_bytes() == before


def test_a_run_upgrades_it_and_each_test_runs_once(old, choose):
    done = old.python("-m", "pytest", "--reruns=1", "-k", "add", SELECT=1)
    assert "1 passed" in done.out
    assert choose(old) == {"sub", "flaky"}
    old.python("-m", "pytest", "--reruns=1", "-k", "Calc", SELECT=1)
    assert choose(old) == {"flaky"}
    assert outcomes(old.output) == ["failed", *["passed"] * 5]
    assert not (old.output / "impact-2.sqlite").exists()


def test_it_can_be_merged(old, choose):
    shutil.move(old.output, old.root.parent / "shard")
    assert old.cli("merge", "../shard", "--json").data["tests"] == 3
    assert choose(old) == "all"
    assert outcomes(old.output) == ["failed", *["passed"] * 3]
