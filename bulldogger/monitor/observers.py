"""Who observes which code. Each watcher is asked once for each code object, when it first runs.

A probe of `shop:total` is a `Watcher`. Asked about `total`, it gives an `Observer`, which then
hears of each call; asked about any other code, it gives None, and that code runs at full speed.
"""

import functools
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType, FrameType, TracebackType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.paths import is_our_file


class Observer:
    """Hears of the calls of one code object. A generator starts once, however often it resumes."""

    wants_lines = False

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        """`variables` holds the arguments, and is only valid during this call."""

    def reached(self, frame: FrameType) -> None:
        """A line is about to run. Unless `wants_lines` is set, this may or may not be called."""

    def returned(self, frame: FrameType, value: Any) -> None:
        pass

    def raised(self, frame: FrameType, error: BaseException, trace: TracebackType | None) -> None:
        """An exception was raised in the frame, or has come up to it."""

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        """The frame was left by an exception."""


class AtStart(Observer):
    def __init__(self, act: Callable[[], None]) -> None:
        self._act = act

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        self._act()


class AtReturn(Observer):
    def __init__(self, act: Callable[[FrameType, Any], None]) -> None:
        self._act = act

    def returned(self, frame: FrameType, value: Any) -> None:
        self._act(frame, value)


@dataclass(frozen=True, eq=False)
class Watcher:
    """One feature's interest in calls. It chooses an observer, or none, for each code object."""

    choose: Callable[[FrameType], Observer | None]  # For the code that the frame runs.
    wants_raises: bool = False  # Otherwise `raised` may or may not be called.
    chosen: dict[int, Observer | None] = field(default_factory=dict)


class _Several(Observer):
    def __init__(self, observers: Sequence[Observer]) -> None:
        self._observers = observers
        self.wants_lines = any(observer.wants_lines for observer in observers)

    def reached(self, frame: FrameType) -> None:
        for observer in self._observers:
            observer.reached(frame)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        for observer in self._observers:
            observer.started(frame, variables)

    def returned(self, frame: FrameType, value: Any) -> None:
        for observer in self._observers:
            observer.returned(frame, value)

    def raised(self, frame: FrameType, error: BaseException, trace: TracebackType | None) -> None:
        for observer in self._observers:
            observer.raised(frame, error, trace)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        for observer in self._observers:
            observer.unwound(frame, error)


watchers: list[Watcher] = []
# By the code's id: hashing a code object reads all of it, and equal ones may be in different files.
by_code: dict[int, Observer | None] = {}
_codes: dict[int, weakref.ref[CodeType]] = {}


def together(observers: Sequence[Observer]) -> Observer | None:
    return _Several(observers) if len(observers) > 1 else next(iter(observers), None)


def decide(frame: FrameType) -> Observer | None:
    """The observer for code that is not in `by_code`."""
    code = frame.f_code
    key = id(code)
    if key not in _codes:
        _codes[key] = weakref.ref(code, functools.partial(_forget, key))
    observers = []
    for watcher in () if is_our_file(code.co_filename) else tuple(watchers):
        if key not in watcher.chosen:
            watcher.chosen.setdefault(key, watcher.choose(frame))  # Another thread may be first.
        if (observer := watcher.chosen.get(key)) is not None:
            observers.append(observer)
    observer = by_code[key] = together(observers)
    return observer


def observed_codes() -> Iterator[CodeType]:
    for key, reference in list(_codes.items()):
        if any(each.chosen.get(key) for each in watchers) and (code := reference()) is not None:
            yield code


def report(fault: Exception) -> None:
    """For the back ends' guards. At the recursion limit there is no room even to report."""
    if not isinstance(fault, RecursionError):
        notices.report_fault("observe a call", fault)


def _forget(key: int, reference: object) -> None:
    _codes.pop(key, None)
    for table in (by_code, *(watcher.chosen for watcher in watchers)):
        table.pop(key, None)
