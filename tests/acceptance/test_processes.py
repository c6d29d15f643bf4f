"""Workers, nested runs, deaths, hangs and interrupts."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from evidence_files import (
    assert_no_fault,
    assert_reproduces,
    by_name,
    documents,
    only,
    printed_paths,
    read,
    values,
    written_paths,
    written_text,
)

XDIST = ("-p", "xdist.plugin")
PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
UNITTEST = (sys.executable, "-m", "unittest")


def start(project, *command):
    return subprocess.Popen(
        command,
        cwd=project.root,
        env=project.environ(ENABLE=1),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_workers_share_one_folder_and_index(project):
    project.write(
        "test_many.py",
        "import pytest\n@pytest.mark.parametrize('n', range(20))\ndef test_n(n): assert n < 0",
    )
    project.write("test_import.py", "import missing_module")
    finished = project.pytest(*XDIST, "-n", "2")
    assert printed_paths(finished) == written_paths(project)
    assert len(project.runs()) == 1
    assert [entry["path"][:3] for entry in project.index()["failures"]] == [
        f"{number:03}" for number in range(1, 22)
    ]
    assert_reproduces(project, by_name(documents(project))["test_n[7]"])


def test_forked_writers_never_share_a_number(project):
    project.write(
        "forks.py",
        """
        import bulldogger, os
        bulldogger.start()
        for _ in range(3):
            if not os.fork():
                for _ in range(40):
                    bulldogger.record_failure(OSError(), id="same")
                os._exit(0)
        for _ in range(3):
            os.wait()
        """,
    )
    project.python("forks.py")
    assert len(project.index()["failures"]) == 120


def test_two_runs_at_once_do_not_mix(project):
    for name, other in ("ab", "ba"):
        project.write(
            f"test_{name}.py",
            f"""
            import os, time, unittest
            class T(unittest.TestCase):
                def test_it(self):
                    open("{name}", "w").close()
                    while not os.path.exists("{other}"):
                        time.sleep(0.01)
                    self.fail()
            """,
        )
    for child in [start(project, *UNITTEST, f"test_{name}") for name in "ab"]:
        child.wait(60)
    indexes = [json.loads((run / "index.json").read_bytes()) for run in project.runs()]
    tests = sorted([entry["test"]["id"] for entry in index["failures"]] for index in indexes)
    assert tests == [["test_a.T.test_it"], ["test_b.T.test_it"]]


NESTED = """
import doctest, subprocess, sys, threading, unittest

def inner_text():
    class Inner(unittest.TestCase):
        def runTest(self): self.fail("inner")
    result = unittest.TestResult()
    unittest.TestSuite([Inner()]).run(result)
    Inner().run()
    return result.failures[0][1]

class Outer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        assert inner_text().endswith("inner\\n")
    def test_in_process(self):
        self.assertTrue(inner_text().endswith("inner\\n"))
    def test_in_a_thread(self):
        thread = threading.Thread(target=inner_text)
        thread.start(); thread.join()
    def test_in_a_child(self):
        child = subprocess.run([sys.executable, "-m", "unittest", "nothing"], capture_output=True)
        self.assertNotIn(b"bulldogger", child.stderr.replace(sys.prefix.encode(), b""))
    def test_a_doctest(self):
        doctest.run_docstring_examples(">>> 1\\n2", {})
"""


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_runs_inside_a_test_are_left_alone(project, runner):
    project.write("test_nested.py", NESTED)
    project.write(
        "test_pytester.py",
        """
        def test_pytester(pytester):
            pytester.makepyfile("def test_inner(): assert False")
            for run in (pytester.runpytest_inprocess, pytester.runpytest_subprocess):
                run().stdout.no_fnmatch_line("bulldogger*")
        """,
    )
    finished = project.unittest() if runner == "unittest" else project.pytest("-p", "pytester")
    assert finished.code == 0, finished.text
    assert not project.output.exists()


DEATHS = {
    "segfault": ("ctypes.string_at(0)", 128 + signal.SIGSEGV, "Segmentation fault"),
    "exit": ("os._exit(3)", 3, "os._exit(3)"),
    "sigterm": ("os.kill(os.getpid(), 15); time.sleep(9)", 128 + signal.SIGTERM, "SIGTERM"),
    "sigkill": ("os.kill(os.getpid(), 9)", 128 + signal.SIGKILL, "SIGKILL"),
}
DYING = """
import ctypes, os, time, unittest
class T(unittest.TestCase):
    def test_a_fails(self):
        self.fail()
    def test_b_dies(self):
        {}
