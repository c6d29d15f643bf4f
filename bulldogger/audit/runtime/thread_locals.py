"""Probe the project's `threading.local` objects.

The C type cannot be patched, so `threading.local` becomes a subclass. Only the instances and
subclasses that the project makes get the probes: trio and others use theirs on every step.
"""

import sys
from _thread import _local
from collections.abc import Callable
from types import ModuleType
from typing import Any

from bulldogger.audit.runtime.catalogue import Probe
from bulldogger.audit.runtime.patches import Patches
from bulldogger.audit.runtime.probes import Probes
from bulldogger.audit.runtime.stacks import Origin, Stacks

_ACCESSORS = ("__getattribute__", "__setattr__")


def install(patches: Patches, probes: Probes, stacks: Stacks) -> None:
    def is_project_calling() -> bool:
        return stacks.origin(sys._getframe(2)) is Origin.PROJECT

    def accessor(name: str) -> Callable[..., Any]:
        plain = getattr(_local, name)
        probe = Probe("threading", name, f"threading.local.{name}", None, None, "threading", False)
        probed = probes.around(plain, probe)

        def access(self: Any, attribute: str, *value: Any) -> Any:
            __tracebackhide__ = True
            # A subclass's `__init__` sets each thread up, and holds no request's state.
            is_state = attribute[:2] != "__" and sys._getframe(1).f_code.co_name != "__init__"
            return (probed if is_state and is_project_calling() else plain)(self, attribute, *value)

        return access

    accessors = {name: accessor(name) for name in _ACCESSORS}

    class Local(_local):
        __slots__ = ()

        def __new__(cls, /, *args: Any, **kwargs: Any) -> Any:
            made = probed_local if cls is Local and is_project_calling() else cls
            return super().__new__(made, *args, **kwargs)

        def __init_subclass__(cls, **options: Any) -> None:
            super().__init_subclass__(**options)
            for name in _ACCESSORS if is_project_calling() else ():
                if getattr(cls, name) is getattr(_local, name):
                    setattr(cls, name, accessors[name])

    probed_local: Any = type("_local", (Local,), {"__slots__": (), **accessors})
    for cls in (Local, probed_local):
        cls.__module__, cls.__name__, cls.__qualname__ = "threading", "local", "local"

    def hook(threading: ModuleType) -> None:
        if threading.local is _local:
            patches.replace(threading, "local", Local)

    patches.on_import("threading", hook)
    patches.rebind({id(_local): Local})
