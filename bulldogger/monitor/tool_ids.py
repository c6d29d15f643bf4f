"""Borrow `sys.monitoring` ids, and give way to any tool that asks for one.

There are only six. hypothesis takes 3 whenever a test fails, coverage.py and debuggers take
theirs, and a test may take any. So an id that we hold reads as free, and when it is asked for we
move to another, with our callbacks and events. With none left, we stop and say what that loses.
"""

import sys
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.builtin import Builtin, before_each_call
from bulldogger.host.stack import drop_own_frame, unseen

_PREFERRED = (4, 5, 3, 2, 1, 0)  # Those that other tools are least likely to want come first.
_MONITORING: Any = getattr(sys, "monitoring", None)  # From Python 3.12.
_REAL: dict[str, Any] = dict(vars(_MONITORING)) if _MONITORING else {}
_held: dict[int, "Tool"] = {}


class Tool:
    """`loss` ends the sentence "every id is taken, so ...". `codes` may have local events."""

    def __init__(
        self,
        loss: str,
        codes: Callable[[], Iterable[CodeType]] = tuple,
        on_loss: Callable[[], None] = lambda: None,
    ) -> None:
        self.id: int | None = None
        self._loss = loss
        self._codes = codes
        self._on_loss = on_loss
        self._callbacks: dict[int, Callable[..., Any]] = {}

    def claim(self) -> bool:
        """Whether we now hold an id."""
        if self.id is None and _MONITORING:
            _intercept()
            self._take_free_id()
        return self.id is not None

    def register(self, event: int, callback: Callable[..., Any]) -> None:
        self._callbacks[event] = callback
        if self.id is not None:
            _REAL["register_callback"](self.id, event, callback)

    def set_events(self, events: int) -> None:
        if self.id is not None:
            _REAL["set_events"](self.id, events)

    def set_local_events(self, code: CodeType, events: int) -> None:
        if self.id is not None:
            _REAL["set_local_events"](self.id, code, events)

    def release(self) -> None:
        if self.id is not None:
            old, self.id = self.id, None
            self._vacate(old)

    def give_way(self) -> None:
        old, self.id = self.id, None
        if old is None:
            return
        self._take_free_id()
        for code in self._codes():
            self.set_local_events(code, _REAL["get_local_events"](old, code))
        self.set_events(_REAL["get_events"](old))
        self._vacate(old)
        if self.id is None:
            self._on_loss()

    def _take_free_id(self) -> None:
        free = next((each for each in _PREFERRED if _REAL["get_tool"](each) is None), None)
        if free is None:
            slug = "tool-id-taken"
            notices.warn_once(
                slug, f"every sys.monitoring id is taken, so {self._loss}", self._loss
            )
            return
        _REAL["use_tool_id"](free, "bulldogger")
        self.id = free
        _held[free] = self
        for event, callback in self._callbacks.items():
            _REAL["register_callback"](free, event, callback)

    def _vacate(self, old: int) -> None:
        _REAL["set_events"](old, 0)
        for code in self._codes():
            _REAL["set_local_events"](old, code, 0)
        for event in self._callbacks:
            _REAL["register_callback"](old, event, None)
        _REAL["free_tool_id"](old)
        del _held[old]
        _REAL["restart_events"]()  # Or the next owner would miss the events that we disabled.


def _intercept() -> None:
    if type(_MONITORING.get_tool) is Builtin:
        return

    def make_way(arguments: tuple[Any, ...]) -> None:
        if arguments and type(arguments[0]) is int and arguments[0] in _held:
            with notices.guard("give up a sys.monitoring id"):
                _held[arguments[0]].give_way()

    @unseen
    def get_tool(*args: Any, **kwargs: Any) -> Any:
        try:
            name = _REAL["get_tool"](*args, **kwargs)
        except BaseException as error:
            drop_own_frame(error)
            raise
        return None if name == "bulldogger" else name

    _MONITORING.get_tool = Builtin(_MONITORING, "get_tool", get_tool)
    for name in ("use_tool_id", "free_tool_id", "clear_tool_id"):
        if name in _REAL:
            before_each_call(_MONITORING, name, make_way)
