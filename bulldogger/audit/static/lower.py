"""Syntax-tree expressions to those of a summary, noting on the way each site where code runs."""

import ast
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.annotations import TYPING_FORMS, annotation, last_name
from bulldogger.audit.static.draft import Draft
from bulldogger.audit.static.summary import Expr

_INERT = {"isinstance", "issubclass", "str", "repr", "int", "float", "round", "abs", "range"}
_REDUCERS = {"len", "bool", "sum", "any", "all", "dict"}
_COLLECTORS = {"list", "tuple", "set", "frozenset", "sorted", "reversed"}
_PICKERS = {"next", "min", "max"}
_PAIRING = {"enumerate", "zip", "map", "filter"}
_REFLECTING = {"getattr", "hasattr", "setattr", "property"}
_BUILTINS = _INERT | _REDUCERS | _COLLECTORS | _PICKERS | _PAIRING | _REFLECTING
# Calls that take a function and its arguments: the function's position, if it is not `target`.
_DEFERRING = {"partial": 0, "to_thread": 0, "submit": 0, "run_in_executor": 1, "Thread": None}
_ADDING = {"append", "appendleft", "add", "insert", "setdefault"}


def disguise(value: object) -> object:
    """A literal may be a secret. Sixteen bits of a checksum still tell keys and modes apart."""
    if not value or value is True or (type(value) is int and value < 100):
        return value
    return f"#{zlib.crc32(ascii(value).encode()) & 0xFFFF:x}"


def lower(node: ast.expr, scope: Draft) -> Expr:
    return _LOWERERS.get(type(node), _other)(node, scope)


def _other(node: ast.expr, scope: Draft) -> Expr:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            lower(child, scope)
    return s.UNKNOWN


def _name(node: ast.Name, scope: Draft) -> Expr:
    return scope.latest.get(node.id) or scope.file.name(node.id)


def _constant(node: ast.Constant, scope: Draft) -> Expr:
    return s.NONE if node.value is None else (s.CONSTANT, disguise(node.value))


def _text(node: ast.JoinedStr, scope: Draft) -> Expr:
    for part in node.values:
        if type(part) is ast.FormattedValue:
            lower(part.value, scope)
    return s.PLAIN


def _attribute(node: ast.Attribute, scope: Draft) -> Expr:
    return _read(_member(node, scope), node.attr, node, scope)


def _member(node: ast.Attribute, scope: Draft) -> Expr:
    if type(node.value) is ast.Call and last_name(node.value.func) == "super":
        return (s.SUPER, node.attr)
    return scope.file.attribute(lower(node.value, scope), node.attr)


def _read(expr: Expr, name: str, node: ast.expr, scope: Draft) -> Expr:
    if scope.is_function and expr[0] != s.OTHER:
        scope.add_access(name, s.READ, expr, node)
    return expr


def _subscript(node: ast.Subscript, scope: Draft) -> Expr:
    if not scope.is_function and last_name(node.value) in TYPING_FORMS:
        return (s.ALIAS, annotation(node, scope.file))
    container, key = lower(node.value, scope), lower(node.slice, scope)
    _read(scope.file.attribute(container, "__getitem__"), "__getitem__", node, scope)
    if type(node.slice) is ast.Slice or container[0] == s.OTHER:
        return container if container is not s.PLAIN else s.UNKNOWN
    return (s.ITEM, container, key_of(key))


def key_of(expr: Expr) -> object:
    return expr[1] if expr[0] == s.CONSTANT else None


def _await(node: ast.Await, scope: Draft) -> Expr:
    if type(node.value) is ast.Call:
        return _call(node.value, scope, s.AWAITED)
    return lower(node.value, scope)


