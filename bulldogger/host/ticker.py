"""A watchdog's thread: raw, so `threading.enumerate()` omits it and gevent leaves it be."""

import _signal  # type: ignore[import-not-found]
import contextlib
import sys
from _thread import get_native_id
from collections.abc import Callable, Iterator

from bulldogger.host.builtin import Enclosed
from bulldogger.host.unpatched import exists, real

_PATIENCE = 1.0  # Seconds to wait for the thread to end.
_SET_MASK = getattr(_signal, "pthread_sigmask", None)  # Not on Windows.
_ALL_SIGNALS = _signal.valid_signals()


class Ticker:
    """Does the job at once, and again after the pause that it returns, until it is dismissed."""

    def __init__(self, job: Callable[[], float]) -> None:
        self.is_dismissed = False
        self._has_ended = False
        self._native_id = 0
        self._stop = real.allocate_lock()
        self._stop.acquire()
        with _signals_blocked():
            self._ident = real.start_new_thread(self._run, (job,))

    def dismiss(self) -> None:
        if not self.is_dismissed:
            self.is_dismissed = True
            self._stop.release()

    def join(self) -> None:
        deadline = real.monotonic() + _PATIENCE
        while self._ident != real.get_ident() and real.monotonic() < deadline:
            # The system's thread outlives its Python code by a moment, and Linux tells.
            if self._has_ended and not exists(f"/proc/self/task/{self._native_id}"):
                return
            real.sleep(0.0002)

    def _run(self, job: Callable[[], float]) -> None:
        self._native_id = get_native_id()
        try:
            while not self.is_dismissed:
                self._stop.acquire(timeout=job())
        finally:
            self._has_ended = True


def pause_for_forks(pause: Callable[[], None], resume: Callable[[], None]) -> None:
    """Python warns of a fork while another thread is alive. Neither function may raise.

    `os.register_at_fork` will not do: 3.13 counts the threads after it has run the parent's hooks.
    """
    hosts_os = sys.modules["os"]
    for name in ("fork", "forkpty"):
        if hasattr(hosts_os, name):
            setattr(hosts_os, name, Enclosed(hosts_os, name, pause, resume))


@contextlib.contextmanager
def _signals_blocked() -> Iterator[None]:
    """A new thread inherits this. Else it would get, and die of, a signal that the host blocks."""
    if _SET_MASK is None:
        yield
        return
    before = _SET_MASK(_signal.SIG_BLOCK, ())
    try:
        _SET_MASK(_signal.SIG_BLOCK, _ALL_SIGNALS)
        yield
    finally:
        _SET_MASK(_signal.SIG_SETMASK, before)
