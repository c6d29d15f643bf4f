"""What a function does with its `*args` and `**kwargs`.

With `def send(**kwargs): queue.put(item, **kwargs)`, the call `send(block=False)` does not block.
That holds only if `send` leaves `block` alone, so we note each key that a function may add.
"""

import ast
from collections.abc import Sequence

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.summarise.builder import ScopeBuilder
from bulldogger.audit.static.summary import Expr


def is_star_args(node: ast.expr, scope: ScopeBuilder) -> bool:
    return type(node) is ast.Name and node.id in scope.star_names


def forwards(node: ast.Call, scope: ScopeBuilder) -> bool:
    """Whether the call spreads the function's own `*args` or `**kwargs`, and nothing else."""
    spread = [each.value for each in node.args if type(each) is ast.Starred]
    spread += [each.value for each in node.keywords if each.arg is None]
    return bool(spread) and all(is_star_args(each, scope) for each in spread)


def use(method: str, node: ast.Call, arguments: Sequence[Expr], scope: ScopeBuilder) -> Expr | None:
    """Note a call of a method of `kwargs`. `kwargs.get("wait")` gives the parameter `*wait`."""
    if method in ("get", "pop"):
        name = _option_name(node.args[0]) if arguments else None
        default = arguments[1] if len(arguments) > 1 else s.NONE
        return _option(name, default, scope) if name else None
    if method == "setdefault" and arguments:
        _add_key(node.args[0], scope)
    elif arguments or any(each.arg is None for each in node.keywords):
        scope.star_changes.append(s.UNKNOWN)
    else:
        scope.star_changes += [(s.PARAMETER, f"*{each.arg}") for each in node.keywords]
    return None


def store(key_node: ast.expr, key: Expr, scope: ScopeBuilder) -> None:
    """`args[0] = x` adds nothing, and nor does `kwargs[key] = x` in a loop over its keys."""
    match key:
        case (s.CONSTANT, int()):
            return
        case (s.EACH, (s.NAME, name)) | (
            s.ITEM,
            (s.EACH, (s.CALL, (s.ATTRIBUTE, (s.NAME, name), "items"), *_)),
            0,
        ) if name in scope.star_names:
            return
    _add_key(key_node, scope)


def _add_key(key: ast.expr, scope: ScopeBuilder) -> None:
    name = _option_name(key)
    scope.star_changes.append((s.PARAMETER, name) if name else s.UNKNOWN)


def _option_name(key: ast.expr) -> str | None:
    match key:
        case ast.Constant(str(name)) if name.isidentifier():
            return f"*{name}"
    return None


def _option(name: str, default: Expr, scope: ScopeBuilder) -> Expr:
    """It has a default only while every use gives the same constant one."""
    parameter = (name, None, s.UNKNOWN, default if default[0] == s.CONSTANT else None)
    if name not in scope.tested:
        scope.tested.append(name)
        scope.parameters.append(parameter)
    elif parameter not in scope.parameters:
        at = [each[0] for each in scope.parameters].index(name)
        scope.parameters[at] = (name, None, s.UNKNOWN, None)
    return (s.PARAMETER, name)
