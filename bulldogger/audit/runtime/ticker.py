"""The watchdog's thread: raw, so `threading.enumerate()` omits it and gevent leaves it be."""

from collections.abc import Callable

from bulldogger.unpatched import real

_PATIENCE = 1.0  # Seconds to wait for the thread to end.


class Ticker:
    """Does the job at once, and again after the pause that it returns, until it is dismissed."""

    def __init__(self, job: Callable[[], float]) -> None:
        self.is_dismissed = False
        self._stop, self._done = real.allocate_lock(), real.allocate_lock()
        self._stop.acquire()
        self._done.acquire()
        self._ident = real.start_new_thread(self._run, (job,))

    def dismiss(self) -> None:
        if not self.is_dismissed:
            self.is_dismissed = True
            self._stop.release()

    def join(self) -> None:
        is_alive = self._done.locked() and self._ident != real.get_ident()
        if is_alive and self._done.acquire(timeout=_PATIENCE):
            self._done.release()
            real.sleep(0.001)  # The system's thread outlives its Python code by a moment.

    def _run(self, job: Callable[[], float]) -> None:
        try:
            while not self.is_dismissed:
                self._stop.acquire(timeout=job())
        finally:
            self._done.release()
