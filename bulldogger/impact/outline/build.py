"""A Python file as digests and names: enough to tell what an edit changed, and who cares.

It holds no source text and no string literal, so it can be stored and sent to a CI cache.
"""

import ast
import builtins
import collections
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import orjson

from bulldogger.host.isolation import our_imports
from bulldogger.impact.nodes import MAIN_BLOCK
from bulldogger.impact.outline import mentions, objects
from bulldogger.impact.outline.scan import (
    Def,
    Dotted,
    Scan,
    digest_of,
    dotted_of,
    parameters_of,
    split_docstring,
)
from bulldogger.impact.outline.state_writers import (
    CACHED,
    CALL,
    Writes,
    declared_global,
    is_caching,
    stores_in,
    wrapped_in_caches,
)
from bulldogger.source.modules import imports_in
from bulldogger.source.parse import SourceError, parse

# Forms of statement.
DEF = "def"
CLASS = "class"
IMPORT = "import"
LITERAL = "literal"  # It binds names, and cannot raise.
COMPUTED = "computed"

# Decorators that do nothing but wrap or mark what they are given.
_HARMLESS = re.compile(
    r"\b(property|staticmethod|classmethod|setter|getter|deleter|wraps|dataclass|total_ordering"
    r"|(async)?contextmanager|abstractmethod|overload|override|final|runtime_checkable|unique"
    r"|deprecated|fixture|mark|define|frozen|skip\w*|expectedFailure|singledispatch(method)?|attrs?"
    r"|\w*validator|\w*_settings)\b|(^|mock\.)patch\b"
)
_HARMLESS_CALLS = {"print", "importorskip", "skip"}
_RUNNER_NAME = re.compile(
    r"pytest|collect_ignore|set_?up|tear_?down|load_tests$|__test__$|(before|after)_", re.IGNORECASE
)
_CANNOT_RAISE = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.USub, ast.UnaryOp)


class Statement(NamedTuple):
    """One that runs when the module is imported, at its top or in a class."""

    form: str
    digest: str
    lines: tuple[int, int]
    binds: list[str]  # Qualified names.
    words: str
    # Dotted, as `Speller.expanded` gives them:
    alters: list[str]  # What it changes in place, or calls for the effect.
    registrars: list[str]  # Decorators that may keep what they are given.
    for_runner: bool  # A runner acts on it, though no code names it.
    may_raise: bool
    decorators: str  # Their digest, if there are registrars among them.
    handles: Sequence[str] = ()  # Dotted: what it passes to a call, calls a method of, or aliases.
    makes_object: bool = False  # What it binds may be changed in place.
    only_binds: bool = False  # It runs no code whose effects we do not know.
    is_inert: bool = False  # Besides, nothing else can see when it runs, but through its names.
    reads: Sequence[str] = ()  # The names whose values it takes as it runs.
    bases: Sequence[str] = ()  # Dotted.

    @property
    def has_base(self) -> bool:
        """For a class. A decorator counts too."""
        return any(word[0] != mentions.DEFINES for word in self.words.split())


class FunctionOutline(NamedTuple):
    digest: str
    docstring: str  # A digest too.
    words: str
    writer: str | None
    writes: list[str]
    has_logic: bool = True  # Otherwise it only passes things on, and is seldom at fault.
    annotations: str = ""  # Their words.
    is_generator: bool = False


class Outline(NamedTuple):
    statements: list[Statement]
    functions: dict[str, FunctionOutline]
    tests: list[str]  # The qualified names that a runner would likely collect.
    warns: bool = False  # Compiling it does, which fails the import under `-W error`.

    def packed(self) -> bytes:
        return orjson.dumps(self, default=tuple)

    @classmethod
    def unpack(cls, packed: bytes) -> "Outline":
        statements, functions, *rest = orjson.loads(packed)
        functions = {name: FunctionOutline(*fields) for name, fields in functions.items()}
        return cls([Statement(*fields) for fields in statements], functions, *rest)

    def writers(self) -> dict[str, str]:
        return {name: each.writer for name, each in self.functions.items() if each.writer}

    def bound(self) -> set[str]:
        return {name for statement in self.statements for name in statement.binds}

    def names(self) -> set[str]:
        """Every name in any of its words."""
        texts = [each.words for each in self.statements]
        texts += [f"{each.words} {each.annotations}" for each in self.functions.values()]
        return {word.partition(":")[2] for word in set(" ".join(texts).split())}


