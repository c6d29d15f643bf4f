"""Keep our imports and the host's apart, though they share one `sys.modules`.

A project may have its own `uuid.py` or `json.py`. If we took that for the standard one, orjson
would crash. If the project found ours under that name, its tests would fail. A test may also check
that importing its package leaves `typing` unloaded.

So our modules load inside `our_imports`. There the standard library and our dependencies come
first, and what was loaded for us is afterwards taken out of `sys.modules`. When the host later asks
for such a module, and would have got that very file, it is handed ours: two copies of `typing` or
`threading` do not work together.

Some standard functions import as they are called, or look for their own module in `sys.modules`,
as `warnings.catch_warnings` does. Call those inside `our_imports` too.

This runs before all else, so it imports only what the interpreter has already loaded.
"""

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_DEPENDENCIES = ("orjson", "platformdirs", "wrapt")
# orjson keeps the classes of these for good. `patch.dict(sys.modules)` can make the host import one
# a second time, and its own use of orjson would then fail on the new classes.
_BOUND_BY_ORJSON = ("dataclasses", "enum", "json", "uuid")
_PACKAGES = {*sys.stdlib_module_names, *_DEPENDENCIES}
_STANDARD_FOLDER = os.path.dirname(os.__file__)
_OUR_SITE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_INSTALLED = ("site-packages", "dist-packages")
_MACHINERY: "Any" = sys.modules["_frozen_importlib"]
_PATH_FINDER: "Any" = sys.modules["_frozen_importlib_external"].PathFinder
_MODULE = type(sys)
_thread_id = _thread.get_ident


class _OurImports:
    """Threads may be inside together, as one that waited here could hold an import's lock."""

    def __init__(self) -> None:
        self.hidden: dict[str, ModuleType] = {}
        self.asked_by_host: set[str] = set()  # In another thread, while we were inside.
        self._threads: list[int] = []
        self._lock = _thread.RLock()
        self._displaced: dict[str, ModuleType] = {}
        self._visible: set[str] = set()

    def is_inside(self) -> bool:
        return _thread_id() in self._threads

    def __enter__(self) -> None:
        with self._lock:
            self._threads.append(_thread_id())
            if len(self._threads) > 1:
                return
            modules = sys.modules
            loaded = _PACKAGES.intersection(modules)
            others = {name for name in loaded if name in self.hidden or _is_impostor(name)}
            names = [name for name in list(modules) if _top(name) in others] if others else []
            self._displaced = {name: modules.pop(name) for name in names}
            self._visible = set(loaded - others)
            self.asked_by_host.clear()
            modules.update(self.hidden)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._threads.remove(_thread_id())
            if self._threads:
                return
            modules = sys.modules
            ours = _PACKAGES.intersection(modules) - self._visible - self.asked_by_host
            names = [name for name in list(modules) if _top(name) in ours] if ours else []
            self.hidden = {name: modules.pop(name) for name in names}
            modules.update(self._displaced)
            self._displaced = {}


our_imports = _OurImports()
_handed: "dict[str, dict[str, ModuleType]]" = {}  # Each of those, with its submodules.


def find_ours(name: str) -> "ModuleSpec | None":
    """Where a top-level module is for us: the project's folders are searched last."""
    # A build of Python adds private modules of its own, which `stdlib_module_names` lacks.
    if name[0] == "_" and _PATH_FINDER.find_spec(name, [_STANDARD_FOLDER]):
        _PACKAGES.add(name)
    if name not in _PACKAGES or _MACHINERY.BuiltinImporter.find_spec(name):
        return None
    spec: ModuleSpec | None = _MACHINERY.FrozenImporter.find_spec(name)
    folders = [each for each in sys.path if type(each) is str]
    return spec or _PATH_FINDER.find_spec(name, sorted(folders, key=_rank))


def our_copy(name: str) -> "ModuleType | None":
    """The module that the host would be handed, if it asked for that very file."""
    if name in _handed and "orjson" in our_imports.hidden:
        return _handed[name][name]
    return our_imports.hidden.get(name)


def hand_over(name: str) -> None:
    """Show a hidden package, and import for the host what loading it would have."""
    hidden = our_imports.hidden
    shown = {each: hidden.pop(each) for each in list(hidden) if _top(each) == name}
    if name in _BOUND_BY_ORJSON:
        shown = _handed.setdefault(name, shown)
    sys.modules.update(shown)
    for value in [value for module in shown.values() for value in vars(module).values()]:
        if type(value) is _MODULE or callable(value):
            used = _top(getattr(value, "__module__" if callable(value) else "__name__", None))
            if used in hidden and used not in sys.modules:
                _MACHINERY._gcd_import(used)


def _top(name: object) -> str:
    return name.partition(".")[0] if type(name) is str else ""


def _is_impostor(name: str) -> bool:
    module = sys.modules.get(name)
    if not issubclass(type(module), _MODULE):  # A mock, or None to make an import fail.
        return True
    file = object.__getattribute__(module, "__dict__").get("__file__")
    if type(file) is not str:
        return False
    if name in _DEPENDENCIES:  # Ours are packages. Where they are installed, we cannot know.
        return not file.endswith("__init__.py")
    return _rank(file) > 0


def _rank(path: str) -> int:
    if any(folder in path for folder in _INSTALLED):
        return 1
    if path.startswith(_STANDARD_FOLDER) or "lib-dynload" in path or f"{os.sep}DLLs" in path:
        return 0
    return 1 if path == _OUR_SITE else 2
