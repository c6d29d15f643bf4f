"""Our one finder on `sys.meta_path`. It isolates our imports, and tells us of the host's.

wrapt has such hooks, but this runs from the `.pth` file, where wrapt costs too much to load.
"""

import sys

from bulldogger.host import isolation
from bulldogger.host.isolation import our_imports
from bulldogger.host.sealing import OUR_BUILTINS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_waiting: "dict[str, list[Callable[[ModuleType], None]]]" = {}
_expected: "dict[str, list[Callable[[str], None]]]" = {}
_finding: "set[tuple[int, str]]" = set()
_thread_id = sys.modules["_thread"].get_ident


def install_finder() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def when_imported(name: str, callback: "Callable[[ModuleType], None]") -> None:
    """Call back once: now if the module is loaded, or else when it has been. It must not raise."""
    module = sys.modules.get(name)
    if module is not None and name not in _waiting:
        callback(module)
        return
    _waiting.setdefault(name, []).append(callback)
    install_finder()  # A test may have put back an older `sys.meta_path`.


def before_import(package: str, callback: "Callable[[str], None]") -> None:
    """Call back once, with its name: now if it is loaded, or else just before it is."""
    if package in sys.modules:
        callback(package)
    else:
        _expected.setdefault(package, []).append(callback)


class _Finder:
    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        for callback in _expected.pop(name, ()):
            callback(name)
        is_for_us = our_imports.is_inside()
        if is_for_us and path is None and name not in _waiting:
            return isolation.find_ours(name)
        if not is_for_us:
            our_imports.asked_by_host.add(name)
        is_ours = name.startswith("bulldogger.")
        copy = None if is_for_us or path is not None else isolation.our_copy(name)
        if not (is_ours or name in _waiting or copy):
            return None
        spec = (is_for_us and isolation.find_ours(name)) or _ask_others(name, path, target)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            is_copy = getattr(copy and copy.__spec__, "origin", ...) == spec.origin
            if is_ours or is_copy or name in _waiting:
                loader = _OurLoader if is_ours else _HandOver if is_copy else _Loader
                spec.loader = loader(spec)  # type: ignore[assignment]
        return spec


def _ask_others(
    name: str, path: "Sequence[str] | None", target: "ModuleType | None"
) -> "ModuleSpec | None":
    asking = (_thread_id(), name)
    if asking in _finding:  # Other hooks like this one ask all the finders again.
        return None
    _finding.add(asking)
    try:
        finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
        return next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
    finally:
        _finding.discard(asking)


class _Loader:
    """Stands in for a module's own loader until it has run."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        module.__loader__ = self._spec.loader = self._loader  # The module never sees us.
        self._run(module)
        for callback in _waiting.pop(self._spec.name, ()):
            callback(module)

    def _run(self, module: "ModuleType") -> None:
        self._loader.exec_module(module)


class _OurLoader(_Loader):
    def _run(self, module: "ModuleType") -> None:
        vars(module)["__builtins__"] = OUR_BUILTINS
        with our_imports:
            self._loader.exec_module(module)


class _HandOver(_Loader):
    def create_module(self, spec: "ModuleSpec") -> "ModuleType | None":
        return isolation.our_copy(spec.name)

    def _run(self, module: "ModuleType") -> None:
        isolation.hand_over(self._spec.name)


_FINDER = _Finder()