def outline_of(path: str, source: bytes) -> Outline | None:
    """None if the file does not parse."""
    try:
        return _Builder(path).build(parse(source))
    except (SourceError, RecursionError):
        return None


def checked_outline_of(path: str, source: bytes) -> Outline | None:
    """For a version that has not been run. A stray `await` parses, and does not compile."""
    found = outline_of(path, source)
    try:
        with our_imports, warnings.catch_warnings(record=True, action="always") as caught:
            compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return found and found._replace(warns=bool(caught))


class _Draft(NamedTuple):
    """A statement whose words wait until all the file's imports are known."""

    statement: Statement
    scan: Scan
    alters: list[Dotted]
    registrars: list[Dotted]
    handles: list[Dotted]
    bases: list[Dotted]


class _Builder:
    def __init__(self, path: str) -> None:
        self._speller = mentions.Speller(path)
        self._drafts: list[_Draft] = []
        self._defs: list[tuple[str, Def]] = []
        self._main: list[Scan] = []
        self._borrowed: dict[str, Dotted] = {}  # Where a name got an object that others share.
        self._tests: list[str] = []
        self._times_bound: collections.Counter[str] = collections.Counter()

    def build(self, module: ast.Module) -> Outline:
        self._block(module.body, "")
        functions = self._functions()
        return Outline([self._finished(draft) for draft in self._drafts], functions, self._tests)

    def _block(self, body: list[ast.stmt], prefix: str) -> None:
        docstring, rest = split_docstring(body)
        if docstring:
            self._add(LITERAL, body[0], Scan([docstring]), [prefix + "__doc__"])
        for node in rest:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                self._def(node, prefix)
            elif isinstance(node, ast.ClassDef):
                self._class(node, prefix)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node, prefix)
            elif isinstance(node, ast.If) and _is_main_guard(node):
                self._main.append(self._scan([node], prefix))
                self._add(COMPUTED, node, Scan([MAIN_BLOCK]), [], may_raise=False)  # For its place.
            elif not _does_nothing(node):
                self._other(node, prefix)

    def _def(self, node: Def, prefix: str) -> None:
        self._defs.append((prefix + node.name, node))
        is_test = node.name.startswith("test")
        if is_test and (not prefix or prefix[:-1] in self._tests):
            self._tests.append(prefix + node.name)
        registrars = [] if is_test else _registrars(node)
        signature = _signature(node)
        # A framework may act on the signature and docstring of what it is given. Otherwise the
        # names in a signature matter only when the function is called.
        read = [node.args, node.returns, split_docstring(node.body)[0]] if registrars else []
        scan = Scan([node.decorator_list, *read])
        may_raise = bool(node.decorator_list or signature.calls) or not all(
            len(dotted) == 1 and (self._times_bound[dotted[0]] or hasattr(builtins, dotted[0]))
            for dotted in signature.values
        )
        is_autouse = "autouse" in scan.shape or ("name" in scan.shape and not registrars)
        scan.shape += signature.shape
        binds = [prefix + node.name]
        self._add(
            DEF,
            node,
            scan,
            binds,
            registrars=registrars,
            for_runner=is_autouse,
            may_raise=may_raise,
            runs=signature,
        )

    def _class(self, node: ast.ClassDef, prefix: str) -> None:
        name = prefix + node.name
        bases = [".".join(dotted_of(base)) for base in node.bases]
        if node.name.startswith("Test") or any("Test" in base for base in bases):
            self._tests.append(name)
        first = len(self._drafts)
        self._block(node.body, name + ".")
        members = [draft.statement for draft in self._drafts[first:]]
        order = [each.binds for each in members if each.form != DEF]  # Of fields, enum members.
        parameters = getattr(node, "type_params", [])
        scan = Scan([node.decorator_list, node.bases, node.keywords, parameters, order])
        self._add(CLASS, node, scan, [name], registrars=_registrars(node))

    def _import(self, node: ast.Import | ast.ImportFrom, prefix: str) -> None:
        """One statement for each name, so that sorting and splitting imports change nothing."""
        for alias, imported in zip(node.names, imports_in(node), strict=True):
            single: ast.stmt = ast.Import([alias])
            if isinstance(node, ast.ImportFrom):
                single = ast.ImportFrom(node.module, [alias], node.level)
            self._add(IMPORT, node, self._scan([single], prefix), [prefix + imported.bound])

    def _other(self, node: ast.stmt, prefix: str) -> None:
        scan = self._scan([node], prefix)
        bound = scan.bound | {each.bound for each in mentions.imports_of(scan)}
        alters = list(stores_in(scan))
        for each in scan.noted:
            if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call):
                callee = dotted_of(each.value)
                if callee and callee[-1] not in _HARMLESS_CALLS:
                    alters.append((*callee, CALL))
        if isinstance(node, ast.For):  # As in `for cls in (A, B): cls.x = 1`.
            loop_names = Scan([node.target]).bound
            if any(dotted[0] in loop_names for dotted in alters):
                alters += Scan([node.iter]).values
        registrars = [dotted for _, each in scan.defs for dotted in _registrars(each)]
        if ("locals",) in scan.callees:  # Here they are the module's names.
            scan.callees.add(("globals",))
        if bound == {"__all__"}:
            scan.strings.clear()  # Exporting a name is no use of it.
        alters += [
            (*self._borrowed[root], *rest) for root, *rest in alters if root in self._borrowed
        ]
        self._borrowed.update(objects.borrowed(node, self._speller.aliases))
        form = LITERAL if _is_literal(node) else COMPUTED
        self._add(form, node, scan, [prefix + name for name in sorted(bound)], alters, registrars)

    def _scan(self, nodes: list[ast.stmt], prefix: str) -> Scan:
        scan = Scan(nodes, prefix)
        self._speller.learn(scan)
        self._defs += scan.defs
        return scan

    def _add(
        self,
        form: str,
        node: ast.stmt,
        scan: Scan,
        binds: list[str],
        alters: list[Dotted] | None = None,
        registrars: list[Dotted] | None = None,
        for_runner: bool = False,
        may_raise: bool = True,
        runs: Scan | None = None,
    ) -> None:
        """`runs` is the part that is evaluated at once, if that is not all of `scan`."""
        # Moving a statement matters when it passes another that sets a name that it reads.
        read = sorted({dotted[0] for dotted in scan.values | scan.callees})
        scan.shape += [form, binds, [self._times_bound[name] for name in read]]
        self._times_bound.update(binds)
        self._times_bound.update(dotted[0] for dotted in alters or ())
        decorators = getattr(node, "decorator_list", [])
        first = min([node.lineno, *(each.lineno for each in decorators)])
        lines = (first, node.end_lineno or first)
        for_runner |= any(_RUNNER_NAME.match(name) for name in binds if name != "pytest")
        may_raise &= form != LITERAL
        decorated = Scan(decorators or [scan.digest]).digest if registrars else ""
        runs = runs or scan
        is_pure = (
            not node.keywords if isinstance(node, ast.ClassDef) else objects.only_pure_calls(runs)
        )
        only_binds = is_pure and not (alters or registrars)
        statement = Statement(
            form, scan.digest, lines, binds, "", [], [], for_runner, may_raise, decorated
        )._replace(
            makes_object=objects.makes_object(node),
            only_binds=only_binds,
            is_inert=only_binds and not for_runner and _is_inert(form, node, binds),
            reads=sorted({dotted[0] for dotted in runs.values | runs.callees}),
        )
        handles = objects.handled(node, scan) if form == COMPUTED else []
        bases = [*filter(None, map(dotted_of, getattr(node, "bases", ())))]
        self._drafts.append(_Draft(statement, scan, alters or [], registrars or [], handles, bases))

    def _finished(self, draft: _Draft) -> Statement:
        statement, spell = draft.statement, self._speller.expanded
        defined = [] if statement.form == IMPORT else statement.binds
        marks = [f"{mentions.DEFINES}:{name}" for name in defined if "." not in name]
        return statement._replace(
            words=" ".join([self._speller.words([draft.scan]), *marks]),
            alters=sorted({spell(dotted) for dotted in draft.alters}),
            registrars=[spell(dotted) for dotted in draft.registrars],
            handles=sorted({spell(dotted) for dotted in draft.handles}),
            bases=[spell(dotted) for dotted in draft.bases],
        )

    def _functions(self) -> dict[str, FunctionOutline]:
        bodies = list(self._bodies())
        module_names = {*self._times_bound, *self._speller.aliases}
        rebound = {name for *_, scan in bodies for name in declared_global(scan)}
        writes = [Writes(name, node, scan, module_names, rebound) for name, node, _, scan in bodies]
        methods: dict[str, dict[str, Writes]] = collections.defaultdict(dict)
        for (name, node, _, _), written in zip(bodies, writes, strict=True):
            methods[name.rpartition(".")[0]][node.name] = written
        scans = [draft.scan for draft in self._drafts if draft.statement.form == COMPUTED]
        cached = set[str]().union(*map(wrapped_in_caches, scans + [each[3] for each in bodies]))
        functions: dict[str, FunctionOutline] = {}
        for (name, node, docstring, scan), written in zip(bodies, writes, strict=True):
            writer = written.kind(methods[name.rpartition(".")[0]])
            scan.shadow(set(parameters_of(node)))
            targets = {self._speller.expanded(dotted) for dotted in written.shared}
            function = FunctionOutline(
                scan.digest,
                digest_of(docstring.encode(errors="surrogatepass")) if docstring else "",
                self._speller.words([scan, _read_at_call(node)], _fixtures_asked_for(node)),
                CACHED if node.name in cached else writer,
                sorted(targets),
                scan.has_logic,
                self._speller.words([_signature(node)]),
                scan.yields,
            )
            functions[name] = _joined(functions[name], function) if name in functions else function
        if self._main:
            digest = "".join(scan.digest for scan in self._main)
            functions[MAIN_BLOCK] = FunctionOutline(
                digest, "", self._speller.words(self._main), None, []
            )
        return functions

    def _bodies(self) -> Iterator[tuple[str, Def, str, Scan]]:
        for name, node in self._defs:  # It grows as nested functions are found.
            docstring, body = split_docstring(node.body)
            scan = Scan(body, f"{name}.<locals>.")
            self._speller.learn(scan)
            self._defs += scan.defs
            yield name, node, docstring, scan


