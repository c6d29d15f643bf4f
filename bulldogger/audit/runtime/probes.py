"""Time the known blocking operations, when the project makes them on a loop's thread.

A `requests.get(url)` that takes 2 ms in a test is no stall, yet it will be one in production. Audit
events would show only the start of a call, so each function of `probe_table` gets a wrapper, its
*probe*. Off a loop's thread, or inside another probe, it only calls the function. Arguments,
results and exceptions pass through it and are never kept.
"""

import contextvars
import functools
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

from bulldogger.audit.runtime.attribution import Attribution
from bulldogger.audit.runtime.loops import RunningLoop
from bulldogger.audit.runtime.probe_table import PROBES, OperationProbe
from bulldogger.audit.runtime.session_writer import SessionWriter, milliseconds
from bulldogger.audit.runtime.stacks import ASYNC_FLAGS, CodeOrigin, Frames, caller, outermost_first
from bulldogger.host import notices
from bulldogger.host.builtin import Builtin
from bulldogger.host.frames import module_of
from bulldogger.host.patching import Args, Kwargs, Patcher
from bulldogger.host.stack import drop_own_frame, unseen
from bulldogger.host.unpatched import real
from bulldogger.model.documents import Json

_MOST_SITES = 10_000
# A frame of the audit is that of a probe further out, which has found its call harmless.
_EXCUSED = (CodeOrigin.MACHINERY, CodeOrigin.OBSERVER, CodeOrigin.AUDIT)
_IN_AN_ENDING = ("operation", "called", "site", "context", "test")


@dataclass(slots=True)
class _Unlisted:
    """The calls at one site that got no events, so that its totals stay complete."""

    fields: Json
    count: int = 0
    total: float = 0.0
    worst: float = 0.0


@dataclass(slots=True)
class _TimedCall:
    name: str | None
    ending: Json | None = None  # The fields of its last event, if it gets any.
    unlisted: _Unlisted | None = None
    began: float = 0.0


_DECIDING = _TimedCall(None)  # Holds the loop's slot, so that our own calls meet no probe.


