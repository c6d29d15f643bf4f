"""Which of the project's coroutines have run: the measure of how much an audit has seen."""

import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from bulldogger.audit.runtime.journal import Journal
from bulldogger.audit.runtime.patches import Fuse
from bulldogger.audit.runtime.stacks import ASYNC_FLAGS, Stacks
from bulldogger.terminal import printable

# Not the id that our other features share: turning an event off at a place turns it off for all
# who use that id. This one is set aside for an optimizer that CPython does not have.
_TOOL = 5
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

    def install(self) -> None:
        """On Python 3.11, before the project is imported."""
        if sys.version_info < (3, 12) and sys.maxsize > 2**32:
            self.is_on = True
            sys.addaudithook(self._on_audit_event)

    def start(self) -> None:
        """As a loop starts."""
        if sys.version_info >= (3, 12) and sys.monitoring.get_tool(_TOOL) is None:
            self.is_on = True
            sys.monitoring.use_tool_id(_TOOL, "bulldogger audit")
            sys.monitoring.register_callback(_TOOL, sys.monitoring.events.PY_START, self._on_start)
            sys.monitoring.set_events(_TOOL, sys.monitoring.events.PY_START)

    def close(self) -> None:
        if sys.version_info >= (3, 12) and self.is_on:
            sys.monitoring.set_events(_TOOL, 0)
            sys.monitoring.free_tool_id(_TOOL)
        self.is_on = False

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

    def _on_start(self, code: CodeType, offset: int) -> Any:
        if code.co_flags & ASYNC_FLAGS:
            self._started.append(code)
        return sys.monitoring.DISABLE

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