def _joined(first: FunctionOutline, second: FunctionOutline) -> FunctionOutline:
    """Two of one name, such as a property's getter and setter."""
    return FunctionOutline(
        digest_of((first.digest + second.digest).encode()),
        first.docstring + second.docstring,
        f"{first.words} {second.words}",
        first.writer or second.writer,
        first.writes + second.writes,
        first.has_logic or second.has_logic,
        f"{first.annotations} {second.annotations}",
        first.is_generator != second.is_generator,
    )


def _signature(node: Def) -> Scan:
    return Scan([type(node).__name__, node.args, node.returns, getattr(node, "type_params", [])])


def _read_at_call(node: Def) -> Scan:
    """Its defaults; and its annotations if a framework may act on them, as on `Depends(...)`."""
    defaults = Scan([node.args.defaults, node.args.kw_defaults])
    annotations = (each.annotation for each in node.args.args + node.args.kwonlyargs)
    is_annotated = any(each and dotted_of(each)[-1:] == ("Annotated",) for each in annotations)
    return _signature(node) if defaults.calls or is_annotated or _registrars(node) else defaults


def _registrars(node: Def | ast.ClassDef) -> list[Dotted]:
    named = ((dotted, ".".join(dotted)) for dotted in map(dotted_of, node.decorator_list) if dotted)
    return [dotted for dotted, name in named if not (_HARMLESS.search(name) or is_caching(name))]


def _fixtures_asked_for(node: Def) -> list[str]:
    is_fixture = any("fixture" in dotted_of(each) for each in node.decorator_list)
    if not (is_fixture or node.name.startswith("test")):
        return []
    return parameters_of(node)


def _is_inert(form: str, node: ast.stmt, binds: list[str]) -> bool:
    """A class shows the order of its members, and a runner keeps that of the tests."""
    if any("." in name or name.startswith(("test", "*")) for name in binds):
        return False
    if isinstance(node, ast.Import | ast.ImportFrom):
        tops = {"" if each.level else each.module.partition(".")[0] for each in imports_in(node)}
        return tops <= sys.stdlib_module_names - {"__future__"}
    return form == LITERAL or (isinstance(node, Def) and not node.decorator_list)


def _is_main_guard(node: ast.If) -> bool:
    match node.test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return not node.orelse
    return False


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _is_literal(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            return all(isinstance(each, (*_CANNOT_RAISE, ast.Load)) for each in ast.walk(value))
    return False
