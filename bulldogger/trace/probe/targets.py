"""From `module:qualified.name` to its function, running none of the project's code."""

import difflib
import functools
import gc
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from bulldogger.base.errors import UserError
from bulldogger.values.classes import (
    class_name,
    field,
    instance_dict,
    layout_of,
    mro_of,
    namespace_of,
)

_EXAMPLE = (
    "Write it as module:function or module:Class.method, such as shop.billing:Invoice.amount."
)
_MOST_SEARCHED = 200
_C_FUNCTIONS = {
    *("builtin_function_or_method", "method_descriptor", "classmethod_descriptor", "ufunc"),
    *("wrapper_descriptor", "method-wrapper", "getset_descriptor", "cython_function_or_method"),
}
_ACCESSORS = {"fget": "fget", "getter": "fget", "fset": "fset", "setter": "fset"}
_ACCESSORS |= {"fdel": "fdel", "deleter": "fdel"}

Namespace = Mapping[Any, Any]


@dataclass(frozen=True)
class ProbeTarget:
    text: str
    module: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "ProbeTarget":
        module, colon, name = (part.strip() for part in text.partition(":"))
        words = [*module.split("."), *name.replace(".<locals>.", ".").split(".")]
        is_dotted = all(word.replace("-", "_").isidentifier() for word in words)
        if colon and is_dotted and not module.endswith(".py"):
            return cls(text, module, name)
        raise UserError("bad_target", f"{text!r} is not a probe target.", _respelled(text))

    def is_module(self, namespace: Namespace) -> bool:
        """Whether these are the globals of the target's module, which may run as a script."""
        name = dict.get(namespace, "__name__")  # type: ignore[call-overload]
        if type(name) is not str:
            return False
        if name == "__main__" and self.module != name:
            spec, file = namespace.get("__spec__"), namespace.get("__file__")
            if spec is not None:
                return bool(field(spec, "name") == self.module)
            ending = f"/{self.module.replace('.', '/')}.py"
            return type(file) is str and f"/{file}".replace("\\", "/").endswith(ending)
        return name == self.module

    def loaded_module(self) -> Namespace | None:
        for name in (self.module, "__main__"):
            if issubclass(type(module := sys.modules.get(name)), ModuleType):
                namespace = instance_dict(module)
                if name == self.module or self.is_module(namespace):
                    return namespace
        return None


@dataclass(frozen=True)
class Resolved:
    code: CodeType
    function: FunctionType | None  # None for a nested function, which may not exist yet.


def resolve(target: ProbeTarget, namespace: Namespace) -> Resolved:
    """The target in its module's globals, under any decorators."""
    path, _, nested = target.name.partition(".<locals>.")
    parts = path.split(".")
    members, value = namespace, None
    for position, part in enumerate(parts):
        mangled = f"_{parts[position - 1].lstrip('_')}{part}"
        if part not in members and not (position and part.startswith("__") and mangled in members):
            prefix = "".join(f"{each}." for each in parts[:position])
            raise unknown(target, _names_in(members, prefix))
        value = members[part if part in members else mangled]
        members = _members(value) if position < len(parts) - 1 else {}
    function = _function_in(value, parts[-1])
    if function is None:
        raise _not_a_function(target, value)
    if not nested:
        return Resolved(function.__code__, function)
    outer = function.__code__.co_qualname
    inner = {
        path + code.co_qualname.removeprefix(outer): code for code in codes_in(function.__code__)
    }
    if target.name not in inner:
        raise unknown(target, inner)
    return Resolved(inner[target.name], None)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant
            yield from codes_in(constant)


def unknown(target: ProbeTarget, names: Iterable[str]) -> UserError:
    spelled = [f"{target.module}:{name}" for name in nearest(target.name, names)]
    remedy = did_you_mean(spelled) or _EXAMPLE
    return UserError("unknown_target", f"{target.module} has no function {target.name!r}.", remedy)


def written_in_c(target: ProbeTarget) -> UserError:
    return UserError(
        "c_function",
        f"{target.text} is a C function, and Python gives no arguments or results for those.",
        "Probe the Python function that calls it.",
    )


def is_a_class(target: ProbeTarget, methods: Iterable[str]) -> UserError:
    spelled = [f"{target.module}:{target.name}.{name}" for name in methods]
    remedy = f"Name one of its methods: {', '.join(spelled[:5])}." if spelled else _EXAMPLE
    return UserError("unknown_target", f"{target.text} is a class, not a function.", remedy)


