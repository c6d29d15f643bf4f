"""The functions that get a probe. Their rules are in the table of operations, under these names.

Higher functions need none of their own: `Path.read_text` ends in `open`, a semaphore in
`Condition.wait`, and an event also names the library function that the project called.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from bulldogger.host.patching import Args, Kwargs, argument

_CallTest = Callable[[Args, Kwargs], bool]


@dataclass(frozen=True, slots=True)
class OperationProbe:
    module: str
    attribute: str  # A function, or `Class.method`.
    name: str
    nonblocking: _CallTest | None = None  # Whether the call asks not to wait.
    ready: _CallTest | None = None  # Whether what it would wait for has happened.
    gevent: str | None = None  # The module whose monkey-patching makes it cooperative.
    on_socket: bool = False  # The loops call it too, on their non-blocking sockets.


def _probes(
    module: str, attributes: str, *, name: str = "", **traits: Any
) -> Iterator[OperationProbe]:
    """`Class.a b` stands for `Class.a` and `Class.b`. In `name`, a star stands for each."""
    owner, dot, functions = attributes.rpartition(".")
    for function in functions.split():
        attribute = owner + dot + function
        spelled = name.replace("*", function) or f"{module}.{attribute}"
        yield OperationProbe(module, attribute, spelled, **traits)


def _zero(**positions: int) -> _CallTest:
    """Any of these arguments is zero or False. A method's `self` is at position 0."""

    def test(args: Args, kwargs: Kwargs) -> bool:
        given = (argument(args, kwargs, position, name) for name, position in positions.items())
        return any(type(each) in (bool, int, float) and each <= 0 for each in given)

    return test


def _flag(position: int, name: str, bits: int) -> _CallTest:
    def test(args: Args, kwargs: Kwargs) -> bool:
        flags = argument(args, kwargs, position, name)
        return issubclass(type(flags), int) and bool(int(flags) & bits)

    return test


def _state(read: Callable[[dict[str, Any]], object]) -> _CallTest:
    """Reads the receiver's fields, since a subclass may override its methods."""
    return lambda args, kwargs: bool(args and read(getattr(args[0], "__dict__", {})))


def _has_ended(args: Args, kwargs: Kwargs) -> bool:
    fields = getattr(args[0], "__dict__", {}) if args else {}
    handle: Any = fields.get("_os_thread_handle") or fields.get("_handle")  # From Python 3.13.
    return bool(handle.is_done() if hasattr(handle, "is_done") else fields.get("_is_stopped"))


def _psycopg2_yields(args: Args, kwargs: Kwargs) -> bool:
    """psycogreen makes it cooperative through a callback."""
    callback = getattr(sys.modules.get("psycopg2.extensions"), "get_wait_callback", lambda: None)()
    return bool(kwargs.get("async_") or "gevent" in getattr(callback, "__name__", ""))


_TIMEOUT = _zero(timeout=1)
_NO_HANG = _flag(1, "options", getattr(os, "WNOHANG", 0))
_AI_NUMERICHOST = 4
_LOCK_NB_OR_UN = 4 | 8
_SELECTORS = ("Select", "Poll", "Epoll", "Kqueue")
_FILES = "stat listdir scandir mkdir makedirs remove unlink rmdir rename replace chmod fsync"
_TRANSFERS = "connect connect_ex accept recv recv_into recvfrom recvfrom_into send sendall sendfile"

