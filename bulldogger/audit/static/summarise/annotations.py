"""Annotations, as the expressions that give an instance of them."""

import ast

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.summarise.builder import FileBuilder
from bulldogger.audit.static.summary import Expr
from bulldogger.source.parse import SourceError, parse

_WRAPPERS = {"Annotated", "Awaitable", "ClassVar", "Final", "InitVar", "Required", "NotRequired"}
_SEQUENCES = {"list", "set", "frozenset", "deque", "List", "Set", "Sequence", "Collection"}
_MAPPINGS = {"dict", "defaultdict", "Dict", "DefaultDict", "Mapping", "MutableMapping"}
_STREAMS = {"Iterable", "Iterator", "Generator", "AsyncIterable", "AsyncIterator", "AsyncGenerator"}
_PLAIN = {"str", "bytes", "int", "float", "tuple", "Literal", *_SEQUENCES, *_MAPPINGS}
# These tell nothing, so the values that are passed or assigned have to.
_SILENT = {"Any", "object", "Callable", "Self", "Final", "TypeAlias", "type", *_STREAMS}
_BOOLEAN = (s.EITHER, ((s.CONSTANT, True), (s.CONSTANT, False)))

TYPING_FORMS = {"Optional", "Union", *_WRAPPERS, *_SEQUENCES, *_MAPPINGS}


def last_name(node: ast.expr) -> str:
    """`c` of `a.b.c`; empty for anything but a dotted name."""
    if type(node) is ast.Name:
        return node.id
    return node.attr if type(node) is ast.Attribute else ""


def annotation(node: ast.expr | None, file: FileBuilder) -> Expr:
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            if name in _PLAIN:
                return s.PLAIN
            if name == "bool":
                return _BOOLEAN
            return s.UNKNOWN if name in _SILENT else (s.INSTANCE, _dotted(node, file))
        case ast.Constant(None):
            return s.NONE
        case ast.Constant(str(text)):
            return annotation(_unquoted(text), file)
        case ast.BinOp(left, ast.BitOr(), right):
            return (s.EITHER, (annotation(left, file), annotation(right, file)))
        case ast.Subscript(generic, ast.Tuple([_, *_] as arguments)):
            return _subscripted(generic, arguments, file)
        case ast.Subscript(generic, argument):
            return _subscripted(generic, [argument], file)
    return s.UNKNOWN


def _subscripted(generic: ast.expr, arguments: list[ast.expr], file: FileBuilder) -> Expr:
    name = last_name(generic)
    if name in _WRAPPERS:
        return annotation(arguments[0], file)
    if name == "Optional":
        return (s.EITHER, (annotation(arguments[0], file), s.NONE))
    if name == "Union":
        return (s.EITHER, tuple(annotation(each, file) for each in arguments))
    if name in ("type", "Type"):
        return (s.EITHER, (_dotted(arguments[0], file), s.UNKNOWN))
    if name in _MAPPINGS:
        return _holding(annotation(arguments[-1], file), is_mapping=True)
    if name in _STREAMS:  # May be a generator, whose code runs where it is consumed.
        return (s.EITHER, (_holding(annotation(arguments[0], file)), s.UNKNOWN))
    is_tuple = name in ("tuple", "Tuple")
    if name in _SEQUENCES or (is_tuple and type(arguments[-1]) is ast.Constant):
        return _holding(annotation(arguments[0], file))
    if is_tuple:
        return (s.ITEMS, tuple(enumerate(annotation(each, file) for each in arguments)), False)
    return annotation(generic, file)


def _holding(item: Expr, is_mapping: bool = False) -> Expr:
    return s.PLAIN if item[0] == s.OTHER else (s.ITEMS, ((None, item),), is_mapping)


def _dotted(node: ast.expr, file: FileBuilder) -> Expr:
    if type(node) is ast.Attribute:
        return file.attribute(_dotted(node.value, file), node.attr)
    return file.name(node.id) if type(node) is ast.Name else s.UNKNOWN


def _unquoted(text: str) -> ast.expr | None:
    try:
        statements = parse(text.strip().encode(errors="replace")).body
    except SourceError:
        return None
    return statements[0].value if statements and type(statements[0]) is ast.Expr else None
