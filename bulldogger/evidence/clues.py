"""Learn the secrets that are in no variable, from the code and the message of a failure.

A result has no name, so it goes by its function's, as a field or an item goes by its own.
"""

import ast
import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from types import CodeType, FrameType, ModuleType

from bulldogger.evidence.stack import Place
from bulldogger.monitor.variables import variables_of
from bulldogger.source.text import SourceText, statement_at, text_of
from bulldogger.values.classes import class_attribute, field
from bulldogger.values.columns import column_lists
from bulldogger.values.names import Names, may_be_key
from bulldogger.values.walk import Walk

# pytest explains an assertion in lines such as `where 'abc' = <Client>.password`.
_EXPLAINED = r"""(?m)(?:where|and) +b?(['"])(.{1,2000}?)\1 = (?:.*\.)?(\w+)(?:\(.*\))?$"""
_EXPLAINED_CALL = r"""(?m)(?:where|and) +b?(['"])(.{1,2000}?)\1 = (\w+)\("""
_QUERIES = re.compile(r"select|query|values|execute|entities|column|pluck")
_MOST_GLOBALS = 30
_MOST_LINES = 200
_MOST_CELLS = 500
_PARSING = 200  # Steps.


def learn_from_message(walk: Walk, message: str) -> None:
    if " = " not in message:
        return
    for shape in (_EXPLAINED, _EXPLAINED_CALL):
        for _, text, name in re.findall(shape, message[:20_000]):
            for piece in text.split("..."):  # pytest cuts the middle out of a long value.
                walk.is_secret(name, piece)


def learn_from_assertion(walk: Walk, method: Place, caller: Place) -> None:
    """Pair the arguments of `assertIn("x", get_password())` with how the caller wrote them."""
    source = statement_at(caller.frame.f_code.co_filename, caller.line)
    if not any(walk.redactor.names[word] for word in re.findall(r"[\w-]+", source)):
        return
    try:
        call = next(node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    except (SyntaxError, ValueError, StopIteration):
        return
    code, variables = method.frame.f_code, variables_of(method.frame)
    for node, parameter in zip(call.args, code.co_varnames[1 : code.co_argcount], strict=False):
        walk.is_secret(name_of(node), variables.get(parameter))
        _learn_from_expression(walk, node, variables.get(parameter))


def learn_from_assignments(walk: Walk, place: Place) -> None:
    """As in `rows = User.objects.values_list("name", "password")`, whose result has no names."""
    code = place.frame.f_code
    if not any(secret_names(walk.redactor.names, code)):
        return
    source, variables = text_of(code.co_filename), variables_of(place.frame)
    for number in range(max(code.co_firstlineno, place.line - _MOST_LINES), place.line + 1):
        if re.search(r"\w *=[^=]", source.line(number)) and _QUERIES.search(
            source.statement(number)
        ):
            walk.meter.spend(_PARSING)
            with contextlib.suppress(SyntaxError, ValueError):
                for statement in ast.parse(source.statement(number)).body:
                    match statement:
                        case ast.Assign(targets=[ast.Name(id=name)], value=expression):
                            _learn_from_expression(walk, expression, variables.get(name))


def _learn_from_expression(walk: Walk, expression: ast.AST, value: object) -> None:
    """If the expression asks for a secret's column, what looks like a key in its value is one."""
    calls = [node for node in ast.walk(expression) if isinstance(node, ast.Call)]
    asked = [
        node.attr if isinstance(node, ast.Attribute) else node.value
        for call in calls
        if _QUERIES.search(name_of(call))
        for node in call.args
        if isinstance(node, ast.Attribute | ast.Constant)
    ]
    names = walk.redactor.names
    if any(type(each) is str and (names.is_certain(each) or "*" in each) for each in asked):
        found = [value]
        for each in islice(found, _MOST_CELLS):
            if type(each) is list or type(each) is tuple:
                found += each[:_MOST_CELLS]
            elif type(each) is str and may_be_key(each):
                walk.remember(each)


def learn_from_globals(walk: Walk, frame: FrameType) -> None:
    """Search what the code reads, if it names a secret, as in `settings.api_key`."""
    code = frame.f_code
    wanted = list(secret_names(walk.redactor.names, code))
    if not wanted:
        return
    used = (dict.get(frame.f_globals, name) for name in code.co_names)
    for holder in islice((each for each in used if each is not None), _MOST_GLOBALS):
        _learn_attributes(walk, holder, wanted)
        walk.search(holder)


def secret_names(names: Names, code: CodeType) -> Iterator[str]:
    """Those that the code uses, as names or as texts."""
    texts = (each for each in code.co_consts if type(each) is str and each.isidentifier())
    return (name for name in (*code.co_names, *texts) if names[name])


def learn_columns(walk: Walk, code: CodeType) -> None:
    """From the SQL that the code holds; and with less trust from the rest of its file."""
    redactor = walk.redactor
    for constant in code.co_consts:
        if type(constant) is str and " " in constant:
            redactor.learn_columns(constant)
    for columns in _column_lists_in(text_of(code.co_filename)):
        redactor.generation += redactor.columns.learn(columns, is_in_use=False)


@functools.lru_cache(maxsize=200)
def _column_lists_in(source: SourceText) -> list[list[str]]:
    text = "".join(source.lines)
    lower = text.lower()
    has_sql = "create table" in lower or "insert into" in lower or "select " in lower
    return list(column_lists(text)) if has_sql else []


def _learn_attributes(walk: Walk, holder: object, names: Sequence[str]) -> None:
    cls = holder if issubclass(type(holder), type) else type(holder)
    for name in names:
        own = field(holder, name) if issubclass(type(holder), ModuleType) else None
        found = class_attribute(cls, name) if own is None else own
        if type(found) is str or type(found) is bytes:
            walk.is_secret(name, found)


def name_of(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(name)), *_]):
            return name
        case ast.Call(func=inner) | ast.Await(value=inner):
            return name_of(inner)
    return ""
