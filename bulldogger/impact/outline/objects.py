"""Which objects a top-level statement makes, and which it may change without showing it."""

import ast
from collections.abc import Container

from bulldogger.impact.outline.scan import Dotted, Scan, dotted_of

_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_PARTS = (ast.Name, ast.Attribute, ast.Subscript)
# Calls that leave what they are given as it was, or whose result never changes.
_PURE = {
    *("len", "list", "tuple", "set", "frozenset", "dict", "sorted", "str", "int", "min", "max"),
    *("sum", "zip", "map", "enumerate", "isinstance", "print", "compile", "object", "TypeVar"),
    *("keys", "values", "items", "copy", "join", "format", "namedtuple", "Path", "getenv"),
    *("getLogger", "field", "auto", "range", "float", "dirname", "abspath", "resolve"),
}


def makes_object(node: ast.stmt) -> bool:
    value = _assigned(node)
    if isinstance(value, ast.Call):
        return not _is_pure(value) or dotted_of(value) in (("list",), ("set",), ("dict",))
    return isinstance(value, _CONTAINERS + _PARTS)


def only_pure_calls(scan: Scan) -> bool:
    return all(map(_is_pure, scan.calls))


def handled(node: ast.stmt, scan: Scan) -> list[Dotted]:
    """`a` in `f(a)`, `a.f()` and `b = a[0]`."""
    given: list[ast.expr | None] = [_assigned(node)]
    for call in scan.calls:
        if not _is_pure(call):
            given += [*call.args, *(keyword.value for keyword in call.keywords)]
            given.append(call.func.value if isinstance(call.func, ast.Attribute) else None)
    return [dotted for each in given if isinstance(each, _PARTS) and (dotted := dotted_of(each))]


def borrowed(node: ast.stmt, imported: Container[str]) -> dict[str, Dotted]:
    """The name that is set to another module's own object, as by `logging.getLogger()`."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Attribute() | ast.Call() as value):
            dotted = dotted_of(value)
            is_shared = dotted and (
                isinstance(value, ast.Attribute) or dotted[-1].startswith("get")
            )
            if is_shared and dotted[0] in imported:
                return {name: dotted}
    return {}


def _assigned(node: ast.stmt) -> ast.expr | None:
    return node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None


def _is_pure(call: ast.Call) -> bool:
    return not _PURE.isdisjoint(dotted_of(call)[-1:])
