"""Exceptions that passed through the project, or that a framework or a logger was given.

Every exception counts as swallowed until it fails the test. Most get a line. Frames with their
locals cost a thousand times more, and must be read at once, since we keep no traceback.
"""

from collections.abc import Callable
from itertools import islice
from types import CodeType, TracebackType

from bulldogger.evidence.budget import Budget, Site
from bulldogger.evidence.timeline.events import Error, Place, Raised, error_of, kind_of
from bulldogger.evidence.timeline.ring import Timeline, put
from bulldogger.host.unpatched import real
from bulldogger.model.documents import Json
from bulldogger.monitor import shared
from bulldogger.values.classes import class_name
from bulldogger.values.copies import copy_of
from bulldogger.values.exceptions import linked_to, traceback_of

_MOST_WITH_FRAMES = 10  # In one test.
_MOST_LINKED = 5
_MOST_WITHDRAWN = 1000
_REPEATS_OF_ROUTINE = 1000
_HEARD_IF_ROUTINE = 3  # In each test. The others are only counted.
_CONTROL_FLOW = (StopIteration, StopAsyncIteration)

# Gives an exception's frames, and whether the search for their secrets came to its end.
ReadFrames = Callable[[BaseException], tuple[list[Json], bool]]


# Another exception can get the same id, so we note its class's, and where this one had come to.
_Sighting = tuple[Raised, int, tuple[int, int, int] | None]
_Site = tuple[str, int, int]
_UNSEEN = (None, 0, None)


def _key(trace: TracebackType) -> tuple[int, int, int]:
    return id(trace), id(trace.tb_frame.f_code), trace.tb_lasti


class Raises:
    def __init__(self, timeline: Timeline, read_frames: ReadFrames) -> None:
        self._timeline = timeline
        self._read_frames = read_frames
        self._seen: dict[int, _Sighting] = {}
        self._in_test: dict[_Site, int] = {}
        self._repeats: dict[_Site, int] = {}  # In all tests.
        self._marks: dict[int, int] = {}
        self._budget = Budget(eager=_MOST_WITH_FRAMES)
        self._charges: list[tuple[Site, float]] = []  # In this test.
        self._with_frames = 0

    def clear(self) -> None:
        self._seen.clear()
        self._marks.clear()
        self._in_test.clear()
        self._budget.new_test()
        self._charges.clear()
        self._with_frames = 0

    def raised(self, error: BaseException, code: CodeType, offset: int) -> None:
        """It has reached a frame of the project. While serving a request, it may become a 500."""
        cls = type(error)
        if issubclass(cls, Exception) and not issubclass(cls, _CONTROL_FLOW):
            site = (code.co_name, code.co_firstlineno, offset)
            in_test = self._in_test[site] = self._in_test.get(site, 0) + 1
            if in_test > _HEARD_IF_ROUTINE and self._is_routine(site, error):
                self._timeline.total += 1
                return
            event = self._event(error, is_new_frame=True)
            trace = traceback_of(error)
            event.is_expected = bool(trace and trace.tb_frame.f_code.co_name.startswith("test"))
            if self._timeline.requests:
                self._read_if_time(event, error)

    def handled(self, error: BaseException) -> None:
        """A framework is about to make an answer of it, such as a 404."""
        if self._place(traceback_of(error)) is not None:
            self._read_if_time(self._event(error), error)

    def failed(self, error: BaseException) -> None:
        """It is being logged, or is becoming a 500."""
        errors = [error]
        for each in islice(errors, _MOST_LINKED):
            errors += [other for _, other in linked_to(each)[:_MOST_LINKED]]
        for each in reversed(errors[:_MOST_LINKED]):
            if not shared.AVAILABLE:
                self._forget_a_namesake(each)
            event = self._event(each)
            if each is error or event.place is not None:
                self._read(event, each)

    def withdraw(self, error: BaseException) -> None:
        """It was not swallowed after all, nor were its causes: the evidence has them in full."""
        errors = [error]
        for each in islice(errors, _MOST_WITHDRAWN):
            event, cls, _ = self._seen.pop(id(each), _UNSEEN)
            if event is not None and cls == id(type(each)):
                event.count -= 1
                self._timeline.withdrawn += 1
            errors += [other for _, other in linked_to(each)[:_MOST_WITHDRAWN]]

    def note_failure(self, error: BaseException) -> None:
        """The time spent on this test's frames was well spent, and a next subtest starts anew."""
        self.withdraw(error)
        while self._charges:
            self._budget.refund(*self._charges.pop())
        self._with_frames = 0

    def _is_routine(self, site: _Site, error: BaseException) -> bool:
        """Some code uses exceptions as it would an `if`, tens of thousands of times in a suite."""
        times = self._repeats[site] = self._repeats.get(site, 0) + 1
        trace = traceback_of(error)
        return times > _REPEATS_OF_ROUTINE and trace is not None and trace.tb_next is None

    def _forget_a_namesake(self, error: BaseException) -> None:
        """With no hook on raises, one that has an earlier one's address differs only in values."""
        trace = traceback_of(error)
        while trace is not None and trace.tb_next is not None:
            trace = trace.tb_next
        local = trace.tb_frame.f_locals if trace else None
        values = list(local.values()) if type(local) is dict else []
        mark = hash(tuple([each for each in values if type(each) is int or type(each) is str]))
        if self._marks.get(id(error), mark) != mark:
            self._seen.pop(id(error), None)
        put(self._marks, id(error), mark)

    def _event(self, error: BaseException, *, is_new_frame: bool = False) -> Raised:
        """The one that it already has, or a new one."""
        head = traceback_of(error)
        event, cls, passed = self._seen.get(id(error), _UNSEEN)
        trace = head.tb_next if head and is_new_frame else head
        while event is not None and trace is not None and _key(trace) != passed:
            trace = trace.tb_next
        if event is None or trace is None or cls != id(type(error)):
            timeline, place = self._timeline, self._place(head)
            key = (place, kind_of(error))
            event = timeline.repeated(key) or timeline.add(Raised(error_of(error)), place, key)
        put(self._seen, id(error), (event, id(type(error)), head and _key(head)))
        return event

    def _place(self, trace: TracebackType | None) -> Place | None:
        """The innermost in the project."""
        found = None
        while trace is not None:
            found = trace if self._timeline.owned[trace.tb_frame.f_code.co_filename] else found
            trace = trace.tb_next
        return found and self._timeline.place_of(found.tb_frame, found.tb_lineno)

    def _read_if_time(self, event: Raised, error: BaseException) -> None:
        site = (hash(event.place), 0)
        has_room = self._with_frames < _MOST_WITH_FRAMES // 2  # The rest is for those that fail.
        if event.frames is None and has_room and self._budget.allows(site):
            started = real.monotonic()
            self._read(event, error)
            self._charges.append((site, seconds := real.monotonic() - started))
            self._budget.charge(site, seconds)

    def _read(self, event: Raised, error: BaseException) -> None:
        if event.frames is None and self._with_frames < _MOST_WITH_FRAMES:
            self._with_frames += 1
            event.frames = []  # What we raise while reading must not be read in turn.
            event.frames, event.is_searched = self._read_frames(error)
            if type(event.error.detail) is not str:  # Its library may have more to tell.
                event.error = Error(class_name(type(error)), copy_of(error))
            self._timeline.keep(event, has_failed=True)
            self._timeline.close(event)  # The next one has other locals.