def _call(node: ast.Call, scope: Draft, action: int = s.CALLED) -> Expr:
    function = node.func
    name = last_name(function)
    if name in _BUILTINS and type(function) is ast.Name and scope.holder_of(name) is None:
        return _builtin(name, node, scope)
    if name == "cast" and len(node.args) == 2 and not scope.class_of(_owner(function)):
        return (s.DECLARED, annotation(node.args[0], scope.file), lower(node.args[1], scope))
    callee = _member(function, scope) if type(function) is ast.Attribute else lower(function, scope)
    arguments = tuple([lower(each, scope) for each in node.args])
    keywords = tuple([(each.arg, lower(each.value, scope)) for each in node.keywords])
    if type(function) is ast.Attribute:
        if arguments:
            _note_effect(function, arguments, node.args[0], scope)
        if type(function.value) in (ast.Constant, ast.JoinedStr):
            return s.PLAIN
    call = (s.CALL, callee, arguments, keywords)
    scope.add_site(action, call, function)
    if callee[0] == s.NAME and any(parameter[0] == name for parameter in scope.parameters):
        scope.runs_arguments = True
    if arguments or keywords:
        scope.mention(name)
        if name in _DEFERRING:
            _note_deferred(name, node, call, scope)
        elif name == "wrap_future" and action == s.AWAITED and arguments:
            scope.require((s.CALL, scope.file.attribute(arguments[0], "done"), (), ()), True)
    return call if callee[0] != s.OTHER else s.UNKNOWN


def _note_deferred(name: str, node: ast.Call, call: Expr, scope: Draft) -> None:
    """The call that `partial(f, x)` or `Thread(target=f, args=(x,))` stands for."""
    at = _DEFERRING[name]
    if at is not None and at < len(node.args):
        function, later = node.args[at], (s.CALL, call[2][at], call[2][at + 1 :], call[3])
    elif target := next((each.value for each in node.keywords if each.arg == "target"), None):
        keywords = dict(call[3])
        packed = keywords.get("args", s.UNKNOWN)
        known = [key for key, _ in packed[1] if type(key) is int] if packed[0] == s.ITEMS else []
        count = max(known, default=-1) + 1
        arguments = tuple((s.ITEM, packed, position) for position in range(count))
        function, later = target, (s.CALL, keywords["target"], arguments, ())
    else:
        return
    scope.add_site(s.DEFERRED, later, function)
    scope.mention(last_name(function))


def _owner(function: ast.expr) -> ast.expr:
    return function.value if type(function) is ast.Attribute else function


