"""Where a call stands: in which thread, task and test, and beneath which other call.

Python's own stack does not say that. Two tasks of one event loop are both beneath `main()`, which
called `asyncio.run`, and a generator is beneath whoever resumes it. So each thread and each task
has a stack of its own here, and a generator's calls go on the stack that is running it.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from inspect import CO_COROUTINE
from types import CodeType, FrameType
from weakref import WeakSet

import orjson

from bulldogger.host.unpatched import real
from bulldogger.trace.code import GENERATOR_FLAGS
from bulldogger.trace.secrets import CallSecrets, Learner


class TestCalls:
    """One test, or the time outside all tests."""

    __slots__ = ("calls", "json")

    def __init__(self, test_id: str | None) -> None:
        self.json = orjson.dumps(test_id)
        self.calls: defaultdict[str, int] = defaultdict(int)  # By `path:function`.


class _Thread:
    __slots__ = ("__weakref__", "ident", "number", "test")

    def __init__(self, number: int, test: TestCalls) -> None:
        self.ident = real.get_ident()
        self.number = number
        self.test = test


class CallStack:
    """A thread's own stack of calls, or that of one of its tasks."""

    __slots__ = ("json", "thread")

    def __init__(self, thread: _Thread, task: int | None) -> None:
        self.thread = thread
        self.json = b'"thread":%d' % thread.number + (b',"task":%d' % task if task else b"")


@dataclass(slots=True, eq=False)
class RunningCall:
    """A running call. One that is not in the trace has the `seq` and `depth` of its parent."""

    code: CodeType | None
    stack: CallStack
    depth: int
    seq: int | None
    learn: Learner | None
    is_generator: bool = False  # Any thread or task may resume it.
    omitted: int = 0  # Its own calls past the depth limit.


class CallStacks:
    """The running calls of all threads and tasks."""

    def __init__(self, secrets: CallSecrets) -> None:
        # By the frame's id. Not every Python reports the end of a dropped generator, and another
        # frame may get its address, so an entry counts only if its code is the frame's.
        self.running: dict[int, RunningCall] = {}
        self._secrets = secrets
        self._no_test = TestCalls(None)
        self._tests: dict[int, TestCalls] = {}  # By thread.
        self._main = real.get_ident()
        self._threads: WeakSet[_Thread] = WeakSet()
        self._local = real.local()
        self._tasks: dict[int, CallStack] = {}  # By the id of the outermost coroutine's frame.
        self._thread_numbers = itertools.count(1)
        self._task_numbers = itertools.count(1)
        self._thread_stack()

    def set_test(self, test_id: str | None) -> None:
        """This thread has begun or ended a test. Threads without one work for the main thread's."""
        if test_id is None:
            self._tests.pop(real.get_ident(), None)
        else:
            self._tests[real.get_ident()] = TestCalls(test_id)
        for thread in list(self._threads):
            thread.test = self._test_of(thread.ident)

    def running_tests(self) -> list[TestCalls]:
        return list(self._tests.values())

    def parent_of(self, start: FrameType) -> RunningCall:
        """The nearest call above the frame in its stack, or else a stand-in at depth 0."""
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
                if not call.is_generator:
                    return _on_stack(parent or call, call.stack)
                parent = parent or call
            elif frame is not start:
                self._secrets.learn_frame(frame)
            frame = frame.f_back
        stack = self._thread_stack()
        if coroutine is not None:
            stack = self._task_stack(id(coroutine), stack.thread, is_new=coroutine is start)
        return _on_stack(parent, stack) if parent else RunningCall(None, stack, 0, None, None)

    def _thread_stack(self) -> CallStack:
        stack: CallStack | None = getattr(self._local, "stack", None)
        if stack is None:
            thread = _Thread(next(self._thread_numbers), self._test_of(real.get_ident()))
            self._threads.add(thread)
            stack = self._local.stack = CallStack(thread, None)
        return stack

    def _task_stack(self, key: int, thread: _Thread, *, is_new: bool) -> CallStack:
        stack = self._tasks.get(key)
        if is_new or stack is None or stack.thread is not thread:
            stack = self._tasks[key] = CallStack(thread, next(self._task_numbers))
        return stack

    def _test_of(self, ident: int) -> TestCalls:
        return self._tests.get(ident) or self._tests.get(self._main) or self._no_test


def _on_stack(call: RunningCall, stack: CallStack) -> RunningCall:
    return call if call.stack is stack else RunningCall(None, stack, call.depth, call.seq, None)
