"""Seeded one-place faults in a package: in function bodies, constants and class attributes."""

import ast
import contextlib
import copy
import hashlib
import importlib.util
import random
from dataclasses import dataclass
from pathlib import Path

KINDS = ("function", "constant", "attribute")

_SWAPS = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    path: str  # From the project's root.
    name: str  # The qualified name of the function, constant or attribute.
    span: tuple  # First line, its column in bytes, last line, its column.
    text: str  # What replaces the span.

    @property
    def key(self):
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]

    def content(self, root):
        lines = Path(root, self.path).read_bytes().splitlines(keepends=True)
        first, start, last, end = self.span
        middle = lines[first - 1][:start] + self.text.encode() + lines[last - 1][end:]
        return b"".join([*lines[: first - 1], middle, *lines[last:]])

    @contextlib.contextmanager
    def applied(self, root):
        """Only this file's bytecode goes cold."""
        file = Path(root, self.path)
        original = file.read_bytes()
        try:
            write(file, self.content(root))
            yield
        finally:
            write(file, original)


def mutants(root, package, kind, seed):
    """In a seeded order that takes every name once before it takes any twice."""
    by_name = {}
    for file in sorted(Path(root, package).rglob("*.py")):
        path = file.relative_to(root).as_posix()
        for found, name, statement in _places(ast.parse(file.read_bytes()).body, ""):
            if found == kind:
                by_name.setdefault((path, name), []).extend(
                    Mutant(kind, path, name, _span(node), f"({ast.unparse(wrong)})")
                    for node in expressions(statement)
                    if (wrong := faulty(node)) is not None
                )
    chance = random.Random(f"{seed} {kind}")
    groups = list(by_name.values())
    for group in groups:
        chance.shuffle(group)
    chance.shuffle(groups)
    for turn in range(max(map(len, groups), default=0)):
        yield from (group[turn] for group in groups if turn < len(group))


def write(file, data):
    """None removes it."""
    if data is None:
        file.unlink()
    else:
        file.write_bytes(data)
    # Python would trust bytecode from the same second, if the size is the same too.
    cached = Path(importlib.util.cache_from_source(file))
    for each in cached.parent.glob(f"{file.stem}.*.pyc"):
        each.unlink()


def _places(body, prefix, in_function=False):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from (("function", prefix + node.name, each) for each in node.body)
            yield from _places(node.body, f"{prefix}{node.name}.<locals>.", True)
        elif isinstance(node, ast.ClassDef):
            yield from _places(node.body, f"{prefix}{node.name}.", in_function)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and not in_function:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name) and not target.id.startswith("__"):
                yield "attribute" if prefix else "constant", prefix + target.id, node


def expressions(node):
    """Less docstrings, annotations, f-strings, patterns and nested definitions."""
    skipped = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.JoinedStr | ast.pattern
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if not (isinstance(node, skipped) or is_docstring):
        yield node
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from expressions(child)


def faulty(node):
    wrong = copy.copy(node)
    match node:
        case ast.Constant(bool(value)):
            wrong.value = not value
        case ast.Constant(int(value) | float(value)):
            wrong.value = value + 1
        case ast.Constant(str(value)):
            wrong.value = f"XX{value}"
        case ast.Compare(ops=[op]) if type(op) in _SWAPS:
            wrong.ops = [_SWAPS[type(op)]()]
        case ast.BinOp(op=op) | ast.BoolOp(op=op) if type(op) in _SWAPS:
            wrong.op = _SWAPS[type(op)]()
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.List([_, _, *_], ast.Load()) | ast.Tuple([_, _, _, *_], ast.Load()):
            wrong.elts = node.elts[1:]
        case _:
            return None
    return wrong


def _span(node):
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
