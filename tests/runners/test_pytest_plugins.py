import socket
import subprocess
import sys

import pytest

from evidence_files import (
    assert_no_fault,
    assert_reproduces,
    by_name,
    documents,
    only,
    printed_paths,
    rerun,
    values,
    written_paths,
)


def test_asyncio_and_anyio(project):
    project.write(
        "test_async.py",
        """
        import asyncio, pytest
        @pytest.fixture
        def anyio_backend(): return "asyncio"
        @pytest.mark.asyncio
        async def test_asyncio():
            got = await asyncio.sleep(0, 1)
            assert got == 2
        @pytest.mark.anyio
        async def test_anyio():
            got = await asyncio.sleep(0, 1)
            assert got == 2
        """,
    )
    finished = project.pytest("-p", "pytest_asyncio.plugin", "-p", "anyio.pytest_plugin")
    assert printed_paths(finished) == written_paths(project)
    found = documents(project)
    assert [(len(each["frames"]), values(each)) for each in found] == [(1, {"got": "1"})] * 2
    assert_reproduces(project, found[0])


def test_hypothesis_gives_the_shrunk_example(project):
    project.write(
        "test_given.py",
        """
        from hypothesis import example, given, settings, strategies as st
        @settings(derandomize=True, database=None)
        @given(st.integers(0, 1000))
        def test_one(n):
            assert n < 10
        @given(st.none())
        @example(1)
        @example(2)
        def test_two(n):
            assert n != 1
            if n: raise OSError
        """,
    )
    project.pytest("-p", "_hypothesis_pytestplugin")
    one, two = documents(project)
    assert values(one) == {"n": "10"}
    assert "n=10" in "".join(one["exception"]["notes"])
    assert sorted(values(member)["n"] for member in two["causes"]) == ["1", "2"]


SLEEPER = """
import time
def test_slow():
    stage = "waiting"
    time.sleep(60)
"""


def test_a_timeout_by_signal_has_live_frames(project):
    project.write("test_slow.py", SLEEPER)
    project.pytest("-p", "pytest_timeout", "--timeout=0.5")
    assert values(only(project)) == {"stage": "'waiting'"}


def test_a_timeout_that_kills_the_process_names_the_line(project):
    project.write("test_slow.py", SLEEPER)
    options = ["-p", "pytest_timeout", "--timeout=0.5", "--timeout-method=thread"]
    assert project.cli("run", "--", sys.executable, "-m", "pytest", *options).code == 1
    document = only(project)
    assert document["frames_unavailable_reason"] == "process_died"
    assert document["exception"]["backtrace"] == ["test_slow.py:4 in test_slow"]


@pytest.mark.parametrize("workers", [[], ["-p", "xdist.plugin", "-n", "1"]], ids=["alone", "xdist"])
def test_a_test_that_passes_in_the_end_is_flaky(project, workers):
    project.write(
        "test_retry.py",
        """
        tries = []
        def test_flaky():
            tries.append(1)
            assert len(tries) > 2
        def test_broken():
            assert False
        """,
    )
    finished = project.pytest("-p", "pytest_rerunfailures", "--reruns=2", *workers)
    assert "1 failed, 1 passed" in finished.out and "4 rerun" in finished.out

    def attempts(section):
        tests = [each["test"] for each in documents(project, section)]
        return [(test["id"].split("::")[1], test["attempt"]) for test in tests]

    assert attempts("flaky") == [("test_flaky", 1), ("test_flaky", 2)]
    assert attempts("retried") == [("test_broken", 1), ("test_broken", 2)]
    assert attempts("failures") == [("test_broken", 3)]
    assert "1 failure, 1 cause" in project.cli("show").out


@pytest.mark.parametrize("core", ["ctrace", "sysmon"])
def test_beside_coverage(project, core):
    project.write(
        "test_it.py",
        """
        def test_it():
            state = "before"
            try:
                assert False
            finally:
                state = "after"
        """,
    )
    args = ["-p", "pytest_cov.plugin", "--cov", ".", "--cov-report", "term"]
    finished = project.pytest(*args, env={"COVERAGE_CORE": core})
    assert "100%" in finished.out
    document = only(project)
    assert values(document)["state"] == ("'before'" if sys.version_info >= (3, 12) else "'after'")
    assert not any("cov" in word for word in document["rerun_args"][6:] if word[0] == "-")


def test_a_worker_on_another_machine_needs_no_shared_disk(project, tmp_path):
    failing = "def test_remote():\n    n = 1\n    assert n == 2"
    project.write("test_remote.py", failing)
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "pyproject.toml").touch()
    (elsewhere / "test_remote.py").write_text(failing)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "execnet.script.socketserver", address],
        cwd=elsewhere,
        env=project.environ(),
        stdout=subprocess.PIPE,
    ) as server:
        try:
            server.stdout.readline()
            worker = ["--tx", f"socket={address}//chdir={elsewhere}", "--dist=load"]
            finished = project.pytest("-p", "xdist.plugin", *worker)
        finally:
            server.kill()
    assert_no_fault(finished)
    assert printed_paths(finished) == written_paths(project), finished.text
    document = only(project)
    assert (document["frames"][0]["path"], values(document)) == ("test_remote.py", {"n": "1"})
    assert not (elsewhere / "tmp").exists()
    assert_reproduces(project, document)


