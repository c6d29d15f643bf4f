import os
import signal
import subprocess
import sys
import time

import pytest
from audit_sessions import PLANTS, by_mark, events, sessions, true_durations

WORK = """
import time
from plants import burn, timed

def compute():
    with timed("burn"):
        burn(0.3)

def sleep():
    with timed("sleep"):
        time.sleep(0.3)  # at: sleep

def hold_the_gil():
    with timed("c_call"):
        sum(range(30_000_000))  # at: c_call

FAULTS = [compute, compute, sleep, hold_the_gil]
"""
WITH_ANYIO = """
import anyio
from work import FAULTS, burn

async def run(fault):
    fault()

async def main():
    async with anyio.create_task_group() as group:  # All in one turn of the loop.
        for fault in FAULTS:
            group.start_soon(run, fault)
    await anyio.sleep(0.3)
    for _ in range(150):  # Busy, but never for long.
        burn(0.002)
        await anyio.sleep(0)

anyio.run(main, {})
burn(0.3)
"""
PROGRAMS = {
    "asyncio": WITH_ANYIO.format(""),
    "uvloop": WITH_ANYIO.format("backend_options={'use_uvloop': True}"),
    "trio": WITH_ANYIO.format("backend='trio'"),
    "gevent": """
        import gevent
        from work import FAULTS, burn

        def busy():
            gevent.sleep(0.3)
            for _ in range(150):
                burn(0.002)
                gevent.sleep(0)

        gevent.joinall([gevent.spawn(fault) for fault in FAULTS])
        gevent.spawn(busy).join()
        burn(0.3)
    """,
}


@pytest.fixture
def planted(project):
    project.write("plants.py", PLANTS)
    project.write("work.py", WORK)
    return project


@pytest.mark.parametrize("loop", PROGRAMS)
def test_each_long_step_is_one_stall_and_nothing_else_is(planted, loop):
    planted.write("main.py", PROGRAMS[loop])
    done = planted.python("main.py", AUDIT=1)

    assert done.code == 0, done.text
    [state] = events(planted, "watchdog")
    assert (state["state"], state["loop"]) == ("active", loop)
    completed = events(planted, "stall_completed")
    assert [x["id"] for x in events(planted, "stall_started")] == [x["id"] for x in completed]
    measured = {
        name: [stall["duration_ms"] for stall in stalls]
        for name, stalls in by_mark(planted, completed).items()
    }
    took = true_durations(done.out)
    assert measured == {name: pytest.approx(each, rel=0.2) for name, each in took.items()}


def test_a_c_call_is_caught_though_other_threads_want_the_gil(planted):
    planted.write(
        "main.py",
        """
        import asyncio, threading, time
        from plants import timed

        def poll():
            while True:
                time.sleep(0.005)

        async def add_up():
            with timed("sum"):
                sum(range(25_000_000))  # at: sum

        async def main():
            await asyncio.gather(add_up(), add_up(), add_up())

        threading.Thread(target=poll, daemon=True).start()
        asyncio.run(main())
        """,
    )
    took = true_durations(planted.python("main.py", AUDIT=1, AUDIT_STALL_MS=50).out)

    stalls = by_mark(planted, events(planted, "stall_completed"))
    assert [x["duration_ms"] for x in stalls["sum"]] == pytest.approx(took["sum"], rel=0.2)


def test_a_c_call_that_waits_with_the_gil_held_is_a_stall(planted):
    planted.write(
        "main.py",
        """
        import asyncio, ctypes

        async def main(library):
            await asyncio.sleep(0.1)
            library.usleep(600_000)  # at: usleep

        asyncio.run(main(ctypes.PyDLL(None)))
        """,
    )
    planted.python("main.py", AUDIT=1)

    [stall] = by_mark(planted, events(planted, "stall_completed"))["usleep"]
    assert stall["duration_ms"] > 480


def test_steps_inside_a_greenlet_as_sqlalchemy_makes_them(planted):
    planted.write(
        "main.py",
        """
        import asyncio, greenlet, work

        def query():
            for _ in range(100):
                work.burn(0.004)
                greenlet.getcurrent().parent.switch()
            work.sleep()

        async def main():
            inner = greenlet.greenlet(query)
            while not inner.dead:
                inner.switch()
                await asyncio.sleep(0)

        asyncio.run(main())
        """,
    )
    planted.python("main.py", AUDIT=1)
    assert by_mark(planted, events(planted, "stall_completed")).keys() == {"sleep"}


