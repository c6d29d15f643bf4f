"""Check a target whose module is not loaded, without running that module."""

import functools
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from inspect import CO_OPTIMIZED
from pkgutil import iter_modules
from types import CodeType

from bulldogger.base.errors import UserError
from bulldogger.host.isolation import our_imports
from bulldogger.host.paths import STANDARD_FOLDER
from bulldogger.project.layout import Project
from bulldogger.source.files import python_files
from bulldogger.source.modules import ModuleMap
from bulldogger.source.parse import SourceError, read_source
from bulldogger.source.text import line_at
from bulldogger.trace.code import is_function
from bulldogger.trace.probe import targets
from bulldogger.trace.probe.targets import ProbeTarget

UNKNOWN_MODULE = "unknown_module"

_ACTS_ON_IMPORT = ("antigravity", "this", "idlelib")


def check(target: ProbeTarget, project: Project) -> None:
    """Raise `UserError` if the target is surely wrong. What a module imports stays in doubt."""
    if target.module == "__main__":
        return
    spec = _find_spec(target.module)
    origin = (spec and spec.origin) or ""
    if _is_standard(target.module, origin):
        targets.resolve(target, vars(importlib.import_module(target.module)))
    elif origin.endswith(tuple(EXTENSION_SUFFIXES)):
        raise targets.written_in_c(target)
    elif origin.endswith(".py"):
        _check_source(target, origin)
    elif not origin:
        _check_project(target, project)


def _find_spec(module: str) -> ModuleSpec | None:
    """`importlib.util.find_spec` would import the packages above it."""
    top, *others = module.split(".")
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    spec = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)
    for name in others:
        folders = _folders_of(spec)
        spec = PathFinder.find_spec(name, folders) if folders else None
    return spec


def _folders_of(spec: ModuleSpec | None) -> list[str]:
    return list(spec.submodule_search_locations or ()) if spec else []


def _is_standard(module: str, origin: str) -> bool:
    top = module.partition(".")[0]
    is_shipped = origin in ("built-in", "frozen") or origin.startswith(STANDARD_FOLDER)
    return is_shipped and top in sys.stdlib_module_names and top not in _ACTS_ON_IMPORT


def _check_project(target: ProbeTarget, project: Project) -> None:
    """A runner puts folders on `sys.path` that are not there yet."""
    paths = python_files(project)
    modules = ModuleMap(paths, os.path.basename(project.root))
    stem = "/" + target.module.replace(".", "/")
    files = [path for path in paths if f"/{path}".endswith((f"{stem}.py", f"{stem}/__init__.py"))]
    files = files or [path for path in paths if modules.name(path) == target.module]
    if len(files) == 1:
        _check_source(target, os.path.join(project.root, files[0]))
    elif not files:
        known = [*map(modules.name, paths), *_neighbours(target.module)]
        spelled = [f"{name}:{target.name}" for name in targets.nearest(target.module, known)]
        remedy = targets.did_you_mean(spelled) or "Name the module as `import` does."
        raise UserError(UNKNOWN_MODULE, f"There is no module {target.module!r}.", remedy)


def _neighbours(module: str) -> Sequence[str]:
    package = module.rpartition(".")[0]
    if not package:
        return [each.name for each in iter_modules()]
    folders = _folders_of(_find_spec(package))
    return [each.name for each in iter_modules(folders, f"{package}.")] if folders else []


def _check_source(target: ProbeTarget, path: str) -> None:
    try:
        module = _compiled(read_source(path))
    except (SourceError, SyntaxError, ValueError):
        return  # Importing it will say what is wrong.
    codes = {code.co_qualname: code for code in targets.codes_in(module)}
    functions = [name for name, code in codes.items() if is_function(code)]
    if target.name in functions:
        return
    if target.name in codes:
        inside = [name.removeprefix(f"{target.name}.") for name in functions]
        raise targets.is_a_class(
            target, [name for name in inside if f"{target.name}.{name}" in codes]
        )
    if not _may_bind(module, target.name.partition(".")[0]):
        raise targets.unknown(target, functions)
    owner, _, member = target.name.rpartition(".")
    is_closed = _is_closed_class(codes.get(owner), path)
    if is_closed and member not in (*codes[owner].co_names, *module.co_names):
        raise targets.unknown(target, functions)


@functools.lru_cache(maxsize=16)
def _compiled(source: bytes) -> CodeType:
    with our_imports, warnings.catch_warnings(action="ignore"):
        return compile(source, "<target>", "exec", dont_inherit=True)


def _may_bind(module: CodeType, name: str) -> bool:
    is_dynamic = not {"__getattr__", "globals", "exec", "setattr"}.isdisjoint(module.co_names)
    return is_dynamic or ("*",) in module.co_consts or name in module.co_names


def _is_closed_class(code: CodeType | None, path: str) -> bool:
    """Whether it is written `class Name:`, so that it inherits nothing and has no decorator."""
    if code is None or code.co_flags & CO_OPTIMIZED:
        return False
    return line_at(path, code.co_firstlineno).split(":")[0].split() == ["class", code.co_name]
