"""Seeded edits of many kinds to a real project: to its code, its tests and its data."""

import ast
import contextlib
import functools
import hashlib
import itertools
import random
import re
from dataclasses import dataclass
from pathlib import Path

import mutants

Def = ast.FunctionDef | ast.AsyncFunctionDef
_FIXTURE = re.compile(r"set_?up|tear_?down", re.IGNORECASE)
_NO_DATA = re.compile(r"\.(py|pyc|po|mo|js|css|woff2?|ttf|eot|svg|png|ico|map)$")


@dataclass(frozen=True)
class Edit:
    kind: str
    place: str
    files: tuple  # Each path, with its new bytes, its new mode, or None to remove it.

    @property
    def key(self):
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]

    @contextlib.contextmanager
    def applied(self, root):
        with contextlib.ExitStack() as undo:
            for path, new in self.files:
                file = Path(root, path)
                if type(new) is int:
                    undo.callback(file.chmod, file.stat().st_mode)
                    file.chmod(new)
                else:
                    undo.callback(mutants.write, file, file.read_bytes() if file.exists() else None)
                    mutants.write(file, new)
            yield


class Source:
    """A Python file. Each method named for a kind yields a line, and a way to edit it there."""

    def __init__(self, root, file):
        self.path = file.relative_to(root).as_posix()
        self.lines = (file.read_bytes().rstrip(b"\n") + b"\n").splitlines(keepends=True)
        self.tree = ast.parse(file.read_bytes())
        self.classes = [n for n in ast.walk(self.tree) if isinstance(n, ast.ClassDef)]
        blocks = [self.tree, *self.classes]
        self.functions = [n for block in blocks for n in block.body if isinstance(n, Def)]

    def delete_function(self):
        return ((node, self._without(node)) for node in self.functions)

    def delete_import(self):
        return ((n, self._without(n)) for n in self.tree.body if _is_import(n))

    def delete_statement(self):
        for node in itertools.chain(self.tree.body, *(each.body for each in self.classes)):
            if not (isinstance(node, Def) or _is_import(node)):
                yield node, self._without(node)

    def delete_line(self):
        return ((n, self._without(n)) for each in self.functions for n in each.body[1:])

    def rename(self):
        for node in self.functions + self.classes:
            yield node, self._on_line(node, rf"(def|class) {node.name}\b", r"\g<0>_new")

    def rename_everywhere(self):
        for node in self.functions + self.classes:
            yield node, functools.partial(self._renamed, self.lines, node.name)

    def rename_parameter(self):
        for node in self.functions:
            for each in (node.args.args + node.args.kwonlyargs)[1:]:
                yield node, functools.partial(self._renamed_in, node, each.arg)

    def move(self):
        for node in self.tree.body[1:-1]:
            yield node, functools.partial(self._moved, node, self.tree.body[-1])

    def reorder_imports(self):
        return self._swaps(filter(_is_import, self.tree.body))

    def reorder_members(self):
        return itertools.chain(*(self._swaps(each.body) for each in self.classes))

    def annotate(self):
        for node in ast.walk(self.tree):
            if old := getattr(node, "annotation", None):
                yield node, self._replaced(old, "bytes")
            elif isinstance(node, ast.arg) and node.arg not in ("self", "cls"):
                yield node, self._replaced(node, f"{node.arg}: bytes")

    def decorate(self):
        for node in self.functions:
            line = b" " * node.col_offset + b"@__import__('functools').cache\n"
            yield node, functools.partial(self._spliced, node.lineno - 1, node.lineno - 1, [line])

    def undecorate(self):
        for node in self.functions + self.classes:
            for each in node.decorator_list:
                yield node, functools.partial(self._spliced, each.lineno - 1, each.end_lineno, [])

    def default(self):
        for node in self.functions:
            for each in filter(None, node.args.defaults + node.args.kw_defaults):
                yield node, self._replaced(each, "0" if ast.unparse(each) == "True" else "True")

    def make_generator(self):
        for node in self.functions:
            last = node.body[-1]
            line = b" " * last.col_offset + b"yield\n"
            yield node, functools.partial(self._spliced, last.end_lineno, last.end_lineno, [line])

    def add_method(self):
        for node, name in itertools.product(self.classes, ("__bool__", "__eq__", "__len__")):
            line = b" " * node.body[-1].col_offset + f"def {name}(*_): return False\n".encode()
            yield node, functools.partial(self._spliced, node.end_lineno, node.end_lineno, [line])

    def docstring(self):
        for node in [self.tree, *self.classes, *self.functions]:
            if ast.get_docstring(node):
                yield node.body[0], self._replaced(node.body[0], '"Other words."')

    def test(self):
        return self._faults(each for each in self.functions if each.name.startswith("test"))

    def fixture(self):
        fixtures = [each for each in self.functions if _is_fixture(each)]
        yield from self._faults(fixtures)
        yield from ((n, self._without(n)) for each in fixtures for n in each.body)

    def _faults(self, functions):
        for statement in (each for function in functions for each in function.body):
            for node in mutants.expressions(statement):
                if (faulty := mutants.faulty(node)) is not None:
                    yield node, self._replaced(node, f"({ast.unparse(faulty)})")

    def _spliced(self, start, end, lines):
        return b"".join([*self.lines[:start], *lines, *self.lines[end:]])

    def _without(self, node):
        filler = [b" " * node.col_offset + b"pass\n"]
        return functools.partial(self._spliced, *_lines_of(node), filler)

    def _replaced(self, node, text):
        before = self.lines[node.lineno - 1][: node.col_offset]
        line = before + text.encode() + self.lines[node.end_lineno - 1][node.end_col_offset :]
        return functools.partial(self._spliced, node.lineno - 1, node.end_lineno, [line])

    def _on_line(self, node, old, new):
        line = re.sub(old.encode(), new.encode(), self.lines[node.lineno - 1], count=1)
        return functools.partial(self._spliced, node.lineno - 1, node.lineno, [line])

    def _renamed(self, lines, name):
        return re.sub(rf"\b{name}\b".encode(), rb"\g<0>_new", b"".join(lines))

    def _renamed_in(self, node, name):
        start, end = _lines_of(node)
        return self._spliced(start, end, [self._renamed(self.lines[start:end], name)])

    def _moved(self, node, past):
        (start, end), last = _lines_of(node), past.end_lineno
        return self._spliced(start, last, self.lines[end:last] + self.lines[start:end])

    def _swaps(self, nodes):
        pairs = itertools.pairwise(nodes)
        return ((one, functools.partial(self._moved, one, other)) for one, other in pairs)


