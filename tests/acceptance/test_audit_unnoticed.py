"""Programs that must run under the runtime audit as they do without it."""

import sys

import pytest
from audit_sessions import events

WRAPPERS = """
import _thread, abc, asyncio, copy, dataclasses, functools, getpass, inspect, io, os, pickle
import selectors, shutil, signal, subprocess, threading, time
from unittest import mock

class Holder:
    sleep, opener = time.sleep, open

Holder().sleep(0)
Holder().opener(__file__).close()
for function in (
    time.sleep, os.stat, open, subprocess.run, shutil.copy, asyncio.run, getpass.getpass,
    os._exit, os.fork, signal.raise_signal,
):
    assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
assert io.open is open and os.stat in os.supports_fd and inspect.isbuiltin(os.stat)
assert "check" in inspect.signature(subprocess.run).parameters
with mock.patch("subprocess.run", autospec=True), mock.patch("time.sleep", autospec=True):
    time.sleep(100)

class State(threading.local, abc.ABC):
    def __init__(self, user):
        self.user = user

class Plain(threading.local):
    pass

class Doubling(threading.local):
    def __setattr__(self, name, value):
        super().__setattr__(name, value * 2)

class Both(Plain, Doubling):
    pass

@dataclasses.dataclass(frozen=True)
class Frozen(threading.local):
    size: int = 0

both, local = Both(), threading.local()
both.size = 1
assert (both.size, State("ann").user, vars(local)) == (2, "ann", {})
assert isinstance(local, threading.local)
_thread.start_new_thread(setattr, (local, "size", 1))  # From no Python frame.

class Counting(selectors.DefaultSelector):
    polls = 0

    @functools.wraps(selectors.DefaultSelector.select)
    def select(self, timeout=None):
        self.polls += 1
        return super().select(timeout)

selector = Counting()
asyncio.SelectorEventLoop(selector).run_until_complete(asyncio.sleep(0.01))
assert selector.polls
"""
SIGNALS = """
import asyncio, os, signal

async def main():
    await asyncio.sleep(0.05)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    os.kill(os.getpid(), signal.SIGUSR1)
    await asyncio.sleep(0.05)
    assert signal.sigwait([signal.SIGUSR1]) == signal.SIGUSR1

    urgent = []
    asyncio.get_running_loop().add_signal_handler(signal.SIGURG, urgent.append, 1)
    sum(range(10_000_000))
    await asyncio.sleep(0.01)
    assert not urgent

asyncio.run(main())
"""
MOCKS = """
import asyncio, resource, sys
from unittest import mock

async def main():
    platform.stop()
    with mock.patch("sys._current_frames", return_value={}) as frames:
        with mock.patch("resource.getrusage") as usage:
            await asyncio.sleep(0.1)
    assert not frames.called and not usage.called

loop = asyncio.new_event_loop()
platform = mock.patch("sys.platform", "win32")
platform.start()
loop.run_until_complete(main())
"""
TRACER = """
import asyncio, faulthandler, sys, time

def slow_tracer(frame, event, argument):
    if frame.f_code.co_qualname == "Handle._run":
        time.sleep(0.03)
    return slow_tracer

faulthandler.dump_traceback_later(30, exit=True)
sys.settrace(slow_tracer)
asyncio.run(asyncio.sleep(0))
"""
PROGRAMS = {"wrappers": WRAPPERS, "signals": SIGNALS, "mocks": MOCKS, "tracer": TRACER}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_program_does_not_notice(project, name):
    project.write("main.py", PROGRAMS[name])
    done = project.python("main.py", AUDIT=1, AUDIT_STALL_MS=30)

    said = [line for line in done.text.splitlines() if "the event loop was blocked" not in line]
    assert (done.code, said) == (0, [])
    assert [each["watchdog"] for each in events(project, "session_end")] == ["active"]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs sys.monitoring")
def test_a_program_may_take_our_monitoring_tool(project):
    project.write(
        "main.py",
        """
        import asyncio, sys

        async def main():
            for tool in range(6):
                sys.monitoring.use_tool_id(tool, "mine")
                assert sys.monitoring.get_events(tool) == 0

        asyncio.run(main())
        """,
    )
    done = project.cli("audit", "runtime", "--", sys.executable, "main.py", AUDIT_STALL_MS=60_000)

    assert done.code == 0, done.text
    assert (done.data["runtime"]["coroutine_share"], done.data["runtime"]["gaps"]) == (None, [])
