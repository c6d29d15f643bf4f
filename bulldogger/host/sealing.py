"""Keep a test's mocks from seeing our calls, or changing what they do.

We work in the middle of tests, under `patch("os.fspath")`, `patch("re.compile")` or even
`patch("builtins.len")`. A passing test may count that mock's calls. So our modules get their own
copy of the builtins, whose `__import__` gives them copies of a few standard modules. In a copy each
function is made anew with the copy as its globals, so `os.path.join` there calls the real
`os.fspath`. To patch a module for the host, take it from `sys.modules`.
"""

import builtins
import sys

from bulldogger.host.isolation import our_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_SEALED = frozenset(
    (
        *("os", "posixpath", "ntpath", "genericpath", "stat", "glob", "fnmatch", "shlex"),
        *("re", "re._compiler", "re._parser", "tokenize", "dis"),
    )
)
_MODULE = type(sys)
_FUNCTION = type(lambda: None)
_real_import = builtins.__import__
_copies: "dict[int, Any]" = {}  # By the module's id.
_imported: "dict[tuple[str, Sequence[str] | None], Any]" = {}


class _Copy:
    """Not a module, or pyfakefs would find it among our globals and replace it."""


def _import(
    name: str,
    globals: "Any" = None,
    locals: "Any" = None,
    fromlist: "Any" = (),
    level: int = 0,
) -> "Any":
    # C code passes a list, and then looks in `sys.modules` itself.
    if level or type(fromlist) is list or name.partition(".")[0] == "bulldogger":
        return _real_import(name, globals, locals, fromlist, level)
    if (name, fromlist) not in _imported:
        with our_imports:
            _imported[name, fromlist] = _sealed(_real_import(name, None, None, fromlist))
    return _imported[name, fromlist]


OUR_BUILTINS = {**vars(builtins), "__import__": _import}


def _sealed(module: "Any") -> "Any":
    if type(module) is not _MODULE or module.__name__ not in _SEALED:
        return module
    if id(module) not in _copies:
        copy = _copies[id(module)] = _Copy()
        original, namespace = vars(module), vars(copy)
        namespace["__builtins__"] = OUR_BUILTINS
        for name, value in list(original.items()):
            namespace.setdefault(name, _made_anew(value, original, namespace))
        namespace["__original__"] = module  # Held, so that its id stays its own.
    return _copies[id(module)]


def _made_anew(value: "Any", original: "dict[str, Any]", namespace: "dict[str, Any]") -> "Any":
    if type(value) is _FUNCTION:
        home = value.__globals__
        if home is not original:  # As `posixpath` has `exists` from `genericpath`.
            other = _sealed(sys.modules.get(home.get("__name__", "")))
            if type(other) is not _Copy:
                return value
            namespace = vars(other)
        function = _FUNCTION(value.__code__, namespace, None, value.__defaults__, value.__closure__)
        function.__kwdefaults__ = value.__kwdefaults__
        return function
    if type(value) is type and value.__module__ == "re._parser" and value.__bases__ == (object,):
        members = {name: each for name, each in vars(value).items() if name != "__dict__"}
        anew = {name: _made_anew(each, original, namespace) for name, each in members.items()}
        return type(value.__name__, (), anew) if original["__name__"] == "re._parser" else value
    return dict(value) if type(value) is dict else _sealed(value)  # Such as the cache of `re`.
