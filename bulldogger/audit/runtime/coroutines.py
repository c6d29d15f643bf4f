"""Which of the project's coroutines have run: the measure of how much an audit has seen."""

import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from bulldogger.audit.runtime.session_writer import SessionWriter
from bulldogger.audit.runtime.stacks import ASYNC_FLAGS, StackReader
from bulldogger.base.terminal import printable
from bulldogger.host import notices
from bulldogger.monitor.tool_ids import Tool

_MONITORING: Any = getattr(sys, "monitoring", None)  # From Python 3.12.
_WARMUP_OFFSET, _COLD = 52, -8  # `co_warmup` in the code object of 64-bit CPython 3.11.
_FUNCTIONS_IN_A_RECORD = 20


class CoroutineLog:
    def __init__(self, stacks: StackReader, writer: SessionWriter, guard: notices.guard) -> None:
        self._stacks = stacks
        self._writer = writer
        self._guard = guard
        self._started: list[CodeType] = []  # Since the last flush.
        self._cold: list[CodeType] = []
        self._written: set[tuple[str, str]] = set()
        self._tool: Tool | None = None
        self.is_on = False

    def install(self, on_giving_up: Callable[[], None]) -> None:
        """Before the project is imported."""

        def give_up() -> None:
            self.is_on = False
            with self._guard:
                on_giving_up()

        # Not the tool that our other features share: an event that is turned off at a place is
        # turned off for all who use that tool.
        self._tool = Tool("the audit does not count the coroutines that ran", on_loss=give_up)
        if not _MONITORING and sys.maxsize > 2**32:
            self.is_on = True
            sys.addaudithook(self._on_audit_event)

    def start(self) -> None:
        """As a loop starts."""
        if self._tool and not self.is_on and self._tool.claim():
            self._tool.register(_MONITORING.events.PY_START, self._on_start)
            self._tool.set_events(_MONITORING.events.PY_START)
            self.is_on = True

    def close(self) -> None:
        self.is_on = False
        if self._tool:
            self._tool.release()

    def flush(self, *, thorough: bool) -> None:
        if thorough and self._cold:
            self._find_warm()
        fresh: dict[str, list[str]] = {}
        started, self._started = self._started, []
        for code in started:
            place = (code.co_filename, code.co_qualname)
            if place not in self._written and self._stacks.is_project(code.co_filename):
                self._written.add(place)
                fresh.setdefault(code.co_filename, []).append(printable(code.co_qualname))
        for file, names in fresh.items():
            for start in range(0, len(names), _FUNCTIONS_IN_A_RECORD):
                functions = sorted(names[start : start + _FUNCTIONS_IN_A_RECORD])
                fields = {"path": self._stacks.path_of(file), "functions": functions}
                self._writer.write("coroutines_ran", fields)

    def _on_start(self, code: CodeType, offset: int) -> Any:
        if code.co_flags & ASYNC_FLAGS:
            self._started.append(code)
        return _MONITORING.DISABLE

    def _on_audit_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event != "exec" or not self.is_on:
            return
        with self._guard:
            if type(code := args[0]) is CodeType and self._stacks.is_project(code.co_filename):
                self._cold += _coroutines_in(code)

    def _find_warm(self) -> None:
        """Python 3.11 has no free hook on calls, but counts the first few of each code object."""
        from ctypes import c_short

        waiting, self._cold = self._cold, []
        for code in waiting:
            is_cold = c_short.from_address(id(code) + _WARMUP_OFFSET).value == _COLD
            (self._cold if is_cold else self._started).append(code)


def _coroutines_in(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if type(inner) is CodeType:
            if inner.co_flags & ASYNC_FLAGS:
                yield inner
            yield from _coroutines_in(inner)
