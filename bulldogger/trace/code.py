"""What a code object says of its function, the same on every Python."""

import dis
import re
from collections.abc import Iterator
from inspect import (
    CO_ASYNC_GENERATOR,
    CO_GENERATOR,
    CO_ITERABLE_COROUTINE,
    CO_OPTIMIZED,
    CO_VARARGS,
    CO_VARKEYWORDS,
)
from itertools import pairwise
from types import CodeType, FunctionType

from bulldogger.base.terminal import printable
from bulldogger.project.layout import Project

GENERATOR_FLAGS = CO_GENERATOR | CO_ASYNC_GENERATOR | CO_ITERABLE_COROUTINE

# These have frames of their own only before 3.12.
_COMPREHENSIONS = re.compile(r"(\.<locals>)?(\.?<(list|set|dict)comp>)+$|<(list|set|dict)comp>\.")
_LOADS_VARIABLE = ("LOAD_FAST", "STORE_FAST_LOAD", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_NAME")
_NAMES_MEMBER = ("STORE_ATTR", "LOAD_ATTR", "LOAD_METHOD", "LOAD_CONST")
_WITHIN_A_CHAIN = ("BINARY_SUBSCR", "BINARY_OP", "PRECALL", "CALL")


def is_function(code: CodeType) -> bool:
    """False for module and class bodies, comprehensions, and the scopes of annotations."""
    name = code.co_name
    is_written = name == "<lambda>" or not (name.startswith("<") or name == "__annotate__")
    return is_written and bool(code.co_flags & CO_OPTIMIZED) and ".format" not in code.co_varnames


def function_name(code: CodeType) -> str:
    """The qualified name. A comprehension goes by that of the code around it."""
    name = code.co_qualname
    return printable(_COMPREHENSIONS.sub("", name) or "<module>" if "comp>" in name else name)


def path_of(code: CodeType, project: Project) -> str:
    return printable(project.relative(code.co_filename))


def function_id(code: CodeType, project: Project) -> str:
    """`shop.py:Gateway.charge`. With `#2` after it, that is the id of its second call in a test."""
    return f"{path_of(code, project)}:{function_name(code)}"


def is_project_function(code: CodeType, project: Project) -> bool:
    return is_function(code) and project.owns(code.co_filename)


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


def chains_in(code: CodeType) -> Iterator[tuple[str, ...]]:
    """The attributes and keys that the code uses: `(a, b)` and `(a, b, c)` for `a.b["c"]`."""
    chain: tuple[str, ...] = ()
    for step in _instructions(code):
        name = step.argval
        if step.opname.startswith(_LOADS_VARIABLE):
            chain = (name if type(name) is str else name[-1],)  # One instruction may load two.
        elif chain and step.opname in _NAMES_MEMBER and type(name) is str:
            if name != "get":
                chain += (name,)
                yield chain
        elif step.opname not in _WITHIN_A_CHAIN:
            chain = ()


def calls_locals(code: CodeType) -> bool:
    """Whether the code calls `locals()`, or `vars()` without an argument."""
    return "locals" in code.co_names or (
        "vars" in code.co_names
        and any(
            first.argval == "vars" and "CALL" in second.opname
            for first, second in pairwise(_instructions(code))
        )
    )


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    return (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
