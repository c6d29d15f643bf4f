"""What the store makes of runs: partial, red, parallel, killed and moved."""

import shutil
import sqlite3
import subprocess
import sys

import pytest

from edits import CALC, CALC_TESTS, RUNNERS
from sandbox import Sandbox


def edit_both(project):
    project.write("calc.py", CALC.replace("a + b", "b + a + 0").replace("a - b", "-b + a"))


def test_a_partial_run_leaves_the_other_affected_tests_waiting(calc, choose):
    calc.write("test_other.py", "def test_other(): pass")
    calc.pytest("test_calc.py", IMPACT=1)
    assert choose(calc) == {"other"}
    edit_both(calc)
    done = calc.pytest("-k", "add or other", SELECT=1)
    assert "2 passed" in done.out
    assert choose(calc) == {"sub"}
    assert "skipped 0 of 3 tests, because the options" in calc.pytest("-Werror", SELECT=1).err


def test_a_failure_runs_until_mended_and_its_changes_are_kept(calc, choose):
    calc.unittest(IMPACT=1)
    calc.write("calc.py", CALC.replace("a + b", "a * b * 1"))
    assert [calc.unittest(SELECT=1).code for _ in range(2)] == [1, 1]
    suspect = calc.cli("show", "--json").data["suspects"][0]
    assert suspect["function"] == "add" and "changed since" in suspect["reasons"][0]
    calc.write("calc.py", CALC)
    assert calc.unittest(SELECT=1).code == 0
    assert choose(calc) == set()


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_failed_class_fixture_or_import_is_never_skipped(calc, choose, runner):
    calc.write(
        "test_calc.py", CALC_TESTS + "\n        @classmethod\n        def tearDownClass(_): 1 / 0"
    )
    calc.write("test_broken.py", "import missing")
    keep_going = ["--continue-on-collection-errors"] if runner == "pytest" else []
    calc.python(*RUNNERS[runner], *keep_going, IMPACT=1)
    assert choose(calc) - {"py", "broken"} == {"add", "sub"} != choose(calc)
    (calc.root / "test_broken.py").unlink()
    assert calc.python(*RUNNERS[runner], *keep_going, SELECT=1).code == 1


@pytest.mark.parametrize("ending", ["raise KeyboardInterrupt", "os.kill(os.getpid(), 9)"])
def test_a_test_is_up_to_date_only_once_it_has_finished(calc, choose, ending):
    calc.unittest(IMPACT=1)
    calc.write(
        "calc.py", "import os\n" + CALC.replace("return a + b", ending).replace("a - b", "1")
    )
    assert calc.unittest(SELECT=1).code != 0
    assert choose(calc) == {"add", "sub"}


def test_an_edit_during_the_run_counts(calc, choose):
    editor = "import os\ndef test_z(): os.system('echo Z = 1 >> calc.py')"
    calc.write("test_z.py", editor)
    calc.pytest(IMPACT=1)
    assert choose(calc) == {"add", "sub", "z"}


def test_a_missed_selection_is_counted_and_gains_its_edge(calc, choose):
    calc.write("show.sh", "cat hidden.txt")
    calc.write("hidden.txt", "one")
    reader = "import os\ndef test_hidden(): assert os.popen('sh show.sh').read() == 'one'"
    calc.write("test_hidden.py", reader)
    calc.pytest(IMPACT=1)
    calc.write("hidden.txt", "three")
    assert choose(calc) == set()
    assert "would have skipped 1" in calc.pytest(IMPACT=1).err
    calc.write("hidden.txt", "one")
    calc.pytest(SELECT=1)
    assert choose(calc) == set()
    calc.write("hidden.txt", "four")
    assert choose(calc) == {"hidden"}
    assert calc.cli("metrics", "--json").data["missed_selections"] == 1


def test_a_test_that_passes_on_a_retry_is_flaky(calc, choose):
    calc.write("test_flaky.py", "tries = []\ndef test_flaky(): tries.append(1); assert tries[1:]")
    assert calc.pytest("-p", "pytest_rerunfailures", "--reruns", "1", IMPACT=1).code == 0
    assert choose(calc) == {"flaky"}
    assert calc.cli("metrics", "--json").data["flakiness_rate"] == 0.3333


def test_targets_work_when_pytest_has_another_root(project):
    project.write("tests/pytest.ini", "[pytest]")
    project.write("tests/test_a.py", "def test_a(): assert 0")
    project.pytest("tests", IMPACT=1)
    assert project.cli("select", "--targets").out.split() == ["tests/test_a.py::test_a"]


def test_two_scripts_with_the_same_ids(calc):
    for script in ("one.py", "two.py"):
        calc.write(script, CALC_TESTS + "\n    unittest.main()")
        assert "Ran 2 tests" in calc.python(script, SELECT=1).err


def test_xdist(calc, choose):
    xdist = ("-p", "xdist", "-n", "2")
    calc.pytest(*xdist, IMPACT=1)
    idle = calc.pytest(*xdist, SELECT=1)
    assert idle.code == 0 and idle.err.count("skipped 2 of 2") == 1
    calc.write("calc.py", CALC.replace("a + b", "0"))
    assert choose(calc) == {"add"}


def test_concurrent_runs_both_count(calc, choose):
    commands = [[sys.executable, "-m", "unittest", "-k", name] for name in ("add", "sub")]
    runs = [subprocess.Popen(c, cwd=calc.root, env=calc.environ(IMPACT=1)) for c in commands]
    assert [run.wait() for run in runs] == [0, 0]
    assert choose(calc) == set()


def test_a_store_works_in_another_folder(calc, choose, tmp_path):
    calc.pytest(IMPACT=1)
    shutil.copytree(calc.root, tmp_path / "elsewhere")  # With pytest's bytecode and its old paths.
    moved = Sandbox(tmp_path / "elsewhere")
    assert choose(moved) == set()
    moved.pytest(IMPACT=1)
    moved.write("test_calc.py", CALC_TESTS.replace("== 3", "== 30"))
    assert choose(moved) == {"add"}


@pytest.mark.parametrize("harm", ["garbage", "cut short", "newer"])
def test_an_unusable_store_runs_everything_and_is_kept(calc, choose, harm):
    calc.unittest(IMPACT=1)
    file = calc.output / "impact.sqlite"
    if harm == "newer":
        sqlite3.connect(file, isolation_level=None).execute(
            "PRAGMA user_version = 99"
        ).connection.close()
    else:
        file.write_bytes(b"rubbish" * 99 if harm == "garbage" else file.read_bytes()[:9000])
    before = file.read_bytes()
    done = calc.unittest(SELECT=1)
    assert "Ran 2 tests" in done.err and ("newer" if harm == "newer" else "damaged") in done.err
    assert file.read_bytes() == before
    assert choose(calc) == set()


def test_a_new_package_runs_everything(calc):
    packages = calc.root / "lib" / "site-packages"
    (packages / "left-1.0.dist-info").mkdir(parents=True)
    env = {"PYTHONPATH": str(packages)}
    calc.unittest(IMPACT=1, env=env)
    (packages / "left-1.0.dist-info").rename(packages / "left-1.1.dist-info")
    done = calc.cli("select", "--json", env=env)
    assert (done.code, done.data["run_all_reason"]) == (10, "the installed packages changed")
