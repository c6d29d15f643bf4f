"""Which event loop runs on each thread, and what it is doing, as seen from another thread.

A *turn* is one round of a loop: it polls, then runs what is ready. A *step* is one callback, or
one task up to its next suspension. Where we can, we schedule nothing on the loop: a heartbeat
would wake it, and advance a virtual clock.
"""

import contextvars
import functools
import sys
import time
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any

from bulldogger.audit.runtime.stacks import ASYNC_FLAGS, Frames, caller, is_audit, outermost_first
from bulldogger.host import notices
from bulldogger.host.frames import module_of
from bulldogger.host.patching import Patcher
from bulldogger.host.unpatched import real
from bulldogger.monitor.variables import variables_across_threads


class _Clock:
    calendar = time.time  # On a class, where freezegun does not look.


class RunningLoop:
    """A loop of a kind that we cannot watch. The probes still work on it.

    Make one on the loop's thread, as the loop starts.
    """

    kind = "other"

    def __init__(self, host: Any) -> None:
        self.host = host
        self.thread = real.get_ident()
        self.operation: Any = None  # What a probe is timing on this loop.
        self.suspended: RunningLoop | None = None  # What had the thread before.
        below = outermost_first(caller())
        self._depth = len(below)
        self._bottom = id(below[0]) if below else None
        self._turned_at = real.monotonic()

    def step(self, frames: Frames) -> Frames:
        """The part of the thread's stack that is the present step. Empty while the loop polls."""
        return frames[self._depth :] if self._is_own_stack(frames) else frames

    def count_turns(self, tick: float) -> None:
        """Make `turn` work, for a watchdog that looks once in each `tick`."""

    def turn(self) -> object:
        """Something that changes between any two steps of one task."""
        return self._turned_at

    def turn_began(self, step: Frames) -> float:
        """By the monotonic clock."""
        return self._turned_at

    def variables(self, step: Frames) -> contextvars.Context | None:
        """The step's context variables, where another thread can get at them."""
        return None

    def cooperates(self, module: str) -> bool:
        """Whether that module's waits let the loop go on."""
        return False

    def close(self) -> None:
        pass

    def _is_own_stack(self, frames: Frames) -> bool:
        """False inside a greenlet that a step has switched to, as SQLAlchemy's do."""
        return not frames or id(frames[0]) == self._bottom


class AsyncioLoop(RunningLoop):
    """Each step has a frame of its own, and each turn leaves its time in a variable."""

    kind = "asyncio"

    def __init__(self, host: Any) -> None:
        super().__init__(host)
        self._shadows: list[tuple[Any, str, Any]] = []
        self._counts_turns = False
        # The loop's own poll goes straight past the probe on its selector's class.
        selector = getattr(host, "_selector", None)
        poll = getattr(selector, "select", None)
        if type(poll) is MethodType and poll.__self__ is selector:
            unprobed = getattr(poll, "unprobed", None)
            # `functools.wraps` copies that attribute to the program's own wrappers.
            if unprobed is getattr(poll, "__wrapped__", None) and callable(unprobed):
                self._shadow(selector, "select", MethodType(unprobed, selector))

    def step(self, frames: Frames) -> Frames:
        if not self._is_own_stack(frames):
            self._hook_turns()
            return frames
        for at in range(max(self._depth - 2, 0), len(frames)):
            if frames[at].f_code.co_qualname == "Handle._run":
                return frames[at:]
        return []

    def turn_began(self, step: Frames) -> float:
        polled = _variable_below(step, "end_time")
        return self._turned_at if polled is None else _as_monotonic(polled)

    def variables(self, step: Frames) -> contextvars.Context | None:
        if step[0].f_code.co_qualname != "Handle._run":
            return None
        return getattr(variables_across_threads(step[0]).get("self"), "_context", None)

    def close(self) -> None:
        while self._shadows:
            owner, name, shadow = self._shadows.pop()
            if getattr(owner, name) is shadow:
                delattr(owner, name)

    def _hook_turns(self) -> None:
        """A greenlet's frames outlast a step, so only here do we pay for a call in each turn."""
        if self._counts_turns:
            return
        self._counts_turns = True
        process_events = self.host._process_events

        def after_poll(events: Any) -> None:
            self._turned_at = real.monotonic()
            process_events(events)

        self._shadow(self.host, "_process_events", after_poll)

    def _shadow(self, owner: Any, name: str, value: Any) -> None:
        """Not through `Patcher`: to ask for an object's `vars` slows all its attributes."""
        setattr(owner, name, value)
        self._shadows.append((owner, name, value))