"""


@pytest.mark.parametrize("way", DEATHS)
@pytest.mark.parametrize("runner", [UNITTEST, PYTEST], ids=["unittest", "pytest"])
def test_a_death_under_run_names_the_test(project, runner, way):
    statement, status, cause = DEATHS[way]
    project.write("test_it.py", DYING.format(statement))
    finished = project.cli("run", "--", *runner)
    assert finished.code == status
    earlier, died = documents(project)
    assert earlier["capture_mode"] == "capture_frames"
    assert died["test"]["id"].endswith("test_b_dies")
    assert (died["capture_mode"], died["frames_unavailable_reason"]) == ("missed", "process_died")
    assert cause in died["exception"]["message"]
    stack = [] if way == "sigkill" else ["test_it.py:6 in test_b_dies"]
    assert died["exception"]["backtrace"][-1:] == stack
    assert ("Fatal Python error" in finished.err) == (way == "segfault")
    assert project.run(*died["rerun_args"]).code in (status, 128 - status)


def test_being_watched_changes_no_outcome(project):
    project.write(
        "test_it.py",
        """
        import os, pickle, unittest
        class T(unittest.TestCase):
            def test_a_closes_our_files(self):
                os.closerange(3, 64)
                T.files = [open(f"data{n}", "w+") for n in range(5)]
            def test_b_finds_its_own_untouched(self):
                self.assertEqual([os.fstat(file.fileno()).st_size for file in T.files], [0] * 5)
            def test_c_pickles_exit(self):
                self.assertIs(pickle.loads(pickle.dumps(os._exit)), os._exit)
        """,
    )
    finished = project.cli("run", "--", *UNITTEST)
    assert finished.code == 0, finished.text


def test_a_dead_workers_secret_parameter_is_hidden(project):
    project.write(
        "test_it.py",
        """
        import os, pytest
        @pytest.mark.parametrize("user, password", [("ann", "hun" + "ter2")])
        def test_dies(user, password): os._exit(1)
        """,
    )
    project.pytest(*XDIST, "-n", "1")
    assert only(project)["test"]["id"] == "test_it.py::test_dies[ann-[REDACTED]]"
    assert "hunter2" not in written_text(project)


@pytest.mark.parametrize("supervised", [False, True])
def test_a_dead_worker_names_the_test(project, supervised):
    project.write("test_it.py", DYING.format(DEATHS["segfault"][0]))
    command = (*PYTEST, *XDIST, "-n", "1")
    finished = project.cli("run", "--", *command) if supervised else project.run(*command, ENABLE=1)
    assert_no_fault(finished)
    assert printed_paths(finished) == written_paths(project)
    _, died = documents(project)
    assert died["frames_unavailable_reason"] == "process_died"
    assert died["exception"]["backtrace"][-1] == "test_it.py:6 in test_b_dies"


@pytest.mark.parametrize(
    "command",
    [UNITTEST, PYTEST, (sys.executable, "-m", "bulldogger", "run", "--", *UNITTEST)],
    ids=["unittest", "pytest", "run"],
)
def test_ctrl_c_still_finishes_the_index(project, command):
    # A signal that comes just before a sleep begins is handled only when that sleep ends.
    waits = "open('waiting', 'w').close(); [time.sleep(0.01) for _ in range(6000)]"
    project.write("test_it.py", DYING.format(waits))
    child = start(project, *command)
    wait_for((project.root / "waiting").exists)
    child.send_signal(signal.SIGINT)
    assert child.wait(30) in (2, 130, -signal.SIGINT)
    assert only(project)["test"]["id"].endswith("test_a_fails")


def test_a_kill_never_leaves_half_a_file(project):
    project.write(
        "test_endless.py",
        """
        import unittest
        class T(unittest.TestCase):
            def test_it(self):
                rows = [str(n) * 50 for n in range(50)]
                for n in range(100_000):
                    with self.subTest(n=n):
                        self.fail()
        """,
    )
    moments = random.Random(0)
    for kills in range(1, int(os.environ.get("KILLS", 5)) + 1):
        child = start(project, *UNITTEST)
        wait_for(lambda kills=kills: len(project.runs()) == kills)
        time.sleep(moments.uniform(0, 0.03))
        child.kill()
        child.wait()
        shown = project.cli("show", "--json")
        assert (shown.data["damaged"], shown.data["finished"]) == ([], False)
    files = list(project.output.glob("run-*/*.json"))
    assert files and all(json.loads(path.read_bytes())["frames"] for path in files)
    read(files[0])


def test_a_hang_shows_every_thread_and_task_and_goes_on(project):
    project.write(
        "test_stuck.py",
        """
        import asyncio, glob, threading, time
        def worker(done):
            job = "printing"
            done.wait()
        async def waiter():
            ticket = 7
            await asyncio.Event().wait()
        async def main():
            task = asyncio.create_task(waiter(), name="queue")
            await asyncio.sleep(0)
            password = "hun" + "ter2"
            while not glob.glob("tmp/bulldogger/run-*/*.json"):
                time.sleep(0.01)
        def test_stuck():
            done = threading.Event()
            threading.Thread(target=worker, args=[done], name="printer").start()
            assert len(threading.enumerate()) == 2
            asyncio.run(main())
            done.set()
        def test_quick():
            pass
        """,
    )
    finished = project.pytest(HANG_SECONDS=1)
    assert finished.code == 0
    assert printed_paths(finished) == written_paths(project)
    assert documents(project) == []
    hang = only(project, "hangs")
    assert (hang["kind"], hang["test"]["id"]) == ("hang", "test_stuck.py::test_stuck")
    shown = {
        (stack["name"], frame["label"]): frame["locals"]
        for stack in hang["threads"] + hang["tasks"]
        for frame in stack["frames"]
    }
    assert shown["printer", "worker"]["job"] == {"value": "'printing'"}
    assert shown["queue", "waiter"]["ticket"] == {"value": "7"}
    assert shown["MainThread", "main"]["password"] == {"redacted": True, "reason": "name"}
    assert "ticket = 7" in project.cli("show", "1").out


def test_reading_a_hung_thread_inside_a_tracer_leaves_its_variables(project):
    project.write(
        "test_traced.py",
        """
        import glob, sys, time, unittest
        def tracer(frame, event, arg):
            while event == "line" and not glob.glob("tmp/bulldogger/run-*/*.json"):
                time.sleep(0.01)
            return tracer
        def traced(n):
            return n
        class T(unittest.TestCase):
            def test(self):
                self.addCleanup(sys.settrace, None)
                sys.settrace(tracer)
                self.assertEqual(traced(1), 1)
        """,
    )
    finished = project.unittest(HANG_SECONDS=0.3)
    assert finished.code == 0, finished.text
    assert only(project, "hangs")["kind"] == "hang"


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_exceptions_that_died_elsewhere_are_named(project, runner):
    project.write(
        "test_it.py",
        """
        import asyncio, gc, threading, unittest
        def divide(by):
            1 / by
        async def lookup(sku):
            raise KeyError(sku)
        async def main():
            asyncio.create_task(lookup("A1"), name="stock")
            await asyncio.sleep(0.01)
        class T(unittest.TestCase):
            def test_a(self):
                thread = threading.Thread(target=divide, args=[0], name="sums")
                thread.start(); thread.join()
                asyncio.run(main())
                gc.collect()
                self.fail()
            def test_b(self):
                self.fail()
        """,
    )
    getattr(project, runner)()
    first, second = documents(project)
    assert [(each["origin"], values(each)) for each in first["background"]] == [
        ("thread sums", {"by": "0"}),
        ("task stock", {"sku": "'A1'"}),
    ]
    assert "background" not in second
