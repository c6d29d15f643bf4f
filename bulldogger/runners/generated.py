"""Find the values behind a test whose name was generated, as `test_login_0_hunter22` is.

Decorators such as `parameterized.expand`, and loops that call `setattr`, all work alike: they make
a function that holds the values in its closure, its defaults or its attributes.
"""

import contextlib
import functools
import re
from collections.abc import Mapping
from types import FunctionType, MethodType
from typing import Any

from bulldogger.runners.events import Parameters
from bulldogger.values.classes import namespace_of

_MOST_FUNCTIONS = 8
_NUMBERED = re.compile(r"_\d+_")  # As in `Login_0_ann`, a class made from values.


def generated_parameters(test_id: str, function: Any, owner: type | None = None) -> Parameters:
    """`test_id` ends with the function's name, or with that and some values."""
    function = function.__func__ if type(function) is MethodType else function
    class_start = _generated_class_start(test_id, owner)
    name = function.__code__.co_name if type(function) is FunctionType else None
    if class_start is None and (function is None or test_id.endswith((f".{name}", f":{name}"))):
        return Parameters()
    functions, values = _held_by(function)
    values += [named for each in functions for named in _as_arguments(each, values)]
    if class_start is not None and owner is not None:
        return Parameters(test_id[class_start:], [dict(namespace_of(owner)), *values])
    names = [each.__code__.co_name for each in functions]
    for name in (*sorted(names, key=len, reverse=True), "test"):
        start = max(test_id.rfind(f".{name}"), test_id.rfind(f"::{name}") + 1)
        if start > 0:
            return Parameters(test_id[start + 1 + len(name) :], values)
    return Parameters()


def is_numbered(name: str) -> bool:
    return _NUMBERED.search(name) is not None


def _generated_class_start(test_id: str, owner: type | None) -> int | None:
    numbered = owner and _NUMBERED.search(owner.__name__)
    start = test_id.rfind(owner.__name__) if owner and numbered else -1
    return start + numbered.start() if numbered and start >= 0 else None


def _held_by(outermost: Any) -> tuple[list[FunctionType], list[Mapping[str, Any]]]:
    """The functions that this one is made of, and the values that each holds."""
    callables = [outermost]
    values: list[Mapping[str, Any]] = []
    for each in callables:
        if type(each) is functools.partial or type(each) is functools.partialmethod:
            held = {"function": each.func, "arguments": each.args, **each.keywords}
        elif type(each) is FunctionType:
            held = _variables_of(each)
        else:
            continue
        values.append(held)
        inner = [value for value in held.values() if callable(value)]
        callables += inner[: _MOST_FUNCTIONS - len(callables)]
    return [each for each in callables if type(each) is FunctionType], values


def _variables_of(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    defaults = function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
    held = dict(zip(names, defaults, strict=False))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # An empty cell.
            held[name] = cell.cell_contents
    return held | (function.__kwdefaults__ or {}) | function.__dict__


def _as_arguments(function: FunctionType, held: list[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Each held sequence that would fill the function's parameters, by their names."""
    code = function.__code__
    names = [name for name in code.co_varnames[: code.co_argcount] if name not in ("self", "cls")]
    found = [value for values in held for value in values.values() if _is_sequence(value)]
    found += [part for each in found for part in each[:2] if _is_sequence(part)]  # (args, kwargs)
    return [dict(zip(names, each[: len(names)], strict=False)) for each in found if names]


def _is_sequence(value: Any) -> bool:
    return type(value) is list or issubclass(type(value), tuple)
