"""Run the code given to `bulldogger eval` as if it stood in a frame."""

import ast
import contextlib
import io
from types import FrameType
from typing import Any

from bulldogger.base.terminal import printable
from bulldogger.monitor.variables import assign, variables_while_tracing
from bulldogger.values.classes import class_name
from bulldogger.values.exceptions import safe_message
from bulldogger.values.render import Renderer

FILE_NAME = "<bulldogger eval>"

_MOST_PRINTED = 2000


def evaluate(code: str, frame: FrameType, renderer: Renderer) -> dict[str, Any]:
    """Gives `value` if the code ends in an expression, or else `raised`; and what it `printed`."""
    own = variables_while_tracing(frame)
    before = {**frame.f_globals, **own}
    namespace = dict(before)  # One, so that comprehensions and lambdas see the locals too.
    output = io.StringIO()
    found: dict[str, Any] = {}
    try:
        with contextlib.redirect_stdout(output):
            found = _run(ast.parse(code, FILE_NAME), namespace, renderer)
    except KeyboardInterrupt:  # The time limit, which must stop the test too.
        raise
    except BaseException as error:  # `pytest.fail` raises no `Exception`.
        found["raised"] = describe_error(error, renderer)
    _write_back(frame, before, namespace)
    if output.getvalue():
        found["printed"] = printable(renderer.redactor.scrub(output.getvalue(), _MOST_PRINTED))
    return found


def describe_error(error: BaseException, renderer: Renderer) -> str:
    return ": ".join(filter(None, (class_name(type(error)), safe_message(error, renderer))))


def _learn_from(tree: ast.Module, namespace: dict[str, Any], renderer: Renderer) -> None:
    """`print(config["password"])` shows a value without its name, so its holder is read first."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in namespace:
            renderer.entry(node.id, namespace[node.id])


def _run(tree: ast.Module, namespace: dict[str, Any], renderer: Renderer) -> dict[str, Any]:
    _learn_from(tree, namespace, renderer)
    last = tree.body[-1]
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(tree, FILE_NAME, "exec"), namespace)
    if not isinstance(last, ast.Expr):
        return {}
    value = eval(compile(ast.Expression(last.value), FILE_NAME, "eval"), namespace)
    return {"value": renderer.entry(_name_of(last.value), value)}


def _name_of(node: ast.expr) -> str:
    """A value is hidden by the name that it was asked for by."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(str(key))):
            return key
        case ast.Call(ast.Attribute(attr="get" | "pop"), [ast.Constant(str(key)), *_]):
            return key
        case ast.Subscript(inner) | ast.Call(inner):
            return _name_of(inner)
    return ""


def _write_back(frame: FrameType, before: dict[str, Any], after: dict[str, Any]) -> None:
    """A name that is none of the function's own is set in its module."""
    code = frame.f_code
    own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    changed = {
        name: value
        for name, value in after.items()
        if name not in before or before[name] is not value
    }
    assign(frame, {name: changed[name] for name in changed if name in own})
    frame.f_globals.update({name: changed[name] for name in changed if name not in own})
