"""Which of the project's coroutines have run: the measure of how much an audit has seen."""

import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from bulldogger.audit.runtime.journal import Journal
from bulldogger.audit.runtime.patches import Fuse, Patches
from bulldogger.audit.runtime.stacks import ASYNC_FLAGS, Stacks
from bulldogger.terminal import printable

# Not the id that our other features share: turning an event off at a place turns it off for all
# who use that id. This one is set aside for an optimizer that CPython does not have.
_TOOL, _NAME = 5, "bulldogger audit"
_MONITORING: Any = getattr(sys, "monitoring", None)  # From Python 3.12.
_WARMUP_OFFSET, _COLD = 52, -8  # `co_warmup` in the code object of 64-bit CPython 3.11.
_FUNCTIONS_IN_A_RECORD = 20


class Coroutines:
    def __init__(self, stacks: Stacks, journal: Journal, fuse: Fuse) -> None:
        self._stacks = stacks
        self._journal = journal
        self._fuse = fuse
        self._started: list[CodeType] = []  # Since the last flush.
        self._cold: list[CodeType] = []
        self._written: set[tuple[str, str]] = set()
        self.is_on = False

    def install(self, patches: Patches, on_giving_up: Callable[[], None]) -> None:
        """Before the project is imported."""

        def give_way(tool: object = None, *_: object) -> None:
            if tool == _TOOL and self._has_tool():
                self.close()
                on_giving_up()

        if _MONITORING:
            for name in ("use_tool_id", "free_tool_id"):
                patches.intercept(_MONITORING, name, give_way)
        elif sys.maxsize > 2**32:
            self.is_on = True
            sys.addaudithook(self._on_audit_event)

    def start(self) -> None:
        """As a loop starts."""
        if _MONITORING and _MONITORING.get_tool(_TOOL) is None:
            _MONITORING.use_tool_id(_TOOL, _NAME)
            _MONITORING.register_callback(_TOOL, _MONITORING.events.PY_START, self._on_start)
            _MONITORING.set_events(_TOOL, _MONITORING.events.PY_START)
            self.is_on = True

    def close(self) -> None:
        had_tool, self.is_on = self._has_tool(), False
        if had_tool:
            _MONITORING.set_events(_TOOL, 0)
            _MONITORING.register_callback(_TOOL, _MONITORING.events.PY_START, None)
            _MONITORING.free_tool_id(_TOOL)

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
                self._journal.write("coroutines_ran", fields)

    def _has_tool(self) -> bool:
        return bool(_MONITORING and self.is_on and _MONITORING.get_tool(_TOOL) == _NAME)

    def _on_start(self, code: CodeType, offset: int) -> Any:
        if code.co_flags & ASYNC_FLAGS:
            self._started.append(code)
        return _MONITORING.DISABLE

    def _on_audit_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event != "exec" or not self.is_on:
            return
        with self._fuse:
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
