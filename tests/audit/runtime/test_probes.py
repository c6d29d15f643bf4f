import json

from audit_sessions import by_mark, events, marks, sessions

from bulldogger.audit.operations import OperationTable
from bulldogger.audit.runtime.probe_table import PROBES

SERVER = """
import http.server, threading

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass

server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
serving = threading.Thread(target=server.serve_forever, daemon=True)
serving.start()
URL = f"http://127.0.0.1:{server.server_port}/hunter2"
"""
CALLS = """
from time import sleep
import asyncio, concurrent.futures, contextlib, os, pathlib, queue, select, selectors, shutil
import socket, sqlite3, ssl, subprocess, sys, threading, urllib.request
from server import URL, server, serving

state = threading.local()

def everything():
    import httpx, requests

    subprocess.check_output(["echo", "hunter2"])  # at: BD1001 subprocess.check_output
    os.system("true hunter2")  # at: BD1001 os.system
    with contextlib.suppress(TimeoutError):
        concurrent.futures.Future().result(0.001)  # at: BD1002 concurrent.futures.Future.result
    serving.join(0.001)  # at: BD1002 threading.Thread.join
    threading.Event().wait(0.001)  # at: BD1003 threading.Event.wait
    threading.Semaphore(0).acquire(timeout=0.001)  # at: BD1003 threading.Semaphore.acquire
    with contextlib.suppress(queue.Empty):
        queue.Queue().get(timeout=0.001)  # at: BD1003 queue.Queue.get
    state.user = "hunter2"  # at: BD1004 threading.local.__setattr__
    assert state.user  # at: BD1004 threading.local.__getattribute__
    select.select([], [], [], 0.001)  # at: BD1005 select.select
    selectors.DefaultSelector().select(0.001)  # at: BD1005 selectors.BaseSelector.select
    socket.getaddrinfo("127.0.0.1", 4321)  # at: BD1006 socket.getaddrinfo
    left, right = socket.socketpair()
    left.sendall(b"hunter2")  # at: BD1006 socket.socket.sendall
    right.recv(9)  # at: BD1006 socket.socket.recv
    urllib.request.urlopen(URL)  # at: BD1007 urllib.request.urlopen
    requests.get(URL)  # at: BD1007 requests.get
    CLIENT.get(URL)  # at: BD1007 httpx.Client.get
    sleep(0.0001)  # at: BD1008 time.sleep
    with contextlib.suppress(EOFError):
        input("hunter2")  # at: BD1008 input
    with contextlib.suppress(OSError):
        open("hunter2.txt")  # at: BD1009 open
    pathlib.Path("pyproject.toml").read_text()  # at: BD1009 pathlib.Path.read_text
    shutil.copy("pyproject.toml", "hunter2")  # at: BD1009 shutil.copy
    ssl.create_default_context()  # at: BD1009 ssl.create_default_context
    sqlite3.connect(":memory:")  # at: BD1010 sqlite3.connect
    second = asyncio.sleep(0)
    with contextlib.suppress(RuntimeError):
        asyncio.run(second)  # at: BD1011 asyncio.run
    second.close()

async def harmless():
    sleep(0)
    select.select([], [], [], 0)
    items = queue.Queue()
    items.put(1)
    items.put(2)
    items.get_nowait()
    if not items.empty():
        items.get()
    child = await asyncio.create_subprocess_exec("true")
    await child.wait()
    reader, writer = await asyncio.open_connection(*server.server_address)
    writer.write(b"GET / HTTP/1.0\\r\\n\\r\\n")
    await reader.read()
    writer.close()
    await asyncio.to_thread(everything)

async def main():
    await harmless()
    globals()["every" + "thing"]()  # Out of sight of the static audit.

import httpx
CLIENT = httpx.Client(trust_env=False)
everything()
asyncio.run(main(), debug=True)
"""


def test_every_probe_is_an_operation_of_the_table():
    table = OperationTable({})
    assert [probe.name for probe in PROBES if table.operations.get(probe.name) is None] == []


def test_each_call_on_the_loop_is_found_and_no_other(project):
    project.write("server.py", SERVER)
    project.write("main.py", CALLS)
    done = project.python("main.py", AUDIT=1, AUDIT_STALL_MS=60_000, env={"no_proxy": "*"})
    assert done.code == 0, done.text

    found = by_mark(project, project.cli("audit", "report").data["findings"])
    assert found.keys() == set(marks(project).values())
    for name, [finding] in found.items():
        assert f"{finding['rule_id']} {finding['operation']}" == name
        assert (finding["correlation"], finding["observed"]["count"]) == ("runtime_only", 1)
    assert by_mark(project, events(project, "operation_aborted")).keys() == {
        "BD1002 concurrent.futures.Future.result",
        "BD1003 queue.Queue.get",
        "BD1008 input",
        "BD1009 open",
        "BD1011 asyncio.run",
    }
    written = json.dumps(sessions(project))
    assert [text for text in ("hunter2", "127.0.0.1", "No such file") if text in written] == []


def test_what_gevent_has_made_cooperative_is_not_reported(project):
    project.write("server.py", SERVER)
    project.write(
        "main.py",
        """
        from time import sleep as too_early
        from gevent import monkey; monkey.patch_all()
        import gevent, queue, requests, select, subprocess, threading, time
        from server import URL

        state = threading.local()

        def work():
            time.sleep(0.2)  # at: cooperative
            requests.get(URL)
            subprocess.run(["sleep", "0.2"])
            select.select([], [], [], 0.01)
            threading.Event().wait(0.2)  # at: cooperative
            thread = threading.Thread(target=time.sleep, args=[0.01])
            thread.start()
            thread.join()
            state.user = 1
            too_early(0.001)  # at: unpatched

        gevent.joinall([gevent.spawn(work), gevent.spawn(work)], raise_error=True)
        """,
    )
    done = project.python("main.py", AUDIT=1, env={"no_proxy": "*"})

    assert done.code == 0, done.text
    assert by_mark(project, events(project, "operation_started")).keys() == {"unpatched"}
    # On a busy machine the work between the waits can be a stall, and rightly so.
    assert "cooperative" not in by_mark(project, events(project, "stall_started"))


def test_a_name_imported_before_the_audit_began_is_seen(project):
    project.write(
        "main.py",
        """
        from time import sleep
        import asyncio, os, bulldogger

        os.environ["BULLDOGGER_AUDIT"] = "1"
        bulldogger.boot()

        async def main():
            sleep(0.001)  # at: early

        asyncio.run(main())
        """,
    )
    project.python("main.py", ENABLE=0)
    assert by_mark(project, events(project, "operation_completed")).keys() == {"early"}


def test_a_thread_local_of_a_subclass_is_probed(project):
    project.write(
        "main.py",
        """
        import asyncio, threading

        class State(threading.local):
            def __init__(self):
                self.user = None

        async def main():
            State().user = "ann"  # at: write

        asyncio.run(main())
        """,
    )
    project.python("main.py", AUDIT=1)
    assert by_mark(project, events(project, "operation_completed")).keys() == {"write"}
