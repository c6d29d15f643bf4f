"""A file to its summary, in one pass over its statements.

Each statement's handler returns True if control never gets past the statement.
"""

import array
import ast
import hashlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.summarise.annotations import annotation, last_name
from bulldogger.audit.static.summarise.builder import FileBuilder, ScopeBuilder
from bulldogger.audit.static.summarise.effects import iterate
from bulldogger.audit.static.summarise.expressions import (
    any_test,
    assign,
    assume_class,
    declare_parameters,
    lower,
    mask_literal,
    narrow,
)
from bulldogger.audit.static.summary import Expr
from bulldogger.audit.suppressions import may_hold_directives
from bulldogger.source.cache import pack
from bulldogger.source.modules import imports_in
from bulldogger.source.parse import SourceError, parse

# These raise unless a loop is running, so on the loop their `except` clause is dead.
_LOOP_PROBES = {"get_running_loop", "current_task", "current_async_library"}
_NO_LOOP_ERRORS = {"RuntimeError", "AsyncLibraryNotFoundError"}
_DATA_CLASS_MAKERS = ("dataclass", "define", "frozen", "mutable")
_ACCESSORS = {"__getitem__", "__setitem__", "__contains__"}


def summarise(source: bytes) -> tuple[Any, ...]:
    """The fields of a `summary.CachedSummary`. Raises `SourceError`."""
    file = FileBuilder()
    try:
        _block(parse(source).body, ScopeBuilder(file, None, s.MODULE, "<module>"))
    except RecursionError:
        raise SourceError("too_deep", "The code is nested too deeply to analyse.") from None
    bodies = [scope.finished() for scope in file.scopes]
    file.scopes.clear()  # Breaks the cycles, since the collector is off.
    summary = pack((bodies, file.mentions, file.properties, sorted(file.packages)))
    positions = array.array(s.POSITION_TYPE, itertools.chain.from_iterable(file.positions))
    digest = hashlib.sha256(summary).digest()
    return summary, digest, positions.tobytes(), may_hold_directives(source)


def _block(statements: Sequence[ast.stmt], scope: ScopeBuilder) -> bool:
    for at, statement in enumerate(statements):
        if _HANDLERS.get(type(statement), _other)(statement, scope):
            _dead(statements[at + 1 :], scope)
            return True
    return False


def _dead(statements: Sequence[ast.stmt], scope: ScopeBuilder) -> None:
    """Dead code still makes its names local, and its function a generator."""
    if statements:
        _branch(statements, scope, s.NONE)


def _branch(
    statements: Sequence[ast.stmt],
    scope: ScopeBuilder,
    test: Expr = s.UNKNOWN,
    truth: bool = True,
    test_node: ast.expr | None = None,
) -> bool:
    if not statements:
        return False
    branch = scope.open_branch()
    scope.require(test, truth)
    if test_node is not None:
        narrow(test_node, truth, scope)
    ends = _block(statements, scope)
    scope.close_branch(branch)
    return ends


def _other(node: ast.stmt, scope: ScopeBuilder) -> bool:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            lower(child, scope)
    return isinstance(node, ast.Raise | ast.Continue | ast.Break)


def _expression(node: ast.Expr, scope: ScopeBuilder) -> None:
    if type(node.value) is not ast.Constant:
        lower(node.value, scope)


def _assert(node: ast.Assert, scope: ScopeBuilder) -> None:
    scope.require(lower(node.test, scope), True)
    narrow(node.test, True, scope)
    if node.msg is not None:
        lower(node.msg, scope)


def _return(node: ast.Return, scope: ScopeBuilder) -> bool:
    scope.returns.append(scope.guarded(lower(node.value, scope) if node.value else s.NONE))
    return True


def _assign(node: ast.Assign, scope: ScopeBuilder) -> None:
    value = lower(node.value, scope)
    for target in node.targets:
        assign(target, value, scope)
        if node.value in scope.generators and type(target) is ast.Name:
            scope.generators[target.id] = scope.generators[node.value]
        elif value[0] == s.PROPERTY:
            scope.file.properties.append((last_name(target), scope.number))


def _annotated(node: ast.AnnAssign, scope: ScopeBuilder) -> None:
    declared = annotation(node.annotation, scope.file)
    if node.value is None:
        if scope.kind == s.CLASS and type(node.target) is ast.Name:
            scope.add_field(scope, node.target.id, declared)
        else:
            assign(node.target, declared, scope)
        return
    value = lower(node.value, scope)
    # In a class the value may be a dataclass's default, which any caller can replace.
    is_fixed = scope.kind != s.CLASS or last_name(node.target).isupper()
    if is_fixed and value[0] == s.CONSTANT and value is not s.NONE:
        assign(node.target, value, scope)
    else:
        assign(node.target, (s.DECLARED, declared, value), scope)


def _augmented(node: ast.AugAssign, scope: ScopeBuilder) -> None:
    lower(node.value, scope)
    before = lower(node.target, scope)
    assign(node.target, (s.EITHER, (before, s.PLAIN)), scope)