def _note_effect(
    method: ast.Attribute, arguments: tuple[Expr, ...], first: ast.expr, scope: Draft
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


def add_item(container: ast.expr, key: object, item: Expr, is_mapping: bool, scope: Draft) -> None:
    if item[0] not in (s.OTHER, s.CONSTANT):
        _add_value(container, (s.ITEMS, ((key, item),), is_mapping), scope)


def _add_value(target: ast.expr, value: Expr, scope: Draft) -> None:
    if type(target) is ast.Name and (holder := scope.holder_of(target.id)):
        scope.add_to(holder, target.id, value)
    elif type(target) is ast.Attribute and (holder := scope.class_of(target.value)):
        scope.add_field(holder, target.attr, value)


def _builtin(name: str, node: ast.Call, scope: Draft) -> Expr:
    arguments = [lower(each, scope) for each in node.args]
    keywords = {each.arg: lower(each.value, scope) for each in node.keywords}
    if name in _INERT or not arguments:
        return s.PLAIN
    if name in _REFLECTING:
        return _reflection(name, node, arguments, scope)
    if name in ("map", "filter"):
        item = iterate(arguments[-1], node.args[-1], scope)
        result = _apply(arguments[0], item, node, scope)
        return _sequence_of(result if name == "map" else item)
    if name == "zip":
        items = [iterate(*pair, scope) for pair in zip(arguments, node.args, strict=True)]
        return _sequence_of((s.ITEMS, tuple(enumerate(items)), False))
    item = iterate(arguments[0], node.args[0], scope)
    _apply(keywords.get("key", s.NONE), item, node, scope)
    if name == "enumerate":
        return _sequence_of((s.ITEMS, ((1, item),), False))
    if name in _COLLECTORS:
        return _sequence_of(item)
    return (s.EITHER, (item, s.PLAIN)) if name in _PICKERS else s.PLAIN


def _apply(function: Expr, item: Expr, node: ast.Call, scope: Draft) -> Expr:
    if function[0] in (s.OTHER, s.CONSTANT):
        return s.UNKNOWN
    call = (s.CALL, function, (item,), ())
    scope.add_site(s.CALLED, call, node)
    return call


def _reflection(builtin: str, node: ast.Call, arguments: list[Expr], scope: Draft) -> Expr:
    match builtin, node.args:
        case "property", _:
            return (s.PROPERTY, arguments[0])
        case "setattr", [owner, ast.Constant(str(name)), _] if name.isidentifier():
            store(owner, arguments[0], name, arguments[2], node, scope)
        case _, [_, ast.Constant(str(name)), *_] if name.isidentifier():
            found = _read(scope.file.attribute(arguments[0], name), name, node, scope)
            return (s.EITHER, (found, *arguments[2:])) if builtin == "getattr" else s.PLAIN
    return s.UNKNOWN


def iterate(iterable: Expr, node: ast.expr, scope: Draft) -> Expr:
    """Note that the iterable is consumed here, and give its items."""
    if iterable[0] in (s.OTHER, s.CONSTANT):
        return s.UNKNOWN
    if iterable[0] != s.ITEMS and scope.is_function:
        scope.add_site(s.ITERATE, iterable, node.func if type(node) is ast.Call else node)
    return (s.EACH, iterable)


def _starred(node: ast.Starred, scope: Draft) -> Expr:
    iterate(lower(node.value, scope), node.value, scope)
    return s.SPREAD


def _sequence_of(item: Expr) -> Expr:
    return _container([(None, item)], False)


def _container(entries: Sequence[tuple[object, Expr]], is_mapping: bool) -> Expr:
    kept = tuple([entry for entry in entries if entry[1][0] not in (s.OTHER, s.CONSTANT)])
    return (s.ITEMS, kept, is_mapping) if kept else s.PLAIN


def _tuple(node: ast.Tuple, scope: Draft) -> Expr:
    items = [lower(each, scope) for each in node.elts]
    spread = any(item is s.SPREAD for item in items)
    return _container([(None if spread else at, item) for at, item in enumerate(items)], False)


def _list(node: ast.List | ast.Set, scope: Draft) -> Expr:
    return _container([(None, lower(each, scope)) for each in node.elts], False)


def _dict(node: ast.Dict, scope: Draft) -> Expr:
    entries = [
        (key_of(lower(key, scope)), lower(value, scope))
        if key is not None
        else (None, (s.ITEM, lower(value, scope), None))
        for key, value in zip(node.keys, node.values, strict=True)
    ]
    return _container(entries, True)


def _comprehension(node: ast.ListComp | ast.DictComp, scope: Draft) -> Expr:
    branch = scope.open_branch()
    for loop in node.generators:
        iterable = lower(loop.iter, scope)
        item = (s.EACH, iterable) if loop.is_async else iterate(iterable, loop.iter, scope)
        assign(loop.target, item, scope)
        for test in loop.ifs:
            scope.require(lower(test, scope), True)
    if isinstance(node, ast.DictComp):
        lower(node.key, scope)
        # From Python 3.15, `{**x for x in y}` has no value.
        result = _container([(None, lower(node.value, scope))] if node.value else [], True)
    else:
        result = _sequence_of(lower(node.elt, scope))
    scope.close_branch(branch)
    return result


def _binary(node: ast.BinOp, scope: Draft) -> Expr:
    left, right = lower(node.left, scope), lower(node.right, scope)
    if type(node.op) is ast.Div and left[0] not in (s.OTHER, s.CONSTANT):
        return (s.CALL, scope.file.attribute(left, "__truediv__"), (), ())
    if type(node.op) is ast.BitOr:  # Flags, or a union of classes.
        return (s.EITHER, (left, right, s.UNKNOWN))
    return s.PLAIN


def _unary(node: ast.UnaryOp, scope: Draft) -> Expr:
    operand = lower(node.operand, scope)
    return (s.NOT, operand) if type(node.op) is ast.Not and operand[0] != s.OTHER else s.PLAIN


def _compare(node: ast.Compare, scope: Draft) -> Expr:
    left = lower(node.left, scope)
    right, *more = [lower(each, scope) for each in node.comparators]
    operator = type(node.ops[0])
    if operator in (ast.In, ast.NotIn):
        _read(scope.file.attribute(right, "__contains__"), "__contains__", node, scope)
        choices = getattr(node.comparators[0], "elts", ())
        if choices and not more and all(type(each) is ast.Constant for each in choices):
            tests = tuple((s.EQUALS, left, lower(each, scope)) for each in choices)
            among = (s.SHORT_CIRCUIT, tests, True)
            return among if operator is ast.In else (s.NOT, among)
    if more or left[0] == s.OTHER or right[0] != s.CONSTANT:
        return s.PLAIN
    if operator in (ast.Is, ast.Eq):
        return (s.EQUALS, left, right)
    return (s.NOT, (s.EQUALS, left, right)) if operator in (ast.IsNot, ast.NotEq) else s.PLAIN


def _boolean(node: ast.BoolOp, scope: Draft) -> Expr:
    ends_on = type(node.op) is ast.Or
    branch = scope.open_branch()
    operands: list[Expr] = []
    for value in node.values:
        if operands:
            scope.require(operands[-1], not ends_on)
        operands.append(lower(value, scope))
    scope.close_branch(branch)
    return (s.SHORT_CIRCUIT, tuple(operands), ends_on)


def _conditional(node: ast.IfExp, scope: Draft) -> Expr:
    test = lower(node.test, scope)
    alternatives = []
    for truth, value in ((True, node.body), (False, node.orelse)):
        branch = scope.open_branch()
        scope.require(test, truth)
        alternatives.append(scope.guarded(lower(value, scope)))
        scope.close_branch(branch)
    return (s.EITHER, tuple(alternatives))


def _walrus(node: ast.NamedExpr, scope: Draft) -> Expr:
    value = lower(node.value, scope)
    scope.bind(node.target.id, value)
    return value


def _yield(node: ast.Yield | ast.YieldFrom, scope: Draft) -> Expr:
    value = s.NONE if node.value is None else lower(node.value, scope)
    if isinstance(node, ast.YieldFrom):
        value = iterate(value, node.value, scope)
    scope.yields.append(value)
    return s.UNKNOWN


def _lambda(node: ast.Lambda, scope: Draft) -> Expr:
    function = Draft(scope.file, scope, s.FUNCTION, "<lambda>", node.lineno)
    declare_parameters(node.args, function, scope)
    function.returns.append(lower(node.body, function))
    return (s.DEFINITION, function.number)


def declare_parameters(node: ast.arguments, function: Draft, outer: Draft) -> None:
    positional = node.posonlyargs + node.args
    defaults = [*[None] * (len(positional) - len(node.defaults)), *node.defaults, *node.kw_defaults]
    for at, (each, default) in enumerate(zip(positional + node.kwonlyargs, defaults, strict=True)):
        position = at if at < len(positional) else None
        declared = annotation(each.annotation, outer.file) if each.annotation else s.UNKNOWN
        function.parameters.append(
            (each.arg, position, declared, lower(default, outer) if default else None)
        )
        function.names[each.arg] = [(s.PARAMETER, each.arg)]
    for rest in (node.vararg, node.kwarg):
        if rest is not None:
            function.names[rest.arg] = [s.PLAIN]


def assign(target: ast.expr, value: Expr, scope: Draft) -> None:
    if type(target) is ast.Name:
        scope.bind(target.id, value)
    elif type(target) is ast.Attribute:
        store(target.value, lower(target.value, scope), target.attr, value, target, scope)
    elif type(target) is ast.Subscript:
        container, key = lower(target.value, scope), lower(target.slice, scope)
        _read(scope.file.attribute(container, "__setitem__"), "__setitem__", target, scope)
        add_item(target.value, key_of(key), value, True, scope)
    elif isinstance(target, ast.Tuple | ast.List):
        known = value[0] != s.OTHER
        for at, each in enumerate(target.elts):
            known = known and type(each) is not ast.Starred
            assign(each, (s.ITEM, value, at) if known else s.UNKNOWN, scope)
    elif type(target) is ast.Starred:
        assign(target.value, s.PLAIN, scope)


def store(
    owner_node: ast.expr, owner: Expr, name: str, value: Expr, node: ast.expr, scope: Draft
) -> None:
    scope.add_access(f"{name}=", s.STORE, (s.ATTRIBUTE, owner, name, value), node)
    if holder := scope.class_of(owner_node):
        scope.add_field(holder, name, value)
    else:
        scope.mention(f"{name}=")


_LOWERERS: dict[type[ast.expr], Callable[[Any, Draft], Expr]] = {
    ast.Attribute: _attribute,
    ast.Await: _await,
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.DictComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.IfExp: _conditional,
    ast.JoinedStr: _text,
    ast.Lambda: _lambda,
    ast.List: _list,
    ast.ListComp: _comprehension,
    ast.Name: _name,
    ast.NamedExpr: _walrus,
    ast.Set: _list,
    ast.SetComp: _comprehension,
    ast.Starred: _starred,
    ast.Subscript: _subscript,
    ast.Tuple: _tuple,
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