class UvLoop(RunningLoop):
    """It runs in C, so any frame above the one that started it is a step."""

    kind = "uvloop"

    def __init__(self, host: Any, base: Any) -> None:
        super().__init__(host)
        self._call_later = functools.partial(base.call_later, host, context=contextvars.Context())
        self._timer: Any = None
        self._tick = 0.0

    def count_turns(self, tick: float) -> None:
        """It offers no hook, but it has no virtual clock either, so here a timer does no harm."""
        self._tick = tick
        self._beat()

    def turn_began(self, step: Frames) -> float:
        return self._turned_at + self._tick / 2

    def variables(self, step: Frames) -> contextvars.Context | None:
        task = sys.modules["asyncio"].current_task(self.host)
        return task.get_context() if hasattr(task, "get_context") else None  # From Python 3.12.

    def close(self) -> None:
        self._tick = 0.0
        if self._timer is not None and self.thread == real.get_ident():
            self._timer.cancel()

    def _beat(self) -> None:
        self._turned_at = real.monotonic()
        self._timer = self._call_later(self._tick, self._beat) if self._tick else None


class TrioLoop(RunningLoop):
    """Not through an instrument, which would cost in each turn and show in the run's list."""

    kind = "trio"

    def __init__(self, host: Any, thread_state: dict[str, Any]) -> None:
        super().__init__(host)
        self._thread_state = thread_state

    def step(self, frames: Frames) -> Frames:
        for at in range(len(frames) - 1):
            if frames[at].f_code.co_name == "unrolled_run":
                return frames[at + 1 :] if frames[at + 1].f_code.co_flags & ASYNC_FLAGS else []
        return [] if self._is_own_stack(frames) else frames

    def turn(self) -> object:
        return getattr(self._thread_state.get("task"), "_schedule_points", None)

    def turn_began(self, step: Frames) -> float:
        polled = _variable_below(step, "now")
        offset = getattr(self.host.clock, "offset", 0)  # trio shifts the system's clock at random.
        return self._turned_at if polled is None else _as_monotonic(polled - offset)

    def variables(self, step: Frames) -> contextvars.Context | None:
        return getattr(self._thread_state.get("task"), "context", None)


class GeventLoop(RunningLoop):
    kind = "gevent"

    def __init__(self, host: Any) -> None:
        super().__init__(host)
        self._turns = 0
        self._has_asked = False

    def step(self, frames: Frames) -> Frames:
        main, core = self.host.parent, self.host.loop
        if core is None:
            return []
        is_main_running = main.gr_frame is None
        if is_main_running and not (core._callbacks or getattr(core, "activecnt", 1)):
            return []  # Nothing waits for the hub, which is as near as gevent comes to stopping.
        for at, frame in enumerate(frames):
            if not (module_of(frame).startswith("gevent.") or is_audit(frame)):
                return frames[at:]
        return []

    def turn(self) -> object:
        """Asked only while a step runs, so the callback never wakes an idle hub."""
        if not self._has_asked:
            self._has_asked = True
            self.host.loop.run_callback_threadsafe(self._answer)
        return self._turns

    def turn_began(self, step: Frames) -> float:
        core = self.host.loop
        return _as_monotonic(core.now()) if core else real.monotonic()

    def cooperates(self, module: str) -> bool:
        return _is_monkey_patched(module)

    def _answer(self) -> None:
        self._turns += 1
        self._has_asked = False


def _variable_below(step: Frames, name: str) -> float | None:
    """A time that the loop's own frame holds."""
    value = variables_across_threads(step[0].f_back).get(name) if step[0].f_back else None
    return value if type(value) is float else None


def _as_monotonic(moment: float) -> float:
    """libev keeps time by the calendar. A virtual clock's time comes out as long ago."""
    now = real.monotonic()
    return now - min(abs(now - moment), abs(_Clock.calendar() - moment))


def _is_monkey_patched(module: str) -> bool:
    return module in getattr(sys.modules.get("gevent.monkey"), "saved", ())