def _type_alias(node: Any, scope: ScopeBuilder) -> None:
    scope.bind(node.name.id, (s.ALIAS, annotation(node.value, scope.file)))


def _import(node: ast.Import | ast.ImportFrom, scope: ScopeBuilder) -> None:
    for each in imports_in(node):
        scope.file.packages.add(each.module.partition(".")[0])
        value = (s.IMPORT, each.module, each.level, each.member, each.binds_top)
        if each.bound == "*":
            scope.names.setdefault("*", []).append((s.IMPORT, each.module, each.level, None, False))
            continue
        scope.bind(each.bound, value)
        if each.member not in (None, each.bound):
            scope.file.imported_as[each.bound] = each.member or ""


def _global(node: ast.Global | ast.Nonlocal, scope: ScopeBuilder) -> None:
    for name in node.names:
        if scope.parent is not None:
            nearest = scope.holder_of(name) or scope.parent
            scope.owners[name] = scope.file.scopes[0] if type(node) is ast.Global else nearest


def _if(node: ast.If, scope: ScopeBuilder) -> bool:
    if last_name(node.test) == "TYPE_CHECKING" and not scope.is_function:
        _branch(node.body, scope)  # Its imports are what the annotations mean.
        return _branch(node.orelse, scope)
    test = s.NONE if last_name(node.test) == "TYPE_CHECKING" else lower(node.test, scope)
    body_ends = _branch(node.body, scope, test, True, node.test)
    else_ends = _branch(node.orelse, scope, test, False, node.test)
    if body_ends != else_ends:
        scope.require(test, else_ends)
        narrow(node.test, else_ends, scope)
    return body_ends and else_ends


def _while(node: ast.While, scope: ScopeBuilder) -> None:
    test = lower(node.test, scope)
    _branch(node.body, scope, test)
    _branch(node.orelse, scope)
    if not any(type(each) is ast.Break for each in ast.walk(node)):
        scope.require(test, False)


def _for(node: ast.For | ast.AsyncFor, scope: ScopeBuilder) -> None:
    iterable = lower(node.iter, scope)
    item = iterate(iterable, node.iter, scope) if type(node) is ast.For else (s.EACH, iterable)
    branch = scope.open_branch()
    assign(node.target, item, scope)
    _block(node.body, scope)
    scope.close_branch(branch)
    _branch(node.orelse, scope)


def _with(node: ast.With | ast.AsyncWith, scope: ScopeBuilder) -> None:
    is_async = type(node) is ast.AsyncWith
    for item in node.items:
        manager = lower(item.context_expr, scope)
        if not is_async:
            scope.add_site(s.ENTER, manager, item.context_expr)
        if item.optional_vars is not None:
            entered = (s.ENTERED, manager, "__aenter__" if is_async else "__enter__")
            assign(item.optional_vars, entered, scope)
    guard = scope.guard  # A manager can swallow an exception, so the body settles nothing.
    _block(node.body, scope)
    scope.guard = guard


def _try(node: ast.Try, scope: ScopeBuilder) -> bool:
    ends = _branch([*node.body, *node.orelse], scope)
    probes_loop = _probes_loop(node.body)
    for handler in node.handlers:
        if handler.name:
            scope.bind(handler.name, s.UNKNOWN)
        if probes_loop and handler.type and last_name(handler.type) in _NO_LOOP_ERRORS:
            _dead(handler.body, scope)
        else:
            ends = _branch(handler.body, scope) and ends
    return _block(node.finalbody, scope) or ends


def _probes_loop(body: Sequence[ast.stmt]) -> bool:
    for statement in body:
        match statement:
            case ast.If(ast.Call(ast.Attribute(_, "is_running"))):
                return True
            case (
                ast.Expr(ast.Call(function))
                | ast.Assign(_, ast.Call(function))
                | ast.Return(ast.Call(function) | ast.Compare(ast.Call(function)))
            ) if last_name(function) in _LOOP_PROBES:
                return True
    return False


def _match(node: ast.Match, scope: ScopeBuilder) -> None:
    subject = lower(node.subject, scope)
    whole = scope.open_branch()
    for case in node.cases:
        test = _pattern_test(case.pattern, subject, scope)
        branch = scope.open_branch()
        scope.require(test, True)
        for pattern in ast.walk(case.pattern):
            if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                scope.bind(name, s.UNKNOWN)
        match case.pattern:
            case ast.MatchClass(kind):
                assume_class(node.subject, kind, scope)
            case ast.MatchAs(ast.MatchClass(kind), str(name)):
                scope.bind(name, annotation(kind, scope.file))
        _branch(case.body, scope, lower(case.guard, scope) if case.guard else s.UNKNOWN)
        scope.close_branch(branch)
        if case.guard is None:
            scope.require(test, False)
    scope.close_branch(whole)


