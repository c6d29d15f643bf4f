"""Stand in for a function written in C, such as `os.stat`, `os.fork` or `sys.exit`.

A `def` would not do. Programs put these functions in classes, where they must not become methods,
look them up in sets such as `os.supports_fd`, and pickle them.
"""

import functools
from collections.abc import Callable
from operator import attrgetter
from types import MethodType, ModuleType
from typing import Any

from bulldogger.host.stack import drop_own_frame, unseen

__tracebackhide__ = True


class Builtin:
    """Passes for `module.name`, and calls `call` in its place."""

    def __init__(self, module: ModuleType, name: str, call: Callable[..., Any]) -> None:
        self._function = function = getattr(module, name)
        self._address = f"{module.__name__}:{name}"
        self._call = call
        functools.update_wrapper(self, function, updated=())

    __call__ = property(attrgetter("_call"))  # As a method, it would be one more frame.

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # pyfakefs finds what to replace with `inspect.isbuiltin`.
        return self._function.__class__  # type: ignore[no-any-return]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __eq__(self, other: object) -> bool:
        return other is self or bool(self._function == other)

    def __hash__(self) -> int:
        return hash(self._function)

    def __repr__(self) -> str:
        return repr(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        from importlib import import_module

        return import_module("pkgutil").resolve_name, (self._address,)


class BuiltinMethod(Builtin):
    """For a method of a class written in C, which `mock.autospec` treats unlike a function."""

    def __init__(self, cls: Any, name: str, call: Callable[..., Any]) -> None:
        super().__init__(cls, name, call)
        self._address = f"{cls.__module__}:{cls.__name__}.{name}"
        call.__name__, call.__qualname__ = name, f"{cls.__name__}.{name}"

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else MethodType(self._call, instance)


def before_each_call(
    module: ModuleType, name: str, observer: Callable[[tuple[Any, ...]], None]
) -> None:
    """Pass the observer each call's arguments. It must not raise."""
    setattr(module, name, Builtin(module, name, observed(getattr(module, name), observer)))


def observed(
    function: Callable[..., Any], observer: Callable[[tuple[Any, ...]], None]
) -> Callable[..., Any]:
    @unseen
    def call(*args: Any, **kwargs: Any) -> Any:
        observer(args or tuple(kwargs.values()))
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            drop_own_frame(error)
            raise

    return call


class Enclosed(Builtin):
    """Calls `before` and `after` around each call, with no frame of ours on the stack during it.

    `os.fork` blames its warning on the frame that calls it, whatever that frame's file name.
    """

    def __init__(
        self, module: ModuleType, name: str, before: Callable[[], None], after: Callable[[], None]
    ) -> None:
        super().__init__(module, name, getattr(module, name))
        self._before, self._after = before, after

    @property
    def __call__(self) -> Any:
        self._before()
        call = _OneCall(self._function)
        call.after = self._after
        return call


class _OneCall(functools.partial[Any]):
    """The interpreter drops it as soon as the call is over."""

    after: Callable[[], None]

    def __del__(self) -> None:
        self.after()
