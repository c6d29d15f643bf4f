"""*Lower* each expression of a syntax tree: give the simpler form that `summary` describes.

On the way, each call, loop and attribute read is noted as a site where code may run.
"""

import ast
import zlib
from collections.abc import Callable
from typing import Any

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.summarise import effects, star_args, threads
from bulldogger.audit.static.summarise.annotations import TYPING_FORMS, annotation, last_name
from bulldogger.audit.static.summarise.builder import ScopeBuilder
from bulldogger.audit.static.summarise.effects import BUILTINS, container_of, iterate, key_of, read
from bulldogger.audit.static.summary import Expr

_LONGEST_KEY = 40
_THIS_THREAD = ("get_ident", "current_thread")


def mask_literal(value: object) -> object:
    """A literal may be a secret. Sixteen bits of a checksum still tell keys and modes apart."""
    if not value or value is True or (type(value) is int and value < 100):
        return value
    return f"#{zlib.crc32(ascii(value).encode()) & 0xFFFF:x}"


def lower(node: ast.expr, scope: ScopeBuilder) -> Expr:
    return _LOWERERS.get(type(node), _other)(node, scope)


def _other(node: ast.expr, scope: ScopeBuilder) -> Expr:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            lower(child, scope)
    return s.UNKNOWN


def _name(node: ast.Name, scope: ScopeBuilder) -> Expr:
    return scope.latest.get(node.id) or scope.file.name(node.id)


def _constant(node: ast.Constant, scope: ScopeBuilder) -> Expr:
    if type(node.value) is str and len(node.value) > _LONGEST_KEY:
        return s.PLAIN
    return s.NONE if node.value is None else (s.CONSTANT, mask_literal(node.value))


def _text(node: ast.JoinedStr, scope: ScopeBuilder) -> Expr:
    for part in node.values:
        if type(part) is ast.FormattedValue:
            lower(part.value, scope)
    return s.PLAIN


def _attribute(node: ast.Attribute, scope: ScopeBuilder) -> Expr:
    member = read(_member(node, scope), node.attr, node, scope)
    return scope.latest.get(id(member), member)


def _member(node: ast.Attribute, scope: ScopeBuilder) -> Expr:
    if type(node.value) is ast.Call and last_name(node.value.func) == "super":
        return (s.SUPER, node.attr)
    return scope.file.attribute(lower(node.value, scope), node.attr)


def _subscript(node: ast.Subscript, scope: ScopeBuilder) -> Expr:
    if not scope.is_function and last_name(node.value) in TYPING_FORMS:
        return (s.ALIAS, annotation(node, scope.file))
    container, key = lower(node.value, scope), lower(node.slice, scope)
    if entry := _application_entry(node):
        return scope.file.attribute(scope.file.attribute(container, s.ENTRIES), entry)
    read(scope.file.attribute(container, "__getitem__"), "__getitem__", node, scope)
    if type(node.slice) is ast.Slice or container[0] == s.OTHER:
        return container if container is not s.PLAIN else s.UNKNOWN
    return (s.ITEM, container, key_of(key))


def _application_entry(node: ast.Subscript) -> str | None:
    """aiohttp keeps clients in `app["name"]` or `app[KEY]`, which we treat as attributes."""
    if last_name(node.value) != "app":
        return None
    key = node.slice
    return str(mask_literal(key.value)) if type(key) is ast.Constant else last_name(key)


def _await(node: ast.Await, scope: ScopeBuilder) -> Expr:
    if type(node.value) is ast.Call:
        return _call(node.value, scope, s.AWAITED)
    awaited = lower(node.value, scope)
    if awaited[0] == s.CALL:  # `pending = f()`, and later `await pending`.
        scope.mark_awaited(awaited)
    return awaited


def _call(node: ast.Call, scope: ScopeBuilder, action: int = s.CALLED) -> Expr:
    function = node.func
    name = last_name(function)
    is_method = type(function) is ast.Attribute
    callee = _member(function, scope) if type(function) is ast.Attribute else lower(function, scope)
    first_site = len(scope.sites)
    arguments = tuple([lower(each, scope) for each in node.args])
    keywords = tuple([(each.arg, lower(each.value, scope)) for each in node.keywords])
    if name in BUILTINS and not is_method and scope.holder_of(name) is None:
        return effects.builtin(name, node, arguments, dict(keywords).get("key", s.NONE), scope)
    if name == "cast" and len(arguments) == 2 and "typing" in scope.file.packages:
        return (s.DECLARED, annotation(node.args[0], scope.file), arguments[1])
    if name == "defaultdict" and arguments and last_name(node.args[0]) not in BUILTINS:
        return container_of([(None, (s.CALL, arguments[0], (), ()))], True)
    if type(function) is ast.Attribute:
        is_kwargs = star_args.is_star_args(function.value, scope)
        if is_kwargs and (option := star_args.use(name, node, arguments, scope)):
            return option
        if arguments:
            effects.note_effect(function, arguments, node.args[0], scope)
        if type(function.value) in (ast.Constant, ast.JoinedStr):
            return s.PLAIN
    if scope.star_names and star_args.forwards(node, scope):
        scope.forwards = True
        keywords += ((s.FORWARDED, s.UNKNOWN),)
    call = (s.CALL, callee, arguments, keywords)
    scope.add_site(action, call, function)
    if callee[0] == s.NAME and any(parameter[0] == name for parameter in scope.parameters):
        scope.runs_arguments = True
    if arguments or keywords:
        scope.mention(name)
        if name in threads.DEFERRING:
            threads.note_deferred(name, node, call, scope)
        elif name in threads.WAITING:
            threads.note_finished(name, node, call, action == s.AWAITED, first_site, scope)
        elif scope.generators and threads.runs_in_thread(function):
            threads.consume_elsewhere(node.args, scope)
    return call if callee[0] != s.OTHER else s.UNKNOWN


