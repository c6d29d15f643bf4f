"""Hear of calls that raise no audit event, by standing in for their functions.

`patching.wrap` will not do here: it would bring `inspect` into every child process.
"""

import functools
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from bulldogger.host.unpatched import real

__tracebackhide__ = True

# Called from the stand-in itself, with the call's arguments.
Observer = Callable[[tuple[Any, ...]], None]


class _PathFunction:
    """Like the built-in function, it is no method when put in a class, and pickles by name."""

    def __init__(self, function: Any, name: str, observer: Observer) -> None:
        functools.update_wrapper(self, function)
        self._function, self._name, self._observer = function, name, observer

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if args and type(args[0]) is not str and isinstance(args[0], os.PathLike):
            args = (real.fspath(args[0]), *args[1:])  # So that it is asked only once.
        self._observer(args or (kwargs.get("path"),))
        return self._function(*args, **kwargs)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # pyfakefs finds what to replace with `inspect.isbuiltin`.
        return type(self._function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __eq__(self, other: object) -> bool:  # For `os.stat in os.supports_fd`.
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __repr__(self) -> str:
        return repr(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        import pkgutil

        return pkgutil.resolve_name, (self._name,)


def observe_path_function(module: ModuleType, name: str, observer: Observer) -> None:
    stand_in = _PathFunction(getattr(module, name), f"{module.__name__}:{name}", observer)
    setattr(module, name, stand_in)


def observe_method(cls: type, name: str, observer: Observer) -> None:
    method = vars(cls)[name]

    @functools.wraps(method)
    def stand_in(self: object, *args: Any, **kwargs: Any) -> Any:
        observer(args or tuple(kwargs.values()))
        return method(self, *args, **kwargs)

    setattr(cls, name, stand_in)
