import signal
import subprocess
import sys

import pytest
from audit_sessions import by_mark, events, sessions

FLOOD = """
import asyncio, os, time

async def main():
    for number in range(3000):
        os.stat(".")  # at: flood
        if number % 20 == 0:
            await asyncio.sleep(0)
    time.sleep(0.4)  # at: stall

asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("settings", "reason", "most_events"),
    [
        ({"AUDIT_EVENTS_PER_SECOND": 10}, "rate", 200),
        ({"AUDIT_SAMPLE_RATE": 0.01}, "sampling", 64),
        ({"AUDIT_MAX_EVENTS": 20}, "session_events", 20),
        ({"AUDIT_MAX_SESSION_KB": 16}, "session_size", 100),
    ],
)
def test_a_limit_drops_events_but_no_count_and_no_stall(project, settings, reason, most_events):
    project.write("main.py", FLOOD)
    done = project.cli("audit", "runtime", "--", sys.executable, "main.py", **settings)

    [session] = sessions(project)
    listed = [each for each in session if each["event"].startswith("operation_")]
    assert len(listed) <= most_events
    assert session[-1]["dropped"] == done.data["runtime"]["dropped"] == {reason: 6002 - len(listed)}
    found = by_mark(project, done.data["findings"])
    assert found["flood"][0]["observed"]["count"] == 3000
    assert (found["stall"][0]["observed"]["count"], found["stall"][0]["observed"]["stalls"]) == (
        1,
        1,
    )
    [path] = project.output.glob("run-*/audit-*")
    assert path.stat().st_size <= session[0]["limits"]["max_session_kb"] * 1024


def test_a_long_record_loses_its_stack_and_keeps_its_site(project):
    project.write("main.py", FLOOD.replace("3000", "1").replace("main", "long_name" * 5))
    project.python("main.py", AUDIT=1, AUDIT_MAX_RECORD_BYTES=512)

    [path] = project.output.glob("run-*/audit-*")
    assert max(map(len, path.read_bytes().splitlines())) <= 512
    [stall] = by_mark(project, events(project, "stall_completed"))["stall"]
    assert stall["stack_omitted"] > 0


def test_a_process_killed_in_a_stall_leaves_a_report(project):
    project.write(
        "main.py",
        """
        import asyncio, os, pathlib, re, signal, threading, time

        def kill_in_the_stall():
            [session] = pathlib.Path("tmp/bulldogger").glob("run-*/audit-*")
            while not re.search(r'"stall_started".*\\n', session.read_text()):
                time.sleep(0.02)
            os.kill(os.getpid(), signal.SIGKILL)

        async def main():
            threading.Event().wait(60)  # at: stuck

        threading.Thread(target=kill_in_the_stall, daemon=True).start()
        asyncio.run(main())
        """,
    )
    done = project.cli("audit", "runtime", "--", sys.executable, "main.py")

    assert done.code == 128 + signal.SIGKILL
    [finding] = by_mark(project, done.data["findings"])["stuck"]
    assert (finding["observed"]["stalls"], finding["observed"]["worst_ms"] > 50) == (1, True)
    assert "did not end their session" in done.envelope["warnings"][0]

    [path] = project.output.glob("run-*/audit-*")
    path.write_bytes(path.read_bytes() + b'[]\n{"event":"stall_comp')
    again = project.cli("audit", "report", path.parent)
    assert again.data["findings"] == done.data["findings"]
    assert again.data["runtime"]["dropped"] == {"unreadable": 2}


def test_a_signal_reaches_the_child_whose_status_is_kept(project):
    project.write(
        "main.py",
        """
        import signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        print("ready", flush=True)
        time.sleep(30)
        """,
    )
    command = [
        "bulldogger",
        "audit",
        "runtime",
        "--format",
        "text",
        "--",
        sys.executable,
        "main.py",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", *command],
        cwd=project.root,
        env=project.environ(AUDIT=1),
        stdout=subprocess.PIPE,
        text=True,
    ) as supervisor:
        assert supervisor.stdout.readline() == "ready\n"
        supervisor.terminate()
        report = supervisor.stdout.read()

    assert supervisor.returncode == 7
    assert "watchdog absent" in report
    assert len(project.runs()) == len(sessions(project)) == 1  # The command left itself out.


LEFT_BEHIND = """
import asyncio, os, shutil, signal, socket, sys, threading, time, types
import bulldogger

async def main():
    await asyncio.sleep(0.05)
    {}
    time.sleep(0.15)
    assert len(sys._current_frames()) == 1
    assert type(time.sleep) is type(open) is type(os.stat) is types.BuiltinFunctionType
    assert "recv" not in vars(socket.socket) and threading.local.__module__ == "_thread"
    assert "select" not in vars(asyncio.get_running_loop()._selector)
    assert signal.getsignal(signal.SIGURG) == signal.SIG_DFL
    print("went on")

asyncio.run(main())
"""


def test_stopping_leaves_no_thread_or_wrapper(project):
    project.write("main.py", LEFT_BEHIND.format("bulldogger.stop()"))
    done = project.python("main.py", AUDIT=1)
    assert (done.out, done.err) == ("went on\n", "")
    assert sessions(project)[0][-1]["event"] == "session_end"


def test_a_fault_of_ours_switches_the_audit_off_in_one_line(project):
    project.write("main.py", LEFT_BEHIND.format("shutil.rmtree('tmp')"))
    done = project.python("main.py", AUDIT=1)

    assert (done.code, done.out) == (0, "went on\n")
    [line] = done.err.splitlines()
    assert "its audit is off" in line


def test_bad_input_is_refused_before_the_command_runs(project):
    command = ("audit", "runtime", "--", sys.executable, "-c", "open('ran', 'w')")
    for settings in (
        {"AUDIT_SAMPLE_RATE": 2},
        {"AUDIT_MAX_RECORD_BYTES": 9},
        {"AUDIT_STALL_MS": "1s"},
    ):
        done = project.cli(*command, **settings)
        assert (done.code, done.data["code"]) == (2, "bad_setting")
    assert project.cli("audit", "runtime").data["code"] == "usage"
    assert project.cli("audit", "report").data["code"] == "no_sessions"
    assert not (project.root / "ran").exists()

    done = project.cli(*command)  # A project without a Python file is no error.
    assert (done.code, done.data["status"]) == (0, "NO_FINDINGS")
