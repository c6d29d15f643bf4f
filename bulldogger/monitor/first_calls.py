"""Hear of the first call of each watched function, and of no other until it is armed again.

From 3.12 the interpreter switches each event off for us, so later calls cost nothing. Arming is
done code by code, because `restart_events` would disturb coverage.py. That works only while the
tool has no global events, which is why this has a tool id to itself.
"""

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, Generic, TypeVar

from bulldogger.monitor.tool_ids import Tool

Tag = TypeVar("Tag")

_identity = object.__hash__  # As unique as `id`, which raises an audit event at each call.
_SUSPENDS = 0x20 | 0x80 | 0x200  # CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR
_HAS_MONITORING = sys.version_info >= (3, 12)


class FirstCalls(Generic[Tag]):
    """`notify(tag)` returns true to hear of the next call too. It must not raise.

    It runs two frames below the function that was called, not counting those of `tracing`.
    `on_loss` is called if other tools take every id. Raises `ValueError` if they have already.
    """

    def __init__(self, notify: Callable[[Tag], bool], on_loss: Callable[[], None]) -> None:
        # By identity, since equal code objects can come from different files.
        self._watched: dict[int, tuple[CodeType, Tag]] = {}
        self._fired: list[CodeType] = []
        # For 3.11, which tells us of every call: module name -> line -> armed entries.
        self._armed: dict[object, dict[int, list[tuple[CodeType, Tag]]]] = {}
        self._spent: list[tuple[dict[int, Any], int, tuple[CodeType, Tag]]] = []
        self._starting: dict[int, tuple[CodeType, Tag]] = {}
        self._tool = Tool("dependencies are not recorded", self._codes, on_loss)
        if _HAS_MONITORING:
            self._monitor(notify)
        else:
            self._trace(notify)

    def watch(self, code: CodeType, tag: Tag, module: object) -> None:
        """`module` is the `__name__` among the code's globals."""
        if _identity(code) in self._watched:
            return
        entry = self._watched[_identity(code)] = (code, tag)
        if _HAS_MONITORING:
            self._tool.set_local_events(code, self._events)
        else:
            resumes = code.co_lines() if code.co_flags & _SUSPENDS else ()
            for line in {code.co_firstlineno, *(line for _, _, line in resumes if line)}:
                self._armed.setdefault(module, {}).setdefault(line, []).append(entry)

    def watch_module(self, code: CodeType, tag: Tag) -> None:
        """For a module's code that is about to run, whose globals we do not know yet."""
        entry = self._watched[_identity(code)] = (code, tag)
        if _HAS_MONITORING:
            self._tool.set_local_events(code, self._events)
        else:
            self._starting[_identity(code)] = entry

    def tag_of(self, code: CodeType) -> Tag | None:
        entry = self._watched.get(_identity(code))
        return entry[1] if entry else None

    def rearm(self) -> None:
        fired, spent = self._fired, self._spent
        while fired:  # Other threads may add to it meanwhile.
            code = fired.pop()
            self._tool.set_local_events(code, 0)
            self._tool.set_local_events(code, self._events)
        while spent:
            armed, line, entry = spent.pop()
            armed.setdefault(line, []).append(entry)

    def _codes(self) -> list[CodeType]:
        return [code for code, _ in list(self._watched.values())]

    def _monitor(self, notify: Callable[[Tag], bool]) -> None:
        watched, fired, disable = self._watched, self._fired.append, sys.monitoring.DISABLE

        def on_start(code: CodeType, offset: int) -> object:
            if notify(watched[_identity(code)][1]):
                return None
            fired(code)
            return disable

        events = sys.monitoring.events
        self._events = events.PY_START | events.PY_RESUME
        if not self._tool.claim():
            raise ValueError("no sys.monitoring id is free")
        self._tool.register(events.PY_START, on_start)
        self._tool.register(events.PY_RESUME, on_start)

    def _trace(self, notify: Callable[[Tag], bool]) -> None:
        from bulldogger.monitor import tracing

        modules, spend = self._armed, self._spent.append
        starting = self._starting

        def on_call(frame: FrameType, event: str, argument: Any) -> None:
            # Reading `f_code` raises an audit event, so we go by module and line for as long
            # as we can.
            try:
                armed = modules.get(frame.f_globals.get("__name__"))
            except TypeError:  # `exec` takes any object for a name, even an unhashable one.
                return
            if starting and (start := starting.pop(_identity(frame.f_code), None)):
                notify(start[1])
            elif armed and (line := frame.f_lineno) in armed:
                code = frame.f_code
                for entry in armed.get(line, ()):
                    if entry[0] is code and not notify(entry[1]):
                        if others := [each for each in armed.pop(line, ()) if each is not entry]:
                            armed[line] = others
                        spend((armed, line, entry))

        tracing.add(on_call)
