"""Wrap a function or method of the host, through wrapt."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from bulldogger.host.stack import unseen

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
# Called as `wrapper(wrapped, instance, args, kwargs)`.
Wrapper = Callable[[Any, Any, Args, Kwargs], Any]


def _load_wrappers() -> Any:
    """wrapt's function wrappers, without the rest of the package.

    `import wrapt` takes 45 ms and brings in asyncio, ssl, logging and email. So we load the one
    submodule under an empty package, and take both out again: a later `import wrapt` starts afresh.
    """
    spec = None if "wrapt" in sys.modules else importlib.util.find_spec("wrapt")
    if spec is not None:
        sys.modules["wrapt"] = importlib.util.module_from_spec(spec)
        try:
            return importlib.import_module("wrapt.__wrapt__")
        except ImportError:
            pass  # Another layout than that of wrapt 1.17 to 2.5: pay for the whole import.
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "wrapt"]:
                del sys.modules[name]
    return importlib.import_module("wrapt")


_wrapt = _load_wrappers()


class _Copyable:
    """wrapt's proxies refuse to be copied or pickled, which functions and methods allow."""

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: Any) -> Any:
        return self

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        if self._self_instance is not None:
            return getattr, (self._self_instance, self.__name__)
        import pkgutil

        return pkgutil.resolve_name, (getattr(self, "_self_parent", None) or self)._self_address


class _Bound(_Copyable, _wrapt.BoundFunctionWrapper):  # type: ignore[misc,name-defined]
    pass


class FunctionWrapper(_Copyable, _wrapt.FunctionWrapper):  # type: ignore[misc,name-defined]
    __bound_function_wrapper__ = _Bound


def wrap(owner: Any, name: str, wrapper: Wrapper) -> None:
    """Put the wrapper around `owner.name`, which the class or module must define itself."""
    wrapped = FunctionWrapper(vars(owner)[name], unseen(wrapper))
    path = (
        f"{owner.__module__}:{owner.__qualname__}."
        if isinstance(owner, type)
        else f"{owner.__name__}:"
    )
    wrapped._self_address = (path + name,)
    setattr(owner, name, wrapped)


def argument(args: Args, kwargs: Kwargs, position: int, name: str) -> Any:
    """One argument of a wrapped call, however it was passed, or None."""
    return args[position] if position < len(args) else kwargs.get(name)