def test_one_step_with_two_causes_gives_each_its_share(planted):
    planted.write(
        "main.py",
        """
        import asyncio, work

        def recurse(depth):
            return recurse(depth - 1) if depth else work.compute()

        async def main():
            work.sleep()
            recurse(100)

        asyncio.run(main())
        """,
    )
    took = true_durations(planted.python("main.py", AUDIT=1, MAX_FRAMES=6).out)

    [stall] = events(planted, "stall_completed")
    causes = by_mark(planted, [stall, *stall["other_causes"]])
    assert {name: [x["share_ms"]] for name, [x] in causes.items()} == {
        name: pytest.approx(each, rel=0.2) for name, each in took.items()
    }
    assert (len(causes["burn"][0]["stack"]), causes["burn"][0]["stack_omitted"] > 90) == (6, True)


def test_each_cause_is_named_by_the_very_call_that_took_the_time(planted):
    planted.write(
        "main.py",
        """
        import asyncio, io, threading

        async def main(file, lock):
            file.write(str(sum(range(20_000_000))))  # at: sum
            lock.acquire(timeout=0.12)
            lock.acquire(timeout=0.12)
            lock.acquire(timeout=0.12)
            lock.acquire(timeout=0.12)
            lock.acquire(timeout=0.12)
            lock.acquire(timeout=0.12)

        lock = threading.Lock()
        lock.acquire()
        asyncio.run(main(io.StringIO(), lock))
        """,
    )
    planted.python("main.py", AUDIT=1, AUDIT_STALL_MS=50)

    [stall] = events(planted, "stall_completed")
    causes = by_mark(planted, [stall, *stall["other_causes"]])
    assert causes.pop("sum")[0]["operation"] is None
    assert [x["operation"] for [x] in causes.values()] == ["threading.Lock.acquire"] * 6


def test_threads_that_hog_the_gil_and_a_debugger_are_no_stall(planted):
    planted.write(
        "main.py",
        """
        import asyncio, io, pdb, time, work

        class SlowTypist(io.StringIO):
            readline = staticmethod(eval("lambda: sleep(0.4) or 'continue'", {"sleep": time.sleep}))

        async def main():
            pdb.Pdb(stdin=SlowTypist(), stdout=io.StringIO(), nosigint=True).set_trace()
            threads = asyncio.gather(*map(asyncio.to_thread, work.FAULTS))
            while not threads.done():
                await asyncio.sleep(0.001)

        asyncio.run(main())
        """,
    )
    done = planted.python("main.py", AUDIT=1)

    assert (done.code, done.err) == (0, "")
    assert events(planted, "stall_started") == events(planted, "operation_started") == []


def test_a_stopped_process_is_no_stall(planted):
    planted.write(
        "main.py",
        """
        import asyncio, os, signal

        async def main():
            await asyncio.sleep(0.05)
            os.kill(os.getpid(), signal.SIGSTOP)
            sum(range(100_000))

        asyncio.run(main())
        """,
    )
    environ = planted.environ(AUDIT=1)
    with subprocess.Popen([sys.executable, "main.py"], cwd=planted.root, env=environ) as child:
        os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        time.sleep(0.5)
        child.send_signal(signal.SIGCONT)

    assert child.returncode == 0
    assert events(planted, "stall_started") == []


OTHER_LOOP = """
import asyncio, time
asyncio._set_running_loop(asyncio.AbstractEventLoop())
(lambda: time.sleep(0.001))()
asyncio._set_running_loop(None)
"""
BLOCKS = "import asyncio, time\nasync def main(): time.sleep(0.2)\nasyncio.run(main())"


@pytest.mark.parametrize(
    ("program", "settings", "state", "operations"),
    [
        ("import time; time.sleep(0.2)", {}, "absent", 0),
        (OTHER_LOOP, {}, "unsupported", 1),
        (BLOCKS, {"AUDIT_STALL_MS": "off"}, "disabled", 1),
    ],
)
def test_without_a_watchdog_the_report_says_so(project, program, settings, state, operations):
    project.write("main.py", program)
    done = project.cli("audit", "runtime", "--", sys.executable, "main.py", **settings)

    [session] = sessions(project)
    assert session[-1]["watchdog"] == done.data["runtime"]["watchdog"] == state
    assert len(events(project, "operation_completed")) == operations
    assert done.envelope["warnings"] == done.data["runtime"]["gaps"] != []
    assert "Only the code that ran was observed" in done.data["disclaimer"]
