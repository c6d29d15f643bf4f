"""What a code object says of its function, the same on every Python."""

import re
from inspect import (
    CO_ASYNC_GENERATOR,
    CO_GENERATOR,
    CO_ITERABLE_COROUTINE,
    CO_OPTIMIZED,
    CO_VARARGS,
    CO_VARKEYWORDS,
)
from types import CodeType, FunctionType

from bulldogger.values.classes import printable

GENERATOR_FLAGS = CO_GENERATOR | CO_ASYNC_GENERATOR | CO_ITERABLE_COROUTINE

# These have frames of their own only before 3.12.
_COMPREHENSIONS = re.compile(r"(\.<locals>)?(\.?<(list|set|dict)comp>)+$|<(list|set|dict)comp>\.")


def is_function(code: CodeType) -> bool:
    """False for module and class bodies, comprehensions, and the scopes of annotations."""
    name = code.co_name
    is_written = name == "<lambda>" or not (name.startswith("<") or name == "__annotate__")
    return is_written and bool(code.co_flags & CO_OPTIMIZED) and ".format" not in code.co_varnames


def function_name(code: CodeType) -> str:
    """The qualified name. A comprehension goes by that of the code around it."""
    name = code.co_qualname
    return printable(_COMPREHENSIONS.sub("", name) or "<module>" if "comp>" in name else name)


def parameters_of(code: CodeType, function: FunctionType | None = None) -> list[tuple[str, str]]:
    """Kinds and names, in the order of the signature. Only the function knows the defaults."""
    names = code.co_varnames
    positional, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    required = positional - len(getattr(function, "__defaults__", None) or ())
    with_default = getattr(function, "__kwdefaults__", None) or {}
    starred = iter(names[named:])
    found = [("req" if place < required else "opt", names[place]) for place in range(positional)]
    if code.co_flags & CO_VARARGS:
        found.append(("rest", next(starred)))
    found += [
        ("key" if name in with_default else "keyreq", name) for name in names[positional:named]
    ]
    if code.co_flags & CO_VARKEYWORDS:
        found.append(("keyrest", next(starred)))
    return found
