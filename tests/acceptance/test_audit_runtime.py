"""The runtime audit, where it leans on the interpreter: frames, bytecode, forks and hooks."""

import sys

import pytest
from audit_sessions import PLANTS, by_mark, events, sessions, true_durations

from evidence_files import validator

PROGRAM = """
from time import sleep
import asyncio, sqlite3, threading
from plants import burn, timed

class Store:
    __slots__ = ("db", "lock")

store = Store()
store.db, store.lock = sqlite3.connect(":memory:"), threading.Lock()
COUNT = "with recursive c(x) as (select 1 union all select x + 1 from c where x < ?) "

def wait_for_lock():
    store.lock.acquire()
    threading.Timer(0.4, store.lock.release).start()
    with timed("lock"):
        with store.lock:  # at: lock
            pass

def query():
    with timed("sqlite"):
        store.db.execute(COUNT + "select max(x) from c", [4_000_000]).fetchall()  # at: sqlite

async def faults():
    with timed("sleep"):
        sleep(0.4)  # at: sleep
    await asyncio.sleep(0)
    with timed("burn"):
        burn(0.4)
    for name in "wait_for_lock query".split():  # Out of sight of the static audit.
        await asyncio.sleep(0)
        globals()[name]()

async def never_run():
    sleep(1)  # at: cold

asyncio.run(faults())
"""


def test_stalls_meet_the_static_findings(project):
    project.write("plants.py", PLANTS)
    project.write("main.py", PROGRAM)
    done = project.cli("audit", "runtime", "--", sys.executable, "main.py")

    assert (done.code, done.data["status"]) == (1, "FAIL")
    validator("audit").validate(done.data)
    found = {name: each for name, [each] in by_mark(project, done.data["findings"]).items()}
    assert {name: (x["rule_id"], x["correlation"]) for name, x in found.items()} == {
        "sleep": ("BD1008", "confirmed"),
        "cold": ("BD1008", "static_only"),
        "burn": ("BD1012", "runtime_only"),
        "lock": ("BD1003", "runtime_only"),
        "sqlite": ("BD1010", "runtime_only"),
    }
    for name, [took] in true_durations(done.err).items():
        observed = found[name]["observed"]
        assert (observed["count"], observed["stalls"]) == (1, 1)
        assert observed["worst_ms"] == pytest.approx(took, rel=0.2)
    assert [link["symbol"] for link in found["burn"]["evidence"]] == ["faults", "burn"]
    runtime = done.data["runtime"]
    assert (runtime["watchdog"], runtime["stalls"], runtime["gaps"]) == ("active", 4, [])
    assert (runtime["coroutines_ran"], runtime["coroutine_share"]) == (1, 0.5)


def test_each_process_has_its_own_session(project):
    project.write(
        "main.py",
        """
        import asyncio, multiprocessing, os, time, warnings

        async def block():
            time.sleep(0.3)  # at: child

        def child():
            time.sleep(0.001)  # The parent's loop is not running here.
            asyncio.run(block())

        async def main():
            await asyncio.sleep(0.05)
            for method in ("fork", "spawn"):
                process = multiprocessing.get_context(method).Process(target=child)
                process.start()
                while process.is_alive():
                    await asyncio.sleep(0.02)
            time.sleep(0.3)  # at: parent

        if __name__ == "__main__":
            warnings.simplefilter("always")  # Of a fork in a process with threads.
            asyncio.run(main())
        """,
    )
    done = project.python("main.py", AUDIT=1)

    assert done.err == "bulldogger: the event loop was blocked; see `bulldogger audit report`\n"
    stalls = by_mark(project, events(project, "stall_completed"))
    assert (len(stalls["child"]), len(stalls["parent"])) == (2, 1)
    sleeps = [x for x in events(project, "operation_started") if x["operation"] == "time.sleep"]
    assert len(sleeps) == 3
    watched = [each for each in sessions(project) if each[-1].get("watchdog") == "active"]
    assert len({each[0]["pid"] for each in watched}) == 3
    assert {(each[0]["event"], each[-1]["event"]) for each in watched} == {
        ("session_start", "session_end")
    }
    assert {path.stat().st_mode & 0o777 for path in project.output.rglob("audit-*")} == {0o600}
