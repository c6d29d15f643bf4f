"""Probe the project's `threading.local` objects.

`state.user = user` on a loop's thread overwrites the user of every other task, and calls no
function that we could wrap. The C type cannot be patched, so `threading.local` becomes a subclass.
Only the instances and subclasses that the project makes get probes: trio and others use theirs on
every step.
"""

from _thread import _local
from collections.abc import Callable
from sys import _getframe
from types import FrameType, ModuleType
from typing import Any

from bulldogger.audit.runtime.probe_table import OperationProbe
from bulldogger.audit.runtime.probes import OperationTimer
from bulldogger.audit.runtime.stacks import CodeOrigin, StackReader
from bulldogger.host.patching import Patcher


def install(patcher: Patcher, timer: OperationTimer, stacks: StackReader) -> None:
    def project_caller() -> FrameType | None:
        frame = _getframe(1).f_back
        return frame if frame and stacks.origin(frame) is CodeOrigin.PROJECT else None

    def accessor(name: str) -> Callable[..., Any]:
        def plain(self: Any, *args: Any) -> Any:
            __tracebackhide__ = True
            return getattr(super(probed_local, self), name)(*args)

        probe = OperationProbe("threading", name, f"threading.local.{name}", gevent="threading")
        probed = timer.around(plain, probe)

        def access(self: Any, attribute: str, *value: Any) -> Any:
            __tracebackhide__ = True
            frame = project_caller()
            # A subclass's `__init__` sets each thread up, and holds no request's state.
            is_state = frame and frame.f_code.co_name != "__init__" and attribute[:2] != "__"
            return (probed if is_state else plain)(self, attribute, *value)

        return access

    class Local(_local):
        __slots__ = ()

        def __new__(cls, /, *args: Any, **kwargs: Any) -> Any:
            made = probed_local if cls is Local and project_caller() else cls
            return super().__new__(made, *args, **kwargs)

        def __init_subclass__(cls, **options: Any) -> None:
            super().__init_subclass__(**options)
            # As a base, so that the class's own methods and its other bases work as before.
            if Local in cls.__bases__ and project_caller():
                cls.__bases__ = tuple(probed_local if x is Local else x for x in cls.__bases__)

    accessors = {name: accessor(name) for name in ("__getattribute__", "__setattr__")}
    probed_local: Any = type("_local", (Local,), {"__slots__": (), **accessors})
    for cls in (Local, probed_local):
        cls.__module__, cls.__name__, cls.__qualname__ = "threading", "local", "local"

    def hook(threading: ModuleType) -> None:
        if threading.local is _local:
            patcher.replace(threading, "local", Local)

    patcher.on_import("threading", hook)
    patcher.rebind({id(_local): Local})
