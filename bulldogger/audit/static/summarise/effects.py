"""What builtins, containers and stores do with expressions that are already lowered."""

import ast
from collections.abc import Sequence

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.summarise.builder import ScopeBuilder
from bulldogger.audit.static.summary import Expr

_INERT = {"isinstance", "issubclass", "str", "repr", "int", "float", "round", "abs", "range"}
_MEASURING = {"len", "bool"}
_REDUCERS = {"sum", "any", "all", "dict"}
_COLLECTORS = {"list", "tuple", "set", "frozenset", "sorted", "reversed"}
_PICKERS = {"next", "min", "max"}
_PAIRING = {"enumerate", "zip", "map", "filter"}
_REFLECTING = {"getattr", "hasattr", "setattr", "property", "type"}
BUILTINS = _INERT | _MEASURING | _REDUCERS | _COLLECTORS | _PICKERS | _PAIRING | _REFLECTING
_ADDING = {"append", "appendleft", "add", "insert", "setdefault"}


def key_of(expr: Expr) -> object:
    return expr[1] if expr[0] == s.CONSTANT else None


def read(expr: Expr, name: str, node: ast.expr, scope: ScopeBuilder) -> Expr:
    if scope.is_function and expr[0] != s.OTHER and not name.isupper():
        scope.add_access(name, s.READ, expr, node)
    return expr


def iterate(iterable: Expr, node: ast.expr, scope: ScopeBuilder) -> Expr:
    """Note that the iterable is consumed here, and give its items."""
    if iterable[0] in (s.OTHER, s.CONSTANT):
        return s.UNKNOWN
    if iterable[0] != s.ITEMS and scope.is_function:
        scope.add_site(s.ITERATE, iterable, node.func if type(node) is ast.Call else node)
    return (s.EACH, iterable)


def sequence_of(item: Expr) -> Expr:
    return container_of([(None, item)], False)


def container_of(entries: Sequence[tuple[object, Expr]], is_mapping: bool) -> Expr:
    kept = tuple([entry for entry in entries if entry[1][0] not in (s.OTHER, s.CONSTANT)])
    return (s.ITEMS, kept, is_mapping) if kept else s.PLAIN


def store(
    owner_node: ast.expr, owner: Expr, name: str, value: Expr, node: ast.expr, scope: ScopeBuilder
) -> None:
    scope.add_access(f"{name}=", s.STORE, (s.ATTRIBUTE, owner, name, value), node)
    scope.latest.pop(id(scope.file.attribute(owner, name)), None)
    if holder := scope.class_of(owner_node):
        scope.add_field(holder, name, value)
    else:
        scope.mention(f"{name}=")


def note_effect(
    method: ast.Attribute, arguments: tuple[Expr, ...], first: ast.expr, scope: ScopeBuilder
) -> None:
    """What a method of a container, string or socket does with its arguments."""
    if method.attr in _ADDING:
        add_item(method.value, None, arguments[-1], method.attr == "setdefault", scope)
    elif method.attr == "extend":
        add_item(method.value, None, iterate(arguments[0], first, scope), False, scope)
    elif method.attr == "join" and type(method.value) is ast.Constant:
        iterate(arguments[0], first, scope)
    elif method.attr in ("setblocking", "settimeout") and key_of(arguments[0]) == 0:
        _add_value(method.value, (s.FACT, "nonblocking"), scope)


def add_item(
    container: ast.expr, key: object, item: Expr, is_mapping: bool, scope: ScopeBuilder
) -> None:
    if item[0] not in (s.OTHER, s.CONSTANT):
        _add_value(container, (s.ITEMS, ((key, item),), is_mapping), scope)


def _add_value(target: ast.expr, value: Expr, scope: ScopeBuilder) -> None:
    if type(target) is ast.Name and (holder := scope.holder_of(target.id)):
        scope.add_to(holder, target.id, value)
    elif type(target) is ast.Attribute and (holder := scope.class_of(target.value)):
        scope.add_field(holder, target.attr, value)


def builtin(
    name: str, node: ast.Call, arguments: Sequence[Expr], key: Expr, scope: ScopeBuilder
) -> Expr:
    if name in _INERT or not arguments:
        return s.PLAIN
    if name in _MEASURING:
        if arguments[0][0] == s.CALL:  # A lazy query runs when it is measured.
            scope.add_site(
                s.CALLED, (s.CALL, scope.file.attribute(arguments[0], "__len__"), (), ()), node
            )
        return s.PLAIN
    if name in _REFLECTING:
        return _reflection(name, node, arguments, scope)
    if name in ("map", "filter"):
        item = iterate(arguments[-1], node.args[-1], scope)
        result = _apply(arguments[0], item, node, scope)
        return sequence_of(result if name == "map" else item)
    if name == "zip":
        items = [iterate(*pair, scope) for pair in zip(arguments, node.args, strict=True)]
        return sequence_of((s.ITEMS, tuple(enumerate(items)), False))
    item = iterate(arguments[0], node.args[0], scope)
    _apply(key, item, node, scope)
    if name == "all" and arguments[0][0] == s.ITEMS:
        test: Expr = arguments[0][1][0][1]
        if test[0] == s.CALL and test[1][-1] == "done":  # `all(x.done() for x in futures)`
            return test
    if name == "enumerate":
        return sequence_of((s.ITEMS, ((1, item),), False))
    if name in _COLLECTORS:
        return sequence_of(item)
    return (s.EITHER, (item, s.PLAIN)) if name in _PICKERS else s.PLAIN


def _apply(function: Expr, item: Expr, node: ast.Call, scope: ScopeBuilder) -> Expr:
    if function[0] in (s.OTHER, s.CONSTANT):
        return s.UNKNOWN
    call = (s.CALL, function, (item,), ())
    scope.add_site(s.CALLED, call, node)
    return call


def _reflection(
    function: str, node: ast.Call, arguments: Sequence[Expr], scope: ScopeBuilder
) -> Expr:
    match function, node.args:
        case "property", _:
            return (s.PROPERTY, arguments[0])
        case "type", [_]:
            return scope.file.attribute(arguments[0], "__class__")
        case "setattr", [owner, ast.Constant(str(name)), _] if name.isidentifier():
            store(owner, arguments[0], name, arguments[2], node, scope)
        case _, [_, ast.Constant(str(name)), *_] if name.isidentifier():
            found = read(scope.file.attribute(arguments[0], name), name, node, scope)
            return (s.EITHER, (found, *arguments[2:])) if function == "getattr" else s.PLAIN
        case "getattr", [_, _, *_]:
            return scope.file.attribute(arguments[0], s.COMPUTED_NAME)
    return s.UNKNOWN
