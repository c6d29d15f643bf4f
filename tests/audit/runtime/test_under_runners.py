import json
import sys

from audit_sessions import by_mark, events, sessions

from evidence_files import by_name, documents

SUITE = """
import asyncio, threading, time, unittest, weakref
import freezegun, pytest, trio, trio.testing

@pytest.mark.asyncio
@pytest.mark.parametrize("password", ["correct-horse-battery"])
async def test_fails_right_after_a_stall(password):
    time.sleep(0.3)  # at: first
    await asyncio.sleep(0)
    end = time.monotonic() + 0.3
    while time.monotonic() < end: pass  # at: last
    assert False

@pytest.mark.asyncio
async def test_fails_without_one():
    assert False

class TestCase(unittest.IsolatedAsyncioTestCase):
    async def test_fails_while_the_loop_runs(self):
        with self.subTest():
            time.sleep(0.3)  # at: subtest
            self.fail()

@pytest.mark.asyncio
async def test_sees_no_task_thread_or_timer():
    await asyncio.sleep(0.05)
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert [thread.name for thread in threading.enumerate()] == ["MainThread"]
    loop = asyncio.get_running_loop()
    assert not loop._ready and not loop._scheduled

@pytest.mark.asyncio
async def test_a_sampled_step_lets_its_variables_go():
    class Big: pass

    async def hold():
        big = Big()
        sum(range(1_000_000))
        return weakref.ref(big)

    assert (await asyncio.create_task(hold()))() is None

def test_virtual_clocks():
    async def wait_a_year():
        await trio.sleep(365 * 86400)
        return trio.current_time()

    clock = trio.testing.MockClock(autojump_threshold=0.05)
    assert trio.run(wait_a_year, clock=clock) == 365 * 86400
    with freezegun.freeze_time("2001-01-01") as frozen:
        async def jump():
            frozen.tick(3600)
            await asyncio.sleep(0)
        asyncio.run(jump())
"""


def test_outcomes_are_unchanged_and_evidence_lists_the_stalls(project):
    project.write("test_it.py", SUITE)
    pytest = (sys.executable, "-m", "pytest", "-p", "pytest_asyncio.plugin", "-q")
    done = project.cli("run", "--audit", "--", *pytest, AUDIT_STALL_MS=200)

    assert (done.code, "3 failed, 4 passed" in done.out) == (1, True), done.text
    assert "bulldogger audit report" in done.err
    evidence = by_name(documents(project))
    listed = {
        name.partition("[")[0]: list(by_mark(project, x["stalls"])) for name, x in evidence.items()
    }
    assert listed == {
        "test_fails_right_after_a_stall": ["first", "last"],
        "test_fails_without_one": [],
        "test_fails_while_the_loop_runs": ["subtest"],
    }
    operations = by_mark(project, events(project, "operation_completed"))
    assert operations.keys() == {"first", "subtest"}  # And none of our own writes.
    assert (operations["first"][0]["context"], operations["first"][0]["test"]) == (
        "test",
        "test_it.py::test_fails_right_after_a_stall[[REDACTED]]",
    )
    assert "correct-horse" not in json.dumps(sessions(project))


def test_a_secret_in_a_generated_name_reaches_no_session(project):
    project.write(
        "test_it.py",
        """
        import os, time, unittest

        class Case(unittest.IsolatedAsyncioTestCase):
            pass

        async def test_login(self):
            time.sleep(0.001)

        setattr(Case, "test_login_0_" + os.environ["DB_PASSWORD"], test_login)
        """,
    )
    project.unittest(AUDIT=1, env={"DB_PASSWORD": "correcthorsebattery"})

    [sleep] = events(project, "operation_started")
    assert "[REDACTED]" in sleep["test"]
    assert "correcthorse" not in json.dumps(sessions(project))


def test_our_own_files_are_never_findings(project):
    project.write(
        "main.py",
        """
        import asyncio, bulldogger

        def double(number):
            return number * 2

        async def main():
            with bulldogger.record(), bulldogger.probe("__main__:double"):
                double(1)
            try:
                1 / 0
            except ZeroDivisionError as error:
                bulldogger.record_failure(error, id="t")

        asyncio.run(main())
        """,
    )
    done = project.cli("audit", "runtime", "--", sys.executable, "main.py")
    assert (done.code, done.data["findings"], len(documents(project))) == (0, [], 1), done.text


def test_reports_honour_suppressions_rules_and_baselines(project):
    project.write("pyproject.toml", '[tool.bulldogger.audit.rules]\nBD1009 = "off"')
    project.write(
        "main.py",
        """
        import asyncio, time

        async def main():
            getattr(time, "sle" + "ep")(0.001)  # bulldogger: disable BD1008 -- a short pause
            __builtins__.__dict__["op" + "en"](__file__).close()
            time.sleep(0.002)

        asyncio.run(main())
        """,
    )
    command = ("audit", "runtime", "--out", "first.json", "--", sys.executable, "main.py")
    done = project.cli(*command, AUDIT_STALL_MS=60_000)
    [finding], [suppressed] = done.data["findings"], done.data["suppressed"]
    assert (done.code, suppressed["correlation"]) == (1, "runtime_only")
    [static] = project.cli("audit", "static").data["findings"]
    assert (finding["fingerprint"], finding["confidence"]) == (static["fingerprint"], "confirmed")

    assert project.cli("audit", "report", "--baseline", "first.json").code == 0
    text = project.cli("audit", "report", "--format", "text").out
    assert "confirmed: 1 time, " in text
    assert "1 of 1 coroutine ran (100%)" in text
    [run] = json.loads(project.cli("audit", "report", "--format", "sarif").out)["runs"]
    assert run["results"][0]["properties"]["correlation"] == "confirmed"
    assert run["properties"]["runtime"]["watchdog"] == "active"
