"""Act when a module is imported, without importing it.

wrapt has such hooks, but this runs from the `.pth` file, where wrapt costs too much to load.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_waiting: dict[str, list[Callable[[ModuleType], None]]] = {}
_finding: set[str] = set()


def when_imported(name: str, callback: Callable[[ModuleType], None]) -> None:
    """Call back once: now if the module is loaded, or else when it has been. It must not raise."""
    module = sys.modules.get(name)
    if module is not None and name not in _waiting:
        callback(module)
        return
    _waiting.setdefault(name, []).append(callback)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting or name in _finding:
            return None
        _finding.add(name)  # Other hooks like this one ask all the finders again.
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(
                filter(None, (each.find_spec(name, path, target) for each in finders)), None
            )
        finally:
            _finding.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader  # The module never sees us.
        self._loader.exec_module(module)
        for callback in _waiting.pop(self._spec.name, ()):
            callback(module)


_FINDER = _Finder()
