"""Keep the values as they were at the raise, before a `finally` or `with` block changes them.

Python 3.12 tells us whenever an exception reaches a frame. Nearly always its handler is harmless,
and that costs one look-up. Otherwise we render the stack at once, and the text waits in a ring.

EXCEPTION_HANDLED would be the obvious event. But at the recursion limit no callback can be called,
and when that one fails the interpreter skips the handler, which changes what the program does.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CodeType, TracebackType
from typing import NamedTuple

from bulldogger.evidence.budget import Budget, Site
from bulldogger.evidence.comparison import Comparison
from bulldogger.evidence.frames import ShownFrame
from bulldogger.evidence.stack import Sieve
from bulldogger.host import notices
from bulldogger.host.unpatched import real
from bulldogger.monitor import shared
from bulldogger.monitor.handlers import Handler, classify, handlers_on_way_out
from bulldogger.source.text import line_at
from bulldogger.values.exceptions import arguments_of, traceback_of

_MOST_CODE_OBJECTS = 20_000
_MOST_EVICTED = 1024

Key = tuple[int, int, int]
Trail = tuple[Key, ...]  # The traceback, innermost first.


class Hearer(NamedTuple):
    """Another who is told of raises. A second subscriber would undo the gate in C."""

    wants: Mapping[str, bool]  # By file.
    hear: Callable[[BaseException, CodeType, int], None]


@dataclass(frozen=True, slots=True)
class Values:
    frames: dict[Key, ShownFrame]  # Innermost first.
    comparison: Comparison | None
    generation: int  # The redactor's, when they were rendered.


@dataclass(frozen=True, slots=True)
class Snapshot:
    """We may not hold the exception, and another can get its `id`, so we note how to know it."""

    trail: Trail
    offset: int | None
    signature: int
    values: Values | None  # None once evicted.


class Snapshots:
    def __init__(
        self, sieve: Sieve, size: int, read: Callable[[BaseException, int | None], Values | None]
    ) -> None:
        self._sieve = sieve
        self._size = size
        self._read = read
        self._ring: dict[int, Snapshot] = {}  # By the exception's id, oldest first.
        self._evicted: dict[int, Snapshot] = {}
        self._passed: dict[int, Key] = {}  # The last frame in which each of those was seen.
        self._idle: dict[int, set[int]] = {}  # Offsets with a harmless handler, by code id.
        self._passing: dict[tuple[int, int], int] = {}  # The handler, by code id and offset.
        self._codes: dict[int, CodeType] = {}  # Held, so that their ids stay theirs.
        # Assertion errors nearly always end as failures, so the others may not use up their time.
        self._budgets = (Budget(eager=4), Budget(eager=100))
        self._charges: dict[int, tuple[Site, float]] = {}
        self._callbacks: dict[str, Callable[..., None]] = {}

    def watch(self, hearer: Hearer | None = None) -> None:
        self.unwatch()
        for event, other in (("RAISE", hearer), ("RERAISE", None)):
            self._callbacks[event] = shared.unless_out_of_stack(self._callback(other))
            shared.subscribe(event, self._callbacks[event])

    def unwatch(self) -> None:
        while self._callbacks:
            shared.unsubscribe(*self._callbacks.popitem())

    def new_test(self) -> None:
        self._charges.clear()
        for budget in self._budgets:
            budget.new_test()

    def take(self, error: BaseException, offset: int | None = None) -> None:
        if self._continues(error, offset):
            return
        values = self._read(error, offset)
        if values is None:
            return
        self._ring[id(error)] = Snapshot(_trail(error), offset, _signature(error), values)
        self._passed[id(error)] = self._ring[id(error)].trail[-1]
        while len(self._ring) > self._size:
            oldest = next(iter(self._ring))
            gone = self._ring.pop(oldest)
            self._evicted[oldest] = Snapshot(gone.trail, gone.offset, gone.signature, None)
        while len(self._evicted) > _MOST_EVICTED:
            self._drop(next(iter(self._evicted)))

    def claim(self, error: BaseException) -> Snapshot | None:
        """The snapshot of an exception that has failed a test."""
        found = self._ring.get(id(error)) or self._evicted.get(id(error))
        if found is None:
            return None
        trail = _trail(error)
        is_same = trail[: len(found.trail)] == found.trail
        if not (is_same if trail else found.signature == _signature(error)):
            return None
        if charge := self._charges.pop(id(error), None):
            self._budget_for(error).refund(*charge)
        return found

    def _budget_for(self, error: BaseException) -> Budget:
        return self._budgets[issubclass(type(error), AssertionError)]

    def _callback(self, hearer: Hearer | None) -> Callable[[CodeType, int, BaseException], None]:
        idle_in = self._idle.get
        consider = self._consider
        wants, hear = hearer or ({}, None)
        last_idle: dict[int, CodeType] = {}  # By offset. Spares a hot loop the call of `id`.

        def on_raise(code: CodeType, offset: int, error: BaseException) -> None:
            try:
                if hear is not None and wants[code.co_filename]:
                    hear(error, code, offset)
            except RecursionError:
                return
            if not code.co_exceptiontable or (offset in last_idle and last_idle[offset] is code):
                return
            if offset in idle_in(id(code), ()):
                last_idle[offset] = code
                return
            try:
                consider(code, offset, error)
            except RecursionError:  # No room on the stack; the frame will be marked `unwind`.
                return
            except Exception as fault:
                notices.report_fault("keep the values at a raise", fault)

        return on_raise

    def _consider(self, code: CodeType, offset: int, error: BaseException) -> None:
        handler = self._passing.get((id(code), offset)) or self._study(code, offset)
        cls = type(error)
        if handler is None or cls is GeneratorExit or cls is StopIteration:
            return
        site = (id(code), handler)
        budget = self._budget_for(error)
        if budget.allows(site):
            started = real.monotonic()
            if not self._continues(error, handler):
                self.take(error, handler)
                self._charges[id(error)] = (site, seconds := real.monotonic() - started)
                budget.charge(site, seconds)
        elif id(error) in self._ring or id(error) in self._evicted:
            self._continues(error, handler)

    def _study(self, code: CodeType, offset: int) -> int | None:
        """For a place that has not raised before: its handler's offset, if that needs snapshots."""
        file = code.co_filename
        if file[:1] == "<" and not file.startswith("<frozen"):
            return None  # Generated code, which we would keep alive.
        if len(self._codes) > _MOST_CODE_OBJECTS:
            for cache in (self._idle, self._passing, self._codes):
                cache.clear()
        self._codes[id(code)] = code
        frame = shared.frame_running(code)
        handlers = () if self._sieve.is_machinery(frame) else handlers_on_way_out(code, offset)
        handler = next(iter(handlers), None)
        if handler is None or classify(code, handler, line_at) is not Handler.PASSES_ON:
            self._idle.setdefault(id(code), set()).add(offset)
            return None
        self._passing[id(code), offset] = handler
        return handler

    def _continues(self, error: BaseException, offset: int | None) -> bool:
        """Whether the exception has a snapshot from an inner handler. A stale one is dropped."""
        earlier = self._ring.get(id(error)) or self._evicted.get(id(error))
        if earlier is None:
            return False
        trace = traceback_of(error)
        # A new exception at the same address, raised the same way, meets the same handler first.
        if trace is not None and (_key(trace), offset) != (earlier.trail[-1], earlier.offset):
            head, passed = _key(trace), self._passed.get(id(error))
            # Only the frames since the last look are read, or deep unwinding would take ages.
            while trace is not None and _key(trace) != passed:
                trace = trace.tb_next
            if trace is not None:
                self._passed[id(error)] = head
                return True
        self._drop(id(error))
        return False

    def _drop(self, identity: int) -> None:
        for table in (self._ring, self._evicted, self._passed):
            table.pop(identity, None)


def _key(trace: TracebackType) -> Key:
    return id(trace.tb_frame), id(trace.tb_frame.f_code), trace.tb_lasti


def _trail(error: BaseException) -> Trail:
    trail = []
    trace = traceback_of(error)
    while trace is not None:
        trail.append(_key(trace))
        trace = trace.tb_next
    return tuple(reversed(trail))


def _signature(error: BaseException) -> int:
    """Tells exceptions apart when the traceback is gone."""
    return hash((id(type(error)), *(hash(a) for a in arguments_of(error) if type(a) is str)))