def _starred(node: ast.Starred, scope: ScopeBuilder) -> Expr:
    iterate(lower(node.value, scope), node.value, scope)
    return s.SPREAD


def _tuple(node: ast.Tuple, scope: ScopeBuilder) -> Expr:
    items = [lower(each, scope) for each in node.elts]
    spread = any(item is s.SPREAD for item in items)
    return container_of([(None if spread else at, item) for at, item in enumerate(items)], False)


def _list(node: ast.List | ast.Set, scope: ScopeBuilder) -> Expr:
    return container_of([(None, lower(each, scope)) for each in node.elts], False)


def _dict(node: ast.Dict, scope: ScopeBuilder) -> Expr:
    entries = [
        (key_of(lower(key, scope)), lower(value, scope))
        if key is not None
        else (None, (s.ITEM, lower(value, scope), None))
        for key, value in zip(node.keys, node.values, strict=True)
    ]
    return container_of(entries, True)


def _comprehension(
    node: ast.ListComp | ast.GeneratorExp | ast.DictComp, scope: ScopeBuilder
) -> Expr:
    branch = scope.open_branch()
    for loop in node.generators:
        iterable = lower(loop.iter, scope)
        if type(node) is ast.GeneratorExp and node not in scope.generators:
            scope.generators[node] = scope.reserve_guard()  # The first iterable is made at once.
        item = (s.EACH, iterable) if loop.is_async else iterate(iterable, loop.iter, scope)
        assign(loop.target, item, scope)
        for test in loop.ifs:
            scope.require(lower(test, scope), True)
    if isinstance(node, ast.DictComp):
        lower(node.key, scope)
        # From Python 3.15, `{**x for x in y}` has no value.
        result = container_of([(None, lower(node.value, scope))] if node.value else [], True)
    else:
        result = effects.sequence_of(lower(node.elt, scope))
    scope.close_branch(branch)
    return result


def _binary(node: ast.BinOp, scope: ScopeBuilder) -> Expr:
    left, right = lower(node.left, scope), lower(node.right, scope)
    if type(node.op) is ast.Div and left[0] not in (s.OTHER, s.CONSTANT):
        return (s.CALL, scope.file.attribute(left, "__truediv__"), (), ())
    if type(node.op) is ast.BitOr:  # Flags, or a union of classes.
        return (s.EITHER, (left, right, s.UNKNOWN))
    return s.PLAIN


def _unary(node: ast.UnaryOp, scope: ScopeBuilder) -> Expr:
    operand = lower(node.operand, scope)
    return (s.NOT, operand) if type(node.op) is ast.Not and operand[0] != s.OTHER else s.PLAIN


def _compare(node: ast.Compare, scope: ScopeBuilder) -> Expr:
    left = lower(node.left, scope)
    right, *more = [lower(each, scope) for each in node.comparators]
    if type(node.ops[0]) in (ast.In, ast.NotIn):
        read(scope.file.attribute(right, "__contains__"), "__contains__", node, scope)
    return s.PLAIN if more else _comparison(node, left, right, scope)


def _comparison(node: ast.Compare, left: Expr, right: Expr, scope: ScopeBuilder) -> Expr:
    """Of two operands. It is kept only if one of them may be a constant."""
    operator, other = type(node.ops[0]), node.comparators[0]
    test = s.PLAIN
    if operator in (ast.In, ast.NotIn):
        choices = getattr(other, "elts", ())
        if choices and all(type(x) is ast.Constant or _is_named_constant(x) for x in choices):
            test = any_test([(s.EQUALS, left, lower(each, scope)) for each in choices])
    elif operator in (ast.Is, ast.Eq, ast.IsNot, ast.NotEq):
        if right[0] == s.CONSTANT or _is_named_constant(other):
            test = (s.EQUALS, left, right)
        elif _is_this_thread(node.left):
            test = (s.IS_THIS_THREAD, right)
        elif _is_this_thread(other):
            test = (s.IS_THIS_THREAD, left)
    if test is s.PLAIN or left[0] == s.OTHER:
        return s.PLAIN
    return test if operator in (ast.In, ast.Is, ast.Eq) else (s.NOT, test)


def _is_named_constant(node: ast.expr) -> bool:
    return last_name(node).isupper()


def _is_this_thread(node: ast.expr) -> bool:
    return type(node) is ast.Call and last_name(node.func) in _THIS_THREAD


