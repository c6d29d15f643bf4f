"""A store from before the ledger. version_1.sql is a dump of one that commit 4c04e3e wrote."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from bulldogger.impact import nodes
from bulldogger.impact.select.present import Present
from bulldogger.impact.store import database, ledger
from bulldogger.project.layout import Project
from edits import CALC

FLAKY = "tries = []\ndef test_flaky(): tries.append(1); assert tries[1:]"


@pytest.fixture
def old(calc):
    """The project that was recorded, as if it had been in this environment."""
    calc.write("test_flaky.py", FLAKY)
    calc.write("pytest.ini", "[pytest]\naddopts = -p no:cacheprovider -p pytest_rerunfailures")
    calc.output.mkdir(parents=True)
    present = Present(Project(str(calc.root), str(calc.root)), str(calc.output), calc.environ())
    with contextlib.closing(sqlite3.connect(calc.output / "impact.sqlite")) as connection:
        connection.executescript((Path(__file__).parent / "version_1.sql").read_text())
        store = database.Database(connection)
        for node in store.inputs():
            if node.kind in (nodes.INTERPRETER, nodes.PACKAGES, nodes.ENV):
                store.set_input(
                    node, database.Input(present.state(node, store.runner_config), None)
                )
        connection.commit()
    return calc


def outcomes(output):
    with database.reading(str(output)) as store:
        return sorted(each.outcome for each in ledger.attempts_in(store))


def test_select_reads_it_and_leaves_it_as_it_is(old, choose):
    before = (old.output / "impact.sqlite").read_bytes()
    assert choose(old) == {"flaky"}
    old.write("calc.py", CALC.replace("a + b", "0"))
    targets = old.cli("select", "--targets").out.split()
    assert targets == ["test_calc.py::Calc::test_add", "test_flaky.py::test_flaky"]
    old.write("nose2.cfg", "[unittest]")
    assert choose(old) == "all"
    assert (old.output / "impact.sqlite").read_bytes() == before


def test_a_run_selects_from_it_and_upgrades_it(old, choose):
    old.write("calc.py", CALC.replace("a + b", "b + a"))
    done = old.python("-m", "pytest", "--reruns=1", "-k", "Calc", SELECT=1)
    assert "1 passed" in done.out and "skipped 1 of 2" in done.err
    assert choose(old) == {"flaky"}
    assert outcomes(old.output) == ["failed", *["passed"] * 4]
    assert not (old.output / "impact-2.sqlite").exists()


def test_it_can_be_merged(old, choose):
    shutil.move(old.output, old.root.parent / "shard")
    assert old.cli("merge", "../shard", "--json").data["tests"] == 3
    assert choose(old) == {"flaky"}
    assert outcomes(old.output) == ["failed", *["passed"] * 3]
    old.write("pytest.ini", "[pytest]")
    assert choose(old) == "all"