class OperationTimer:
    def __init__(
        self,
        loops: dict[int, RunningLoop],
        writer: SessionWriter,
        attribution: Attribution,
        guard: notices.guard,
    ) -> None:
        self._loops = loops
        self._writer = writer
        self._attribution = attribution
        self._stacks = attribution.stacks
        self._guard = guard
        self._sites: dict[tuple[CodeType, int, str, bool], _Unlisted] = {}
        self._stand_ins: dict[int, Any] = {}  # By the `id` of the function that each stands for.

    def install(self, patcher: Patcher) -> None:
        by_module = defaultdict(list)
        for probe in PROBES:
            by_module[probe.module].append(probe)
        for module, probes in by_module.items():
            patcher.on_import(module, functools.partial(self._place, probes, patcher))
        patcher.rebind(self._stand_ins)

    def reset(self) -> None:
        self._sites.clear()

    def flush(self) -> None:
        for site in list(self._sites.values()):
            # With no call between these two lines, the loop's thread cannot add to what we drop.
            count, total, worst = site.count, site.total, site.worst
            site.count, site.total, site.worst = 0, 0.0, 0.0
            if count:
                times = {"total_ms": milliseconds(total), "worst_ms": milliseconds(worst)}
                self._writer.write("operations_unlisted", {**site.fields, "count": count, **times})

    def around(self, original: Callable[..., Any], probe: OperationProbe) -> Callable[..., Any]:
        """A plain function: the loops call some of these all the time, and wrapt costs more."""
        loop_on, this_thread = self._loops.get, real.get_ident

        @functools.wraps(original)
        @unseen
        def probed(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if (loop := loop_on(this_thread())) is None or loop.operation is not None:
                try:
                    return original(*args, **kwargs)
                except BaseException as error:
                    drop_own_frame(error)
                    raise
            call, ending = None, "operation_aborted"
            try:
                loop.operation = _DECIDING
                with self._guard:
                    call = self._begin(probe, loop, args, kwargs)
                loop.operation = call
                result = original(*args, **kwargs)
                ending = "operation_completed"
                return result
            except BaseException as error:
                drop_own_frame(error)
                raise
            finally:
                if call is None:
                    loop.operation = None
                else:
                    self._end(loop, call, ending)

        @functools.wraps(original)
        @unseen
        def if_blocking(socket: Any, /, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if getattr(socket, "timeout", None) != 0.0:
                return probed(socket, *args, **kwargs)
            if len(args) == 1 and not kwargs:  # A loop's `recv` and `send`: unpacking is slow.
                return original(socket, args[0])
            return original(socket, *args, **kwargs)

        stand_in = if_blocking if probe.on_socket else probed
        vars(stand_in)["unprobed"] = original
        return stand_in

    def _place(self, probes: list[OperationProbe], patcher: Patcher, module: ModuleType) -> None:
        for probe in probes:
            cls, _, name = probe.attribute.rpartition(".")
            owner = getattr(module, cls, None) if cls else module
            original = getattr(owner, name, None)
            if original is None or isinstance(original, Builtin) or hasattr(original, "unprobed"):
                continue  # Not on this platform or in this version, or probed by another name.
            stand_in = (
                self.around(original, probe)
                if cls
                else self._stand_in(module, name, probe, patcher)
            )
            patcher.replace(owner, name, stand_in)

    def _stand_in(
        self, module: ModuleType, name: str, probe: OperationProbe, patcher: Patcher
    ) -> Any:
        """One for each function, however many names it has."""
        original: Callable[..., Any] = getattr(module, name)
        if id(original) not in self._stand_ins:
            stand_in = self.around(original, probe)
            if type(original) is not FunctionType:
                stand_in = Builtin(module, name, stand_in)
            else:
                # pickle looks for `asyncio.run` where it was defined.
                home = sys.modules.get(original.__module__)
                if home and getattr(home, original.__name__, None) is original:
                    patcher.replace(home, original.__name__, stand_in)
            self._stand_ins[id(original)] = stand_in
        return self._stand_ins[id(original)]

    def _begin(
        self, probe: OperationProbe, loop: RunningLoop, args: Args, kwargs: Kwargs
    ) -> _TimedCall | None:
        if probe.nonblocking and probe.nonblocking(args, kwargs):
            return None
        if probe.gevent and loop.cooperates(probe.gevent):
            return None
        step = loop.step(outermost_first(caller()))
        site = self._stacks.site_in(step)
        if site is None or self._is_not_the_projects_doing(step, site):
            return None
        is_ready = bool(probe.ready and probe.ready(args, kwargs))
        if is_ready and site != len(step) - 1:
            return None

        key = (step[site].f_code, step[site].f_lineno, probe.name, is_ready)
        known = self._sites.get(key)
        is_listed = self._writer.admit_operation(is_first_at_site=known is None)
        call = _TimedCall(probe.name, unlisted=known)
        if is_listed or known is None:
            fields = self._attribution.fields(
                loop, step, site, probe.name, contextvars.copy_context()
            )
            if is_ready:
                fields["ready"] = True
            if known is None and len(self._sites) < _MOST_SITES:
                call.unlisted = self._sites[key] = _Unlisted(fields)
            if is_listed:
                number = self._writer.next_id()
                self._writer.write("operation_started", {"id": number, **fields})
                self._writer.flush()  # The call may never return.
                call.ending = {"id": number, **{name: fields[name] for name in _IN_AN_ENDING}}
        call.began = real.monotonic()
        return call

    def _end(self, loop: RunningLoop, call: _TimedCall, event: str) -> None:
        seconds = real.monotonic() - call.began
        try:
            with self._guard:
                if call.ending is not None:
                    self._writer.write(event, {**call.ending, "duration_ms": milliseconds(seconds)})
                    self._writer.flush()
                elif (site := call.unlisted) is not None:
                    site.count += 1
                    site.total += seconds
                    site.worst = max(site.worst, seconds)
        finally:
            loop.operation = None

    def _is_not_the_projects_doing(self, step: Frames, site: int) -> bool:
        """`to_thread` starts a thread and waits for it, and a traceback reads source files.

        Only the calls since the last `await` count: `asyncio.wait_for` is not to blame for what
        the coroutine inside it does.
        """
        for frame in reversed(step[site + 1 :]):
            code = frame.f_code
            if self._stacks.origin(frame) in _EXCUSED:
                return True
            if code.co_qualname == "Thread.start" and module_of(frame) == "threading":
                return True
            if code.co_flags & ASYNC_FLAGS:
                break
        return self._stacks.is_loading(step)
