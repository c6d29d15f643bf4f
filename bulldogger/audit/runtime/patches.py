"""Changes to the host that can be taken back, and the boundary at which our faults stop."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.builtin import Builtin, observed
from bulldogger.host.imports import when_imported
from bulldogger.host.stack import unseen

_INHERITED = object()


class Fuse(notices.guard):
    """A guard that also calls `blow`, which switches the audit off."""

    def __init__(self, blow: Callable[[], None]) -> None:
        super().__init__("audit this process, so its audit is off")
        self._blow = blow

    def report(self, error: Exception) -> None:
        if type(error) is not RecursionError:  # The host has used up the stack: no fault of ours.
            super().report(error)
            self._blow()


class Patches:
    def __init__(self, fuse: Fuse) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []
        self._fuse = fuse
        self._undone = False

    def on_import(self, name: str, patch: Callable[[ModuleType], None]) -> None:
        """Patch the module now or once it is loaded, unless all has been undone by then."""

        def apply(module: ModuleType) -> None:
            if not self._undone:
                with self._fuse:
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

    def watch(self, owner: Any, name: str, notice: Callable[..., None]) -> None:
        """After each call of `owner.name`, call `notice` with the result and the arguments."""
        original = getattr(owner, name, None)
        if original is None:  # Another version of the library, or a module that shares its name.
            return

        @functools.wraps(original)
        @unseen
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            result = original(*args, **kwargs)
            if not self._undone:
                with self._fuse:
                    notice(result, *args)
            return result

        self.replace(owner, name, watched)

    def intercept(self, module: ModuleType, name: str, before: Callable[..., None]) -> None:
        """Call `before` with the arguments of each call of a C function."""

        def observer(arguments: tuple[Any, ...]) -> None:
            with self._fuse:
                before(*arguments)

        if hasattr(module, name):  # On this platform.
            call = observed(getattr(module, name), observer)
            self.replace(module, name, Builtin(module, name, call))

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
