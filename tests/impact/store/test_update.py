"""What the store makes of runs: partial, red, parallel, killed and moved."""

import contextlib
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
    calc.write("pyproject.toml", "[tool.bulldogger.depends]\ntest_hidden = ['show.sh']")  # Wrongly.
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


def test_going_back_to_a_tested_state_reruns_nothing(calc, choose):
    calc.unittest(SELECT=1)
    other = CALC.replace("a + b", "helper(a, b)") + "def helper(a, b): return b + a"
    for source, skipped in ((other, 1), (CALC, 2), (other, 2), (CALC, 2)):
        calc.write("calc.py", source)
        assert f"skipped {skipped} of 2" in calc.unittest(SELECT=1).err
    calc.write("calc.py", other)
    calc.unittest(SELECT=1)
    calc.write("calc.py", other.replace("b + a", "0"))  # What that state's tests ran is back too.
    assert choose(calc) == {"add"}


def test_with_no_edit_nothing_is_selected(calc, choose):
    calc.write("lib/__init__.py", "")
    calc.write("lib/tests.py", "def test_odd(n): return n % 2")
    calc.write("page.txt", "")
    source = """
        import os, lib.tests
        def test_reads(): open("page.txt").close()
        def test_touches(): os.utime("page.txt")
        def test_scratch(tmp_path): (tmp_path / "a").write_text(""), os.listdir(tmp_path)
    """
    calc.write("test_page.py", source)
    calc.pytest("test_calc.py", "test_page.py", IMPACT=1)
    assert choose(calc) == set()


def test_what_a_temporary_script_runs_counts_for_its_test_only(calc, choose):
    source = """
        import pathlib, runpy, tempfile
        def test_script():
            with tempfile.TemporaryDirectory(dir=".") as folder:
                (file := pathlib.Path(folder, "env.py")).write_text("import calc; calc.add(1, 1)")
                runpy.run_path(str(file))
    """
    calc.write("test_script.py", source)
    calc.pytest(IMPACT=1)
    calc.write("calc.py", CALC.replace("a + b", "0"))
    assert choose(calc) == {"add", "script"}


def test_dead_inputs_are_pruned(project):
    source = """
        import os, unittest, uuid
        class T(unittest.TestCase):
            def test_it(self): [os.path.exists(uuid.uuid4().hex) for _ in range(100)]
    """
    project.write("test_it.py", source)
    for _ in range(3):
        project.unittest(IMPACT=1)
    with contextlib.closing(sqlite3.connect(project.output / "impact.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM inputs").fetchone()[0] < 150


@pytest.mark.skipif(sys.platform == "win32", reason="ulimit")
def test_a_write_error_is_no_reason_to_abandon_the_store(calc, choose):
    calc.unittest(IMPACT=1)
    calc.write("calc.py", CALC.replace("a + b", "b + a"))
    limited = ("sh", "-c", 'ulimit -f 16; exec "$0" -m unittest', sys.executable)
    assert "io-error" in calc.run(*limited, SELECT=1).err
    assert choose(calc) == {"add"}
    assert not (calc.output / "impact-2.sqlite").exists()


def test_waiting_for_the_lock_is_said_at_once(calc):
    calc.unittest(IMPACT=1)
    command = [sys.executable, "-m", "unittest"]
    with contextlib.closing(sqlite3.connect(calc.output / "impact.sqlite")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        options = {"cwd": calc.root, "env": calc.environ(IMPACT=1), "stderr": subprocess.PIPE}
        with subprocess.Popen(command, **options) as run:
            has_said = any(b"waiting up to" in line for line in run.stderr)
            connection.rollback()
            assert has_said and run.wait() == 0
