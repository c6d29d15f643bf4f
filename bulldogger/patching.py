"""Wrap a function or method of the host, through wrapt."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
# Called as `wrapper(wrapped, instance, args, kwargs)`.
Wrapper = Callable[[Any, Any, Args, Kwargs], Any]


def _load_function_wrapper() -> Any:
    """wrapt's `FunctionWrapper`, without the rest of the package.

    `import wrapt` takes 45 ms and brings in asyncio, ssl, logging and email. That upsets gevent,
    and a project that has a module by one of their names. So we load the one submodule under an
    empty package, and take both out again: a later `import wrapt` starts afresh.
    """
    spec = None if "wrapt" in sys.modules else importlib.util.find_spec("wrapt")
    if spec is not None:
        sys.modules["wrapt"] = importlib.util.module_from_spec(spec)
        try:
            return importlib.import_module("wrapt.__wrapt__").FunctionWrapper
        except (ImportError, AttributeError):
            pass  # Another layout than that of wrapt 1.17 to 2.5: pay for the whole import.
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "wrapt"]:
                del sys.modules[name]
    return importlib.import_module("wrapt").FunctionWrapper


FunctionWrapper = _load_function_wrapper()


def wrap(owner: Any, name: str, wrapper: Wrapper) -> None:
    """Put the wrapper around `owner.name`, which the class or module must define itself."""
    setattr(owner, name, FunctionWrapper(vars(owner)[name], wrapper))


def argument(args: Args, kwargs: Kwargs, position: int, name: str) -> Any:
    """One argument of a wrapped call, however it was passed, or None."""
    return args[position] if position < len(args) else kwargs.get(name)