PATCHED = {
    "freezegun": "import freezegun; patch = freezegun.freeze_time('1999-01-01')",
    "time_machine": "import time_machine; patch = time_machine.travel(915148800, tick=False)",
    "pyfakefs": (
        "from pyfakefs.fake_filesystem_unittest import Patcher; patch = Patcher()\n"
        "patch.start, patch.stop = patch.setUp, patch.tearDown"
    ),
    "gevent": (
        "from gevent import monkey; monkey.patch_all(); from unittest import mock\n"
        "patch = mock.patch('subprocess.Popen')"
    ),
}


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
@pytest.mark.parametrize("library", PATCHED)
def test_while_a_library_has_patched_the_world(project, library, runner):
    project.write(
        "test_it.py",
        PATCHED[library]
        + """
import unittest
class T(unittest.TestCase):
    def test_it(self):
        patch.start()
        self.addCleanup(patch.stop)
        total = 3
        self.assertEqual(total, 4)
""",
    )
    project.run("git", "init", "-q")
    finished = getattr(project, runner)("test_it.py")
    assert_no_fault(finished)
    assert "Warning" not in finished.text
    document = by_name(documents(project))["test_it"]
    assert values(document) == {"total": "3"}
    assert document["frames"][0]["source"] == "self.assertEqual(total, 4)"
    assert document["captured_at"] > "2025" and document["code_state"]["changes"]


@pytest.mark.parametrize("how", ["variable", "run"])
def test_a_crash_under_forked_keeps_its_traceback(project, how):
    project.write(
        "test_it.py",
        """
        import ctypes
        def test_crash(): ctypes.string_at(0)
        def test_red(): assert 1 == 2
        def test_green(): pass
        """,
    )
    # pytest-forked 1.7 cannot send the id of a report of pytest 9.2.
    project.write(
        "conftest.py",
        """
        import pytest_forked
        def serialize(report, original=pytest_forked.serialize_report):
            fields = original(report)
            fields.pop("_id", None)
            return fields | {"nodeid": report.nodeid}
        pytest_forked.serialize_report = serialize
        """,
    )
    command = ["-m", "pytest", "-p", "pytest_forked", "--forked"]
    start = ["-m", "bulldogger", "run", "--", sys.executable] if how == "run" else []
    finished = project.python(*start, *command)
    found = by_name(documents(project))
    assert found.keys() == {"test_crash", "test_red"}
    assert found["test_crash"]["exception"]["backtrace"][-1] == "test_it.py:2 in test_crash"
    assert finished.err.count("Fatal Python error: Segmentation fault") == 1


@pytest.mark.parametrize("where", ["command", "configuration"])
def test_a_rerun_keeps_the_seeds_and_the_settings_and_drops_the_split(project, where):
    project.write(
        "test_it.py",
        """
        import os, random
        SETTINGS = os.environ["DJANGO_SETTINGS_MODULE"]
        def test_green(): pass
        def test_other(): raise ValueError(random.random(), hash("a"), SETTINGS)
        def test_red(): test_other()
        def test_last(): test_other()
        """,
    )
    plugins, split = "-p pytest_randomly -p pytest_split.plugin", "--splits 2 --group 2"
    options = f"{plugins} {split if where == 'configuration' else ''}"
    project.write("pytest.ini", f"[pytest]\naddopts = {options}")
    variables = {"PYTHONHASHSEED": "7", "DJANGO_SETTINGS_MODULE": "shop.settings"}
    project.pytest(*split.split() * (where == "command"), env=variables)
    document = documents(project)[0]
    (again,) = rerun(project, document)
    assert again["exception"]["message"] == document["exception"]["message"]
    assert document["rerun_env"] == variables


def test_an_unsupported_pluggy_gets_one_line(project):
    project.write("test_it.py", "def test_it(): assert False")
    run = "import pluggy, pytest; pluggy.__version__ = '1.0.0'; raise SystemExit(pytest.main())"
    finished = project.python("-c", run)
    assert finished.code == 1 and finished.err.count("\n") == 1
    assert "pluggy 1.0.0 is not supported" in finished.err
    project.write("old/pluggy-1.0.0.dist-info/METADATA", "Name: pluggy\nVersion: 1.0.0")
    doctor = project.cli("doctor", env={"PYTHONPATH": str(project.root / "old")})
    assert doctor.code != 0 and "pluggy 1.0.0 is not supported" in doctor.out