def _pattern_test(pattern: ast.pattern, subject: Expr, scope: ScopeBuilder) -> Expr:
    match pattern:
        case ast.MatchValue(value):
            return (s.EQUALS, subject, lower(value, scope))
        case ast.MatchSingleton(singleton):
            return (s.EQUALS, subject, (s.CONSTANT, singleton))
        case ast.MatchOr(choices):
            return any_test([_pattern_test(each, subject, scope) for each in choices])
    return s.UNKNOWN


def _function(node: ast.FunctionDef | ast.AsyncFunctionDef, scope: ScopeBuilder) -> None:
    marks = [last_name(decorator) for decorator in node.decorator_list]
    if "overload" in marks or "deleter" in marks:
        return
    kind = s.COROUTINE if type(node) is ast.AsyncFunctionDef else s.FUNCTION
    function = ScopeBuilder(scope.file, scope, kind, node.name)
    declare_parameters(node.args, function, scope)
    function.annotation = annotation(node.returns, scope.file)
    if scope.kind == s.CLASS and function.parameters and "staticmethod" not in marks:
        function.receiver = function.parameters[0][0]
        function.receives_class = "classmethod" in marks or node.name == "__new__"
    if not _block(node.body, function):
        function.returns.append(s.NONE)

    name = f"{node.name}=" if "setter" in marks else node.name
    value: Expr = (s.DEFINITION, function.number)
    for decorator, mark in zip(reversed(node.decorator_list), reversed(marks), strict=True):
        if scope.kind == s.CLASS and (mark.endswith("property") or mark in ("setter", "reify")):
            value = (s.PROPERTY, value)
        elif mark not in ("staticmethod", "classmethod"):
            function.decorators.append(lower(decorator, scope))
            if not scope.is_function:  # So that a registry learns what it is given.
                scope.add_site(
                    s.DEFERRED, (s.CALL, function.decorators[-1], (value,), ()), decorator
                )
                scope.mention(mark or last_name(getattr(decorator, "func", decorator)))
            value = (s.DECORATED, function.decorators[-1], value)
    runs_code = function.sites or function.accesses or function.decorators
    if runs_code and (value[0] == s.PROPERTY or name in _ACCESSORS):
        scope.file.properties.append((name, scope.number))
    scope.bind(name, value)


def _class(node: ast.ClassDef, scope: ScopeBuilder) -> None:
    body = ScopeBuilder(scope.file, scope, s.CLASS, node.name)
    for base in node.bases:
        body.bases.append(lower(base.value if type(base) is ast.Subscript else base, scope))
    _block(node.body, body)
    if any(last_name(base) in ("Enum", "StrEnum") for base in node.bases):
        _name_members(node, body)
    marks = {last_name(getattr(each, "func", each)) for each in node.decorator_list}
    if "__init__" not in body.names and not marks.isdisjoint(_DATA_CLASS_MAKERS):
        _generate_init(node, body)
    scope.bind(node.name, (s.DEFINITION, body.number))


def _name_members(node: ast.ClassDef, body: ScopeBuilder) -> None:
    """`auto()` gives a member of a StrEnum its name. That tells those of an Enum apart, too."""
    for statement in node.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call(maker)) if last_name(maker) == "auto":
                body.bind(name, (s.CONSTANT, mask_literal(name.lower())))


def _generate_init(node: ast.ClassDef, body: ScopeBuilder) -> None:
    """The `__init__` that a dataclass gets: it stores its arguments, and calls the factories."""
    init = ScopeBuilder(body.file, body, s.FUNCTION, "__init__")
    init.receiver = "self"
    init.parameters.append(("self", 0, s.UNKNOWN, None))
    for field in node.body:
        if type(field) is not ast.AnnAssign or type(field.target) is not ast.Name:
            continue
        name = field.target.id
        position = None if node.bases else len(init.parameters)  # A base's fields come first.
        declared = annotation(field.annotation, body.file)
        init.parameters.append((name, position, declared, None))
        if declared is not s.PLAIN:
            init.add_field(body, name, (s.PARAMETER, name))
        for option in field.value.keywords if type(field.value) is ast.Call else ():
            if option.arg in ("default_factory", "factory"):
                init.add_site(s.CALLED, (s.CALL, lower(option.value, init), (), ()), option.value)
    init.names["self"] = [(s.PARAMETER, "self")]
    body.bind("__init__", (s.DEFINITION, init.number))


_HANDLERS: dict[type[ast.stmt], Callable[[Any, ScopeBuilder], bool | None]] = {
    ast.AnnAssign: _annotated,
    ast.Assert: _assert,
    ast.Assign: _assign,
    ast.AsyncFor: _for,
    ast.AsyncFunctionDef: _function,
    ast.AsyncWith: _with,
    ast.AugAssign: _augmented,
    ast.ClassDef: _class,
    ast.Expr: _expression,
    ast.For: _for,
    ast.FunctionDef: _function,
    ast.Global: _global,
    ast.If: _if,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Match: _match,
    ast.Nonlocal: _global,
    ast.Return: _return,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.While: _while,
    ast.With: _with,
}
if hasattr(ast, "TypeAlias"):  # From Python 3.12.
    _HANDLERS[ast.TypeAlias] = _type_alias
