"""Comparisons and `case` patterns, as the tests that a guard can hold."""

import ast
from collections.abc import Callable

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.annotations import annotation, last_name
from bulldogger.audit.static.draft import Draft
from bulldogger.audit.static.summary import Expr

Lower = Callable[[ast.expr, Draft], Expr]

_THIS_THREAD = ("get_ident", "current_thread")


def comparison(node: ast.Compare, left: Expr, right: Expr, scope: Draft, lower: Lower) -> Expr:
    """Of two operands. It is kept only if one of them may be a constant."""
    operator, other = type(node.ops[0]), node.comparators[0]
    test = s.PLAIN
    if operator in (ast.In, ast.NotIn):
        choices = getattr(other, "elts", ())
        if choices and all(type(x) is ast.Constant or _is_named_constant(x) for x in choices):
            test = _any([(s.EQUALS, left, lower(each, scope)) for each in choices])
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


def pattern_test(pattern: ast.pattern, subject: Expr, scope: Draft, lower: Lower) -> Expr:
    match pattern:
        case ast.MatchValue(value):
            return (s.EQUALS, subject, lower(value, scope))
        case ast.MatchSingleton(singleton):
            return (s.EQUALS, subject, (s.CONSTANT, singleton))
        case ast.MatchOr(choices):
            return _any([pattern_test(each, subject, scope, lower) for each in choices])
    return s.UNKNOWN


def narrow(test: ast.expr, truth: bool, scope: Draft, lower: Lower) -> None:
    """For the rest of the branch, give a name or attribute the class that `isinstance` found."""
    match test:
        case ast.Call(ast.Name("isinstance"), [subject, kind]) if truth:
            assume_class(subject, kind, scope, lower)
        case ast.UnaryOp(ast.Not(), operand):
            narrow(operand, not truth, scope, lower)
        case ast.BoolOp(operator, operands) if truth is (type(operator) is ast.And):
            for operand in operands:
                narrow(operand, truth, scope, lower)


def assume_class(subject: ast.expr, kind: ast.expr, scope: Draft, lower: Lower) -> None:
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


def _any(tests: list[Expr]) -> Expr:
    return (s.SHORT_CIRCUIT, tuple(tests), True)


def _is_named_constant(node: ast.expr) -> bool:
    return last_name(node).isupper()


def _is_this_thread(node: ast.expr) -> bool:
    return type(node) is ast.Call and last_name(node.func) in _THIS_THREAD
