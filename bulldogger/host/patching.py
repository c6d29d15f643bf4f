"""Change the host's functions: for good with `wrap`, or with a `Patcher`, which can undo that."""

import functools
import gc
import importlib
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.imports import when_imported
from bulldogger.host.stack import unseen

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
# Called as `wrapper(wrapped, instance, args, kwargs)`.
Wrapper = Callable[[Any, Any, Args, Kwargs], Any]

_INHERITED = object()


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


class Patcher:
    """Makes changes that `undo` takes back. Each callback runs under the guard."""

    def __init__(self, guard: notices.guard) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []
        self._guard = guard
        self._undone = False

    def on_import(self, name: str, patch: Callable[[ModuleType], None]) -> None:
        """Patch the module now or once it is loaded, unless all has been undone by then."""

        def apply(module: ModuleType) -> None:
            if not self._undone:
                with self._guard:
                    patch(module)

        when_imported(name, apply)

    def replace(self, owner: Any, name: str, new: Any) -> None:
        self._made.append((owner, name, vars(owner).get(name, _INHERITED), new))
        setattr(owner, name, new)

    def rebind(self, originals: dict[int, Any]) -> None:
        """Replace what `from time import sleep` has already copied. The keys are `id`s."""
        for module_name, module in list(sys.modules.items()):
            package = module_name.partition(".")[0]
            if package in sys.stdlib_module_names or package == "bulldogger":
                continue
            for name, value in list(vars(module).items()) if type(module) is ModuleType else ():
                if id(value) in originals:
                    self.replace(module, name, originals[id(value)])

    def after_call(self, owner: Any, name: str, after: Callable[..., None]) -> None:
        """After each call of `owner.name`, call `after` with the result and the arguments."""
        original = getattr(owner, name, None)
        if original is None:  # Another version of the library, or a module that shares its name.
            return

        @functools.wraps(original)
        @unseen
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            result = original(*args, **kwargs)
            if not self._undone:
                with self._guard:
                    after(result, *args)
            return result

        self.replace(owner, name, watched)

    def undo(self) -> None:
        """What others have patched since is left in place, with ours idle beneath it."""
        self._undone = True
        while self._made:
            owner, name, original, new = self._made.pop()
            if vars(owner).get(name) is not new:
                continue
            if original is _INHERITED:
                delattr(owner, name)
            else:
                setattr(owner, name, original)


def replace_in_c_type(cls: type, name: str, new: Any) -> None:
    """For good, in a type that refuses `setattr`.

    A subclass would show in `type(x)`, and would miss the instances that the host makes of its own
    subclasses. The caller must keep the old attribute alive: running code may have cached it.
    """
    gc.get_referents(vars(cls))[0][name] = new
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
