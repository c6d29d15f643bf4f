"""One quick pass over a piece of syntax tree: its shape without positions, and what it names."""

import ast
import hashlib
import marshal
import operator
from collections.abc import Callable, Iterable
from typing import Any

Def = ast.FunctionDef | ast.AsyncFunctionDef
Dotted = tuple[str, ...]  # `a.b.c`

_LAYOUT_FIELDS = ("ctx", "type_comment", "kind")
_NOTED = {
    *(ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.If, ast.IfExp, ast.Try),
    *(ast.BoolOp, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Delete, ast.Expr, ast.Raise),
    *(ast.Assert, ast.MatchClass),
}
_LOGIC = frozenset(("Compare", "BinOp", "BoolOp", "UnaryOp", "AugAssign", "Tuple", "List"))


def _field_reader(kind: type[ast.AST]) -> Callable[[Any], Iterable[Any]]:
    fields = [field for field in kind._fields if field not in _LAYOUT_FIELDS]
    if len(fields) > 1:
        return operator.attrgetter(*fields)
    return lambda node: [getattr(node, field) for field in fields]


_FIELDS = {
    kind: _field_reader(kind)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def dotted_of(node: ast.AST) -> Dotted:
    """`a.b[0].c()` is `a`, `b`, `c`. Empty if the expression does not start with a name."""
    parts: list[str] = []
    while True:
        if isinstance(node, ast.Name):
            return (node.id, *reversed(parts))
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        if isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        elif isinstance(node, ast.Call):
            node = node.func
        else:
            return ()


def parameters_of(node: Def) -> list[str]:
    given = node.args
    every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [each.arg for each in every if each]


def split_docstring(body: list[ast.stmt]) -> tuple[str, list[ast.stmt]]:
    """The docstring without the white space that formatters change, and the other statements."""
    match body:
        case [ast.Expr(ast.Constant(str(text))), *rest]:
            return "\n".join(line.strip() for line in text.strip().splitlines()), rest
    return "", body


class Scan:
    """Stops at the body of each `def`, which it lists under `defs` with its qualified name."""

    def __init__(self, nodes: Iterable[object], prefix: str = "") -> None:
        self.shape: list[object] = []
        self.values: set[Dotted] = set()  # Used as they are.
        self.callees: set[Dotted] = set()
        self.attributes: set[str] = set()  # Of something that is no chain.
        self.strings: set[str] = set()
        self.bound: set[str] = set()
        self.calls: list[ast.Call] = []
        self.noted: list[ast.AST] = []
        self.defs: list[tuple[str, Def]] = []
        self._read(list(nodes), prefix)

    @property
    def digest(self) -> str:
        return digest_of(marshal.dumps(self.shape, 2))  # Later versions depend on object identity.

    @property
    def has_logic(self) -> bool:
        """Whether it holds an operator, a sequence or a constant other than None."""
        return any(
            part in _LOGIC if type(part) is str else type(part) is tuple and part[-1] is not None
            for part in self.shape
        )

    @property
    def yields(self) -> bool:
        return "Yield" in self.shape or "YieldFrom" in self.shape

    def shadow(self, names: set[str]) -> None:
        """These are parameters, so what is taken from them is taken from something unknown."""
        for found in (self.values, self.callees):
            hidden = {dotted for dotted in found if dotted[0] in names}
            found -= hidden
            self.attributes.update(part for dotted in hidden for part in dotted[1:])

    def _read(self, todo: list[Any], prefix: str) -> None:
        """Breadth first and in one function, for speed: a first recording reads every file."""
        emit = self.shape.append
        for node in todo:
            kind = type(node)
            if kind is list:
                emit(len(node))
                todo += node
            elif kind is ast.Name:
                emit((node.id, None))
                if type(node.ctx) is ast.Load:
                    self.values.add((node.id,))
                else:
                    self.bound.add(node.id)
            elif kind is ast.Constant:
                emit((node.value,))
                if type(node.value) is str:
                    self.strings.add(node.value)
            elif kind is ast.Call:
                emit("Call")
                self.calls.append(node)
                self._follow(node.func, self.callees, todo)
                todo += (node.args, node.keywords)
            elif kind is ast.Attribute:
                self._follow(node, self.values, todo)
            elif kind is ast.FunctionDef or kind is ast.AsyncFunctionDef:
                emit((kind.__name__, node.name))
                self.bound.add(node.name)
                self.defs.append((prefix + node.name, node))
                todo += (node.decorator_list, node.args, node.returns)
            elif kind is ast.ClassDef:
                emit(("class", node.name))
                todo += (node.decorator_list, node.bases, node.keywords)
                outer, self.bound = self.bound, set()
                self._read(list(split_docstring(node.body)[1]), f"{prefix}{node.name}.")
                self.bound = outer | {node.name, *(f"{node.name}.{each}" for each in self.bound)}
            elif kind in _FIELDS:
                emit(kind.__name__)
                todo += _FIELDS[kind](node)
                if kind in _NOTED:
                    self.noted.append(node)
            else:
                emit(node)

    def _follow(self, node: Any, found: set[Dotted], todo: list[Any]) -> None:
        parts: Dotted = ()
        while type(node) is ast.Attribute:
            parts = (node.attr, *parts)
            node = node.value
        if type(node) is ast.Name:
            found.add((node.id, *parts))
            self.shape.append([node.id, *parts])
        else:
            self.attributes.update(parts)
            self.shape.append([None, *parts])
            todo.append(node)