class RunningLoops:
    """Follows the loops as they start and stop."""

    def __init__(
        self,
        guard: notices.guard,
        started: Callable[[RunningLoop], None],
        stopped: Callable[[RunningLoop], None],
    ) -> None:
        self.by_thread: dict[int, RunningLoop] = {}
        self._guard = guard
        self._started = started
        self._stopped = stopped
        self._is_closed = False

    def install(self, patcher: Patcher) -> None:
        def hook_asyncio(asyncio: ModuleType) -> None:
            # Every loop announces itself through this. uvloop takes it from the package.
            patcher.after_call(asyncio.events, "_set_running_loop", self._on_asyncio)
            patcher.replace(asyncio, "_set_running_loop", asyncio.events._set_running_loop)

        def hook_trio(run: ModuleType) -> None:
            def on_setup(runner: Any, *_: object) -> None:
                starter = caller()
                # A guest's steps are those of its host's loop.
                if starter is not None and starter.f_code.co_name != "start_guest_run":
                    self.start(lambda: TrioLoop(runner, vars(run.GLOBAL_RUN_CONTEXT)))

            patcher.after_call(run, "setup_runner", on_setup)
            patcher.after_call(run.Runner, "close", lambda _, runner: self.stop(runner))

        def hook_gevent(hub: ModuleType) -> None:
            patcher.replace(hub.Hub, "run", self._around_hub(hub.Hub.run))

        patcher.on_import("asyncio", hook_asyncio)
        patcher.on_import("trio._core._run", hook_trio)
        patcher.on_import("gevent.hub", hook_gevent)

    def start(self, make: Callable[[], RunningLoop]) -> None:
        """A loop inside a step of another is only part of that step."""
        present = self.by_thread.get(real.get_ident())
        # A hub never stops. Another loop may take its thread, unless that loop polls through it.
        is_idle_hub = isinstance(present, GeventLoop) and not _is_monkey_patched("select")
        if not self._is_closed and (present is None or is_idle_hub):
            loop = make()
            loop.suspended = present
            self._put(loop)

    def stop(self, host: Any) -> None:
        loop = self.by_thread.get(real.get_ident())
        if loop is not None and loop.host is host:
            self._remove(loop)
            if loop.suspended:
                self._put(loop.suspended)

    def forget(self, loop: RunningLoop) -> None:
        """Its thread has ended."""
        if self.by_thread.get(loop.thread) is loop:
            del self.by_thread[loop.thread]

    def forked(self) -> None:
        """Of all the loops, only the hub of the forking thread goes on in a child."""
        survivor = self.by_thread.get(real.get_ident())
        self.by_thread.clear()
        if isinstance(survivor, GeventLoop):
            self._put(survivor)

    def close(self) -> None:
        self._is_closed = True
        while self.by_thread:
            self.by_thread.popitem()[1].close()

    def _put(self, loop: RunningLoop) -> None:
        self.by_thread[loop.thread] = loop
        self._started(loop)

    def _remove(self, loop: RunningLoop) -> None:
        self.forget(loop)
        self._stopped(loop)
        loop.close()

    def _on_asyncio(self, _: None, host: Any) -> None:
        present = self.by_thread.get(real.get_ident())
        if present is not None and not isinstance(present, TrioLoop | GeventLoop):
            self.stop(present.host)
        if host is not None:
            self.start(functools.partial(_asyncio_loop, host))

    def _around_hub(self, run: Callable[[Any], None]) -> Callable[[Any], None]:
        @functools.wraps(run)
        def run_watched(hub: Any) -> None:
            with self._guard:
                # Under monkey-patching, asyncio's first poll is what starts the hub.
                if (present := self.by_thread.get(real.get_ident())) and (
                    isinstance(present, GeventLoop) or _is_monkey_patched("select")
                ):
                    self._remove(present)
                self.start(functools.partial(GeventLoop, hub))
            try:
                run(hub)
            finally:
                with self._guard:
                    self.stop(hub)

        return run_watched


def _asyncio_loop(host: Any) -> RunningLoop:
    for base in type(host).__mro__:
        if base.__module__ in ("uvloop.loop", "winloop.loop"):
            return UvLoop(host, base)
    stock = sys.modules["asyncio"].BaseEventLoop
    return AsyncioLoop(host) if issubclass(type(host), stock) else RunningLoop(host)