PROBES = (
    # BD1001
    *_probes("subprocess", "run call", gevent="subprocess"),
    *_probes("subprocess", "Popen.communicate", gevent="subprocess"),
    *_probes(
        "subprocess",
        "Popen.wait",
        nonblocking=_TIMEOUT,
        ready=_state(lambda child: child.get("returncode") is not None),
        gevent="subprocess",
    ),
    *_probes("os", "system wait"),
    *_probes("os", "waitpid", nonblocking=_NO_HANG),
    # BD1002
    *_probes(
        "threading", "Thread.join", nonblocking=_TIMEOUT, ready=_has_ended, gevent="threading"
    ),
    *_probes(
        "multiprocessing.process",
        "BaseProcess.join",
        name="multiprocessing.Process.join",
        nonblocking=_TIMEOUT,
        gevent="os",
    ),
    *_probes(
        "concurrent.futures._base",
        "Future.result exception",
        name="concurrent.futures.Future.*",
        nonblocking=_TIMEOUT,
        ready=_state(lambda future: future.get("_state") not in ("PENDING", "RUNNING")),
        gevent="threading",
    ),
    # BD1003
    *_probes("threading", "Condition.wait", nonblocking=_TIMEOUT, gevent="threading"),
    *_probes(
        "threading",
        "Event.wait",
        nonblocking=_TIMEOUT,
        ready=_state(lambda event: event.get("_flag")),
        gevent="threading",
    ),
    *_probes(
        "queue",
        "Queue.get",
        nonblocking=_zero(block=1, timeout=2),
        ready=_state(lambda queue: queue.get("queue")),
        gevent="threading",
    ),
    *_probes(
        "multiprocessing.queues",
        "Queue.get",
        name="multiprocessing.Queue.get",
        nonblocking=_zero(block=1, timeout=2),
    ),
    *_probes("fcntl", "flock lockf", nonblocking=_flag(1, "operation", _LOCK_NB_OR_UN)),
    # BD1005
    *_probes("select", "select", nonblocking=_zero(timeout=3)),
    *(
        probe
        for kind in _SELECTORS
        for probe in _probes(
            "selectors",
            f"{kind}Selector.select",
            name="selectors.BaseSelector.select",
            nonblocking=_TIMEOUT,
            gevent="select",
        )
    ),
    # BD1006
    *_probes("socket", "getaddrinfo", nonblocking=_flag(5, "flags", _AI_NUMERICHOST)),
    *_probes("socket", "gethostbyname gethostbyname_ex gethostbyaddr getnameinfo"),
    *_probes("socket", "create_connection", gevent="socket"),
    *_probes("socket", f"socket.{_TRANSFERS}", on_socket=True),
    *_probes("ssl", "SSLSocket.do_handshake send sendall", name="socket.socket.*", on_socket=True),
    *_probes("ssl", "SSLSocket.read", name="socket.socket.recv", on_socket=True),
    # BD1007
    *_probes("http.client", "HTTPConnection.connect request getresponse", gevent="socket"),
    *_probes("urllib.request", "OpenerDirector.open", gevent="socket"),
    *_probes(
        "requests.sessions", "Session.request send", name="requests.Session.*", gevent="socket"
    ),
    *_probes("httpx._client", "Client.send", name="httpx.Client.send", gevent="socket"),
    *_probes(
        "urllib3.connectionpool",
        "HTTPConnectionPool.urlopen",
        name="urllib3.PoolManager.urlopen",
        gevent="socket",
    ),
    # BD1008
    *_probes("time", "sleep", nonblocking=_zero(seconds=0)),
    *_probes("builtins", "input", name="input"),
    *_probes("getpass", "getpass"),
    # BD1009
    *_probes("builtins", "open", name="open"),
    *_probes("io", "open", name="open"),
    *_probes("os", _FILES),
    *_probes("shutil", "copy copy2 copyfile copytree move rmtree make_archive unpack_archive"),
    *_probes("glob", "glob"),
    *_probes("tempfile", "mkstemp mkdtemp"),
    *_probes("ssl", "SSLContext.load_verify_locations load_cert_chain set_default_verify_paths"),
    # BD1010
    *_probes("sqlite3", "connect"),
    *_probes("sqlite3.dbapi2", "connect", name="sqlite3.connect"),
    *_probes("psycopg2", "connect", nonblocking=_psycopg2_yields),
    *_probes("psycopg", "connect", gevent="select"),
    *_probes("psycopg", "Connection.commit rollback", gevent="select"),
    *_probes("psycopg", "Cursor.execute executemany", gevent="select"),
    *_probes("pymysql.connections", "Connection.connect", name="pymysql.connect", gevent="socket"),
    *_probes(
        "pymysql.connections",
        "Connection.commit rollback",
        name="pymysql.Connection.*",
        gevent="socket",
    ),
    *_probes("pymysql.cursors", "Cursor.execute", name="pymysql.Cursor.execute", gevent="socket"),
    *_probes("redis.client", "Redis.execute_command", name="redis.Redis.*", gevent="socket"),
    *_probes("redis.client", "Pipeline.execute", gevent="socket"),
    # BD1011. gevent has no quarrel with a second loop that polls through it.
    *_probes("asyncio", "run", gevent="select"),
    *_probes(
        "asyncio.base_events",
        "BaseEventLoop.run_until_complete run_forever",
        name="asyncio.AbstractEventLoop.*",
        gevent="select",
    ),
    *_probes("trio", "run", gevent="select"),
    *_probes("anyio._core._eventloop", "run", name="anyio.run", gevent="select"),
    *_probes("uvloop", "run"),
    *_probes("asgiref.sync", "AsyncToSync.__call__", gevent="threading"),
)
