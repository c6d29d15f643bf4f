"""Notice a test that runs too long, and find the threads and tasks that it is stuck in."""

import gc
import sys
from collections.abc import Callable, Iterator
from typing import Any

from bulldogger.evidence.stack import Place, places_from
from bulldogger.host import notices
from bulldogger.host.ticker import Ticker, pause_for_forks
from bulldogger.host.unpatched import real
from bulldogger.runners.events import Test
from bulldogger.values.classes import base_of, field, layout_of

_FRAME_AND_AWAITED = {
    "builtins.coroutine": ("cr_frame", "cr_await"),
    "builtins.generator": ("gi_frame", "gi_yieldfrom"),
    "builtins.async_generator": ("ag_frame", "ag_await"),
}


class HangTimer:
    def __init__(self, seconds: float, on_hang: Callable[[Test, int], None]) -> None:
        self._seconds = seconds
        self._on_hang = on_hang
        self._running: dict[int, tuple[Test, float]] = {}  # By thread, with the deadline.
        self._ticker: Ticker | None = None
        self._pid = real.getpid()
        pause_for_forks(self.close, self._after_fork)

    def watch(self, test: Test) -> None:
        self._running[real.get_ident()] = (test, real.monotonic() + self._seconds)
        self._start()

    def release(self) -> None:
        self._running.pop(real.get_ident(), None)

    def close(self) -> None:
        ticker, self._ticker = self._ticker, None
        if ticker is not None and self._pid == real.getpid():
            ticker.dismiss()
            ticker.join()

    def _start(self) -> None:
        if self._ticker is None or self._pid != real.getpid():  # No thread survives a fork.
            self._pid = real.getpid()
            self._ticker = Ticker(self._report_overdue)

    def _after_fork(self) -> None:
        if self._pid != real.getpid():  # The running test is the parent's.
            self._running.clear()
        elif self._running:
            with notices.guard("watch for hangs"):
                self._start()

    def _report_overdue(self) -> float:
        """Returns how long to sleep. A test that starts meanwhile is due later than that."""
        wait = self._seconds
        for thread, watched in list(self._running.items()):
            test, deadline = watched
            if (left := deadline - real.monotonic()) > 0:
                wait = min(wait, left)
            elif self._running.get(thread) is watched:
                self._running.pop(thread, None)
                with notices.guard("write evidence of a hang"):
                    self._on_hang(test, thread)
        return wait


def running_threads(first: int) -> list[tuple[str, list[Place]]]:
    """The name and stack of each thread but this one, starting with `first`."""
    known = getattr(sys.modules.get("threading"), "_active", {})
    frames = sys._current_frames()
    del frames[real.get_ident()]
    return [
        (str(field(known.get(ident), "_name") or ident), places_from(frames[ident]))
        for ident in sorted(frames, key=lambda ident: ident != first)
    ]


def pending_tasks() -> Iterator[tuple[str, list[Place]]]:
    """Found through the collector, which sees the tasks of every loop in every thread."""
    asyncio = sys.modules.get("asyncio")
    for each in gc.get_objects() if asyncio else ():
        if issubclass(type(each), asyncio.Task):  # type: ignore[union-attr]
            task = base_of(each, layout_of(type(each)), "asyncio.Task")
            if not task.done(each):
                yield task.get_name(each), _awaiting(task.get_coro(each))


def _awaiting(awaitable: Any) -> list[Place]:
    places = []
    while names := _FRAME_AND_AWAITED.get(layout_of(type(awaitable)).lineage[0]):
        frame, awaitable = (getattr(awaitable, name) for name in names)
        if frame is not None:
            places.append(Place(frame, frame.f_lineno or 0, frame.f_lasti))
    return places[::-1]