_OF_CODE = (
    *("delete_function", "delete_import", "delete_statement", "delete_line", "rename"),
    *("rename_everywhere", "rename_parameter", "move", "reorder_imports", "reorder_members"),
    *("annotate", "decorate", "undecorate", "default", "make_generator", "add_method", "docstring"),
)
_OF_TESTS = ("test", "fixture")
_OF_FILES = ("move_file", "data", "mode")
KINDS = (*mutants.KINDS, *_OF_CODE, *_OF_TESTS, *_OF_FILES)


def edits(root, suite, seed, kinds):
    """The kinds take turns. Those inside a function have three, for a sounder mean."""
    streams = {kind: _of_kind(root, suite, kind, seed) for kind in KINDS}
    turns = [kind for kind in ("function", "function", *KINDS) if kind in kinds]
    while found := [edit for kind in turns if (edit := next(streams[kind], None))]:
        yield from found


def _of_kind(root, suite, kind, seed):
    chance = random.Random(f"{seed} {kind}")
    if kind in mutants.KINDS:
        for each in mutants.mutants(root, suite.package, kind, seed):
            yield Edit(kind, f"{each.path}:{each.span[0]}", ((each.path, each.content(root)),))
    elif kind in _OF_FILES:
        found = list(_of_files(root, suite, kind))
        yield from chance.sample(found, len(found))
    else:
        named = [word for word in suite.args if word.endswith(".py")]
        tops = (named or ["tests"]) if kind in _OF_TESTS else [suite.package]
        sources = [source for top in tops for source in _sources(root, top)]
        found = [(source, *each) for source in sources for each in getattr(source, kind)()]
        for source, node, make in chance.sample(found, len(found)):
            yield Edit(kind, f"{source.path}:{node.lineno}", ((source.path, make()),))


def _of_files(root, suite, kind):
    for file in sorted(
        each for top in (suite.package, "tests") for each in (root / top).rglob("*")
    ):
        path = file.relative_to(root).as_posix()
        is_code = path.endswith(".py") and not path.startswith("tests")
        is_data = file.is_file() and not _NO_DATA.search(path)
        if kind == "move_file" and (is_code or is_data):
            moved = file.with_stem(file.stem + "_new").relative_to(root).as_posix()
            yield Edit(kind, path, ((path, None), (moved, file.read_bytes())))
        elif kind == "data" and is_data and file.read_bytes():
            yield Edit(kind, path, ((path, file.read_bytes().swapcase()),))
        elif kind == "mode" and (is_code or is_data):
            yield Edit(kind, path, ((path, file.stat().st_mode ^ 0o111),))


@functools.cache
def _sources(root, top):
    files = [root / top] if top.endswith(".py") else sorted((root / top).rglob("*.py"))
    return [Source(root, file) for file in files]


def _lines_of(node):
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
    return first - 1, node.end_lineno


def _is_import(node):
    return isinstance(node, ast.Import | ast.ImportFrom)


def _is_fixture(node):
    return _FIXTURE.match(node.name) or any("fixture" in ast.dump(d) for d in node.decorator_list)