def nearest(wanted: str, names: Iterable[str]) -> list[str]:
    """Names that are spelled alike, or have the same last part."""
    by_lower = {name.lower(): name for name in names}
    last = wanted.lower().rpartition(".")[2]
    alike = [name for name in by_lower if name.rpartition(".")[2] == last]
    alike += difflib.get_close_matches(wanted.lower(), by_lower, n=3)
    alike = alike or difflib.get_close_matches(wanted.lower(), by_lower, n=3, cutoff=0.2)
    return [by_lower[name] for name in dict.fromkeys(alike)][:3]


def did_you_mean(names: list[str]) -> str:
    return f"Did you mean {' or '.join(names)}?" if names else ""


def _respelled(text: str) -> str:
    """For `shop.billing.Invoice.amount` and `shop/billing.py::amount`."""
    module, _, name = text.strip().replace("::", ":").replace("#", ".").partition(":")
    words = module.removesuffix(".py").removeprefix("src/").replace("/", ".").split(".")
    if not name:
        split = next((at for at, word in enumerate(words) if at and word[:1].isupper()), -1)
        words, name = words[:split], ".".join(words[split:])
    name = name.replace(":", ".").removesuffix("()")
    if words and all(word.isidentifier() for word in (*words, *name.split("."))):
        return did_you_mean([f"{'.'.join(words)}:{name}"])
    return _EXAMPLE


def _members(value: Any) -> Namespace:
    cls = type(value)
    if issubclass(cls, property):
        return {name: vars(property)[slot].__get__(value) for name, slot in _ACCESSORS.items()}
    is_class = issubclass(cls, type)
    members: dict[Any, Any] = {}
    for base in reversed(mro_of(value if is_class else cls)):
        members.update(namespace_of(base))
    return members if is_class else members | instance_dict(value)


def _names_in(members: Namespace, prefix: str) -> Iterator[str]:
    for name, value in list(members.items()):
        if type(name) is not str:
            continue
        if issubclass(type(value), type):
            yield from (f"{prefix}{name}.{method}" for method in _methods(value))
        elif _is_c_function(value) or _unwrapped(value):
            yield prefix + name


def _methods(cls: type) -> list[str]:
    return [name for name, member in _members(cls).items() if _unwrapped(member)]


def _function_in(value: Any, name: str) -> FunctionType | None:
    """The function that was defined under this name, wherever its decorators keep it."""
    unwrapped = _unwrapped(value)
    if unwrapped is not None and unwrapped.__code__.co_name == name:
        return unwrapped
    queue = [value]
    for each in queue:
        if type(each) is FunctionType and each.__code__.co_name == name:
            return each
        if unwrapped is None or "<locals>" in unwrapped.__code__.co_qualname:
            queue += _held_by(each)[: _MOST_SEARCHED - len(queue)]
    return unwrapped


def _unwrapped(value: Any) -> FunctionType | None:
    """The innermost function of the standard wrappers."""
    function = None
    for _ in range(_MOST_SEARCHED):
        cls = type(value)
        if value is None or issubclass(cls, type | ModuleType):
            break
        if cls is FunctionType:
            function = value
        if cls is MethodType or issubclass(cls, staticmethod | classmethod):
            value = field(value, "__func__")
        elif issubclass(cls, property):
            value = field(value, "fget")
        elif issubclass(
            cls, functools.partial | functools.partialmethod | functools.cached_property
        ):
            value = field(value, "func")
        else:
            value = field(value, "__wrapped__")
    return function


def _held_by(value: Any) -> list[Any]:
    cls = type(value)
    if cls is FunctionType:
        return [*(value.__closure__ or ()), value.__dict__]
    if issubclass(cls, type | ModuleType) or _is_c_function(value):
        return []
    held = gc.get_referents(value)
    return held if cls is CellType else [each for each in held if gc.is_tracked(each)]


def _is_c_function(value: Any) -> bool:
    return layout_of(type(value)).name in _C_FUNCTIONS


def _not_a_function(target: ProbeTarget, value: Any) -> UserError:
    if issubclass(type(value), type):
        methods = _methods(value)
        is_builtin = not methods and "__new__" in namespace_of(value)
        return written_in_c(target) if is_builtin else is_a_class(target, methods)
    if any(map(_is_c_function, (value, field(value, "__func__"), field(value, "__wrapped__")))):
        return written_in_c(target)
    return UserError(
        "unknown_target", f"{target.text} is a {class_name(type(value))}, not a function.", _EXAMPLE
    )
