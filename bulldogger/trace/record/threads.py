"""Where a call stands: in which thread, task and test, and beneath which other call."""

import itertools
from collections import defaultdict
from inspect import CO_COROUTINE
from types import CodeType, FrameType
from weakref import WeakSet

import orjson

from bulldogger.host.unpatched import real
from bulldogger.trace.code import GENERATOR_FLAGS
from bulldogger.trace.secrets import Learner, Secrets


class TestScope:
    """One test, or the time outside all tests."""

    __slots__ = ("calls", "json")

    def __init__(self, test_id: str | None) -> None:
        self.json = orjson.dumps(test_id)
        self.calls: defaultdict[str, int] = defaultdict(int)  # By `path:function`.


class Thread:
    __slots__ = ("__weakref__", "ident", "number", "test")

    def __init__(self, number: int, test: TestScope) -> None:
        self.ident = real.get_ident()
        self.number = number
        self.test = test


class Lane:
    """A thread's own stack of calls, or that of one of its tasks."""

    __slots__ = ("json", "thread")

    def __init__(self, thread: Thread, task: int | None) -> None:
        self.thread = thread
        self.json = b'"thread":%d' % thread.number + (b',"task":%d' % task if task else b"")


class Call:
    """A running call. One that is not in the trace has the `seq` and `depth` of its parent."""

    __slots__ = ("code", "depth", "lane", "learn", "omitted", "roams", "seq")

    def __init__(
        self,
        code: CodeType | None,
        lane: Lane,
        depth: int,
        seq: int | None,
        learn: Learner | None,
        roams: bool = False,
    ) -> None:
        self.code = code
        self.lane = lane
        self.depth = depth
        self.seq = seq
        self.learn = learn
        self.roams = roams  # A generator, which any thread or task may resume.
        self.omitted = 0


class Lanes:
    def __init__(self, secrets: Secrets) -> None:
        # By the frame's id. Not every Python reports the end of a dropped generator, and another
        # frame may get its address, so an entry counts only if its code is the frame's.
        self.running: dict[int, Call] = {}
        self._secrets = secrets
        self._no_test = TestScope(None)
        self._tests: dict[int, TestScope] = {}  # By thread.
        self._main = real.get_ident()
        self._threads: WeakSet[Thread] = WeakSet()
        self._local = real.local()
        self._tasks: dict[int, Lane] = {}  # By the id of the outermost coroutine's frame.
        self._thread_numbers = itertools.count(1)
        self._task_numbers = itertools.count(1)
        self._thread_lane()

    def set_test(self, test_id: str | None) -> None:
        """This thread has begun or ended a test. Threads without one work for the main thread's."""
        if test_id is None:
            self._tests.pop(real.get_ident(), None)
        else:
            self._tests[real.get_ident()] = TestScope(test_id)
        for thread in list(self._threads):
            thread.test = self._test_of(thread.ident)

    def running_tests(self) -> list[TestScope]:
        return list(self._tests.values())

    def parent_of(self, start: FrameType) -> Call:
        """The nearest call above the frame in its lane, or else a stand-in at depth 0."""
        parent = coroutine = None
        frame: FrameType | None = start
        while frame is not None:
            code = frame.f_code
            if code.co_flags & CO_COROUTINE:
                coroutine = frame
            elif coroutine is not None and not code.co_flags & GENERATOR_FLAGS:
                break  # A plain function that drives a coroutine is an event loop.
            call = None if frame is start else self.running.get(id(frame))
            if call is not None and call.code is code:
                if call.learn is not None:
                    call.learn(frame)
                if not call.roams:
                    return _in_lane(parent or call, call.lane)
                parent = parent or call
            elif frame is not start:
                self._secrets.learn_frame(frame)
            frame = frame.f_back
        lane = self._thread_lane()
        if coroutine is not None:
            lane = self._task_lane(id(coroutine), lane.thread, is_new=coroutine is start)
        return _in_lane(parent, lane) if parent else Call(None, lane, 0, None, None)

    def _thread_lane(self) -> Lane:
        lane: Lane | None = getattr(self._local, "lane", None)
        if lane is None:
            thread = Thread(next(self._thread_numbers), self._test_of(real.get_ident()))
            self._threads.add(thread)
            lane = self._local.lane = Lane(thread, None)
        return lane

    def _task_lane(self, key: int, thread: Thread, *, is_new: bool) -> Lane:
        lane = self._tasks.get(key)
        if is_new or lane is None or lane.thread is not thread:
            lane = self._tasks[key] = Lane(thread, next(self._task_numbers))
        return lane

    def _test_of(self, ident: int) -> TestScope:
        return self._tests.get(ident) or self._tests.get(self._main) or self._no_test


def _in_lane(call: Call, lane: Lane) -> Call:
    return call if call.lane is lane else Call(None, lane, call.depth, call.seq, None)