def any_test(tests: list[Expr]) -> Expr:
    return (s.SHORT_CIRCUIT, tuple(tests), True)


def narrow(test: ast.expr, truth: bool, scope: ScopeBuilder) -> None:
    """For the rest of the branch, give a name or attribute the class that `isinstance` found."""
    match test:
        case ast.Call(ast.Name("isinstance"), [subject, kind]) if truth:
            assume_class(subject, kind, scope)
        case ast.UnaryOp(ast.Not(), operand):
            narrow(operand, not truth, scope)
        case ast.BoolOp(operator, operands) if truth is (type(operator) is ast.And):
            for operand in operands:
                narrow(operand, truth, scope)


def assume_class(subject: ast.expr, kind: ast.expr, scope: ScopeBuilder) -> None:
    root = subject
    while type(root) is ast.Attribute:
        root = root.value
    declared = annotation(kind, scope.file)
    if type(root) is ast.Name and declared is not s.UNKNOWN:
        value = lower(subject, scope)
        if root is subject:
            scope.assume(root.id, (s.DECLARED, declared, value))
        elif value[0] == s.ATTRIBUTE:
            scope.assume(id(value), (s.DECLARED, declared, value))


def _boolean(node: ast.BoolOp, scope: ScopeBuilder) -> Expr:
    ends_on = type(node.op) is ast.Or
    branch = scope.open_branch()
    operands: list[Expr] = []
    for at, value in enumerate(node.values):
        if at:
            scope.require(operands[-1], not ends_on)
            narrow(node.values[at - 1], not ends_on, scope)
        operands.append(lower(value, scope))
    scope.close_branch(branch)
    return (s.SHORT_CIRCUIT, tuple(operands), ends_on)


def _conditional(node: ast.IfExp, scope: ScopeBuilder) -> Expr:
    test = lower(node.test, scope)
    alternatives = []
    for truth, value in ((True, node.body), (False, node.orelse)):
        branch = scope.open_branch()
        scope.require(test, truth)
        narrow(node.test, truth, scope)
        alternatives.append(scope.guarded(lower(value, scope)))
        scope.close_branch(branch)
    return (s.EITHER, tuple(alternatives))


def _walrus(node: ast.NamedExpr, scope: ScopeBuilder) -> Expr:
    value = lower(node.value, scope)
    scope.bind(node.target.id, value)
    return value


def _yield(node: ast.Yield | ast.YieldFrom, scope: ScopeBuilder) -> Expr:
    value = s.NONE if node.value is None else lower(node.value, scope)
    if isinstance(node, ast.YieldFrom):
        value = iterate(value, node.value, scope)
    scope.yields.append(value)
    return s.UNKNOWN


def _lambda(node: ast.Lambda, scope: ScopeBuilder) -> Expr:
    function = ScopeBuilder(scope.file, scope, s.FUNCTION, "<lambda>")
    declare_parameters(node.args, function, scope)
    function.returns.append(lower(node.body, function))
    return (s.DEFINITION, function.number)


def declare_parameters(node: ast.arguments, function: ScopeBuilder, outer: ScopeBuilder) -> None:
    positional = node.posonlyargs + node.args
    defaults = [*[None] * (len(positional) - len(node.defaults)), *node.defaults, *node.kw_defaults]
    for at, (each, default) in enumerate(zip(positional + node.kwonlyargs, defaults, strict=True)):
        position = at if at < len(positional) else None
        declared = annotation(each.annotation, outer.file) if each.annotation else s.UNKNOWN
        function.parameters.append(
            (each.arg, position, declared, lower(default, outer) if default else None)
        )
        function.names[each.arg] = [(s.PARAMETER, each.arg)]
    for starred in (node.vararg, node.kwarg):
        if starred is not None:
            function.names[starred.arg] = [s.STAR_ARGS]
            function.star_names.append(starred.arg)


def assign(target: ast.expr, value: Expr, scope: ScopeBuilder) -> None:
    if type(target) is ast.Name:
        scope.bind(target.id, value)
    elif type(target) is ast.Attribute:
        effects.store(target.value, lower(target.value, scope), target.attr, value, target, scope)
    elif type(target) is ast.Subscript:
        container, key = lower(target.value, scope), lower(target.slice, scope)
        if entry := _application_entry(target):
            effects.store(
                target, scope.file.attribute(container, s.ENTRIES), entry, value, target, scope
            )
        read(scope.file.attribute(container, "__setitem__"), "__setitem__", target, scope)
        if star_args.is_star_args(target.value, scope):
            star_args.store(target.slice, key, scope)
        else:
            effects.add_item(target.value, key_of(key), value, True, scope)
    elif isinstance(target, ast.Tuple | ast.List):
        known = value[0] != s.OTHER
        for at, each in enumerate(target.elts):
            known = known and type(each) is not ast.Starred
            assign(each, (s.ITEM, value, at) if known else s.UNKNOWN, scope)
    elif type(target) is ast.Starred:
        assign(target.value, s.PLAIN, scope)


_LOWERERS: dict[type[ast.expr], Callable[[Any, ScopeBuilder], Expr]] = {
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
