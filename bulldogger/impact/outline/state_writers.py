"""Recognise a *state writer*: a function that leaves a result behind for later tests.

    def rates():
        global _rates
        if _rates is None:
            _rates = load()
        return _rates

Only the first test runs `load`, so a recording alone would not select the others when it changes.
Watching every store at run time is too slow, so we tell such functions by their source.
"""

import ast
import builtins
import functools
import re
from collections.abc import Iterator, Mapping

from bulldogger.impact.outline.scan import Def, Dotted, Scan, dotted_of, parameters_of

# Where a state writer keeps its result. An instance or a closure may or may not outlive the test.
CACHED = "cached"  # In its decorator.
SHARED = "shared"  # In a module, a class or an argument.
SUBCLASSING = "subclassing"  # The same, and it runs when a class is defined.
INSTANCE = "instance"
CLOSURE = "closure"

ITEM = "[]"
CALL = "()"

_CACHING = re.compile(r"cache|memo|lazy|once|singleton|reify", re.IGNORECASE)
_MUTATORS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "remove"),
    *("update", "setdefault", "set", "put", "register", "read", "load", "configure"),
    *("get_or_set", "store", "get_or_create", "set_result", "init", "initialize"),
}
_CLASS_NAME = re.compile(r"_*[A-Z]\w*[a-z]")
_BRANCHES = (ast.If, ast.IfExp, ast.Try, ast.BoolOp)
_RUNS_FOR_EACH_TEST = re.compile(
    r"test(?![a-z])|(setUp|tearDown|asyncSetUp|asyncTearDown)(Class|Module|TestData)?$"
    r"|(setup|teardown)_(method|function|class|module)$"
)
RUNS_ON_A_MISS = ("__missing__", "__getattr__")  # Once it has filled the gap, it runs no more.


@functools.cache
def is_caching(name: str) -> bool:
    return _CACHING.search(name) is not None


def _keeps_results(callee: str) -> bool:
    """Django's `lazy(f)` and `reverse_lazy` put a call off, and make it anew for each use."""
    return callee == "defaultdict" or (is_caching(callee) and not callee.endswith("lazy"))


def declared_global(scan: Scan) -> list[str]:
    return [name for node in scan.noted if type(node) is ast.Global for name in node.names]


def wrapped_in_caches(scan: Scan) -> set[str]:
    """The names in any call such as `lru_cache()(f)` or `LazyObject(lambda: f())`."""
    if not any(_keeps_results(dotted[-1]) for dotted in scan.callees):
        return set()
    calls = (call for call in scan.calls if any(map(_keeps_results, dotted_of(call)[-1:])))
    given = [each for call in calls for each in (*call.args, *(k.value for k in call.keywords))]
    named = [dotted_of(each) for each in given if isinstance(each, ast.Name | ast.Attribute)]
    called = Scan(each for each in given if isinstance(each, ast.Lambda)).callees
    return {dotted[-1] for dotted in (*named, *called) if dotted}


def _counts(node: ast.AugAssign | ast.AnnAssign) -> bool:
    """`Field.created += 1` keeps nothing of what the function has worked out."""
    value = node.value if isinstance(node, ast.AugAssign) else None
    return isinstance(value, ast.Constant) and type(value.value) is int


def stores_in(scan: Scan, *, in_call: bool = False) -> Iterator[Dotted]:
    """What the code changes in place, such as `a.b`. For an item of it, `a.b.[]`."""
    for node in scan.noted:
        if isinstance(node, ast.Assign | ast.Delete):
            targets = list(node.targets)
        elif isinstance(node, ast.AugAssign | ast.AnnAssign) and not (in_call and _counts(node)):
            targets = [node.target]
        else:
            continue
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List):
                targets += target.elts
            elif not isinstance(target, ast.Name) and (dotted := dotted_of(target)):
                yield dotted if isinstance(target, ast.Attribute) else (*dotted, ITEM)
    for call in scan.calls:
        if type(call.func) is ast.Attribute and call.func.attr in _MUTATORS:
            dotted = dotted_of(call.func.value)
            # A Django manager writes to the database, and that is emptied between tests.
            if dotted and "objects" not in dotted and not _spares_its_class(dotted, call, scan):
                yield (*dotted, ITEM)
        elif type(call.func) is ast.Name and call.func.id == "setattr":
            match call.args:
                case [owner, ast.Constant(str(name)), _] if dotted := dotted_of(owner):
                    yield (*dotted, name)
                case [owner, _, _] if dotted := dotted_of(owner):
                    yield dotted


def _spares_its_class(owner: Dotted, call: ast.Call, scan: Scan) -> bool:
    """`Base.update(self)` changes `self`, and `made = Context.configure()` makes an instance."""
    if owner[-1] not in ("dict", "list", "set") and _CLASS_NAME.match(owner[-1]) is None:
        return False
    is_for_effect = any(type(each) is ast.Expr and each.value is call for each in scan.noted)
    return not is_for_effect or [dotted_of(each) for each in call.args[:1]] == [("self",)]


def _gaps(scan: Scan) -> Iterator[tuple[Dotted, ast.stmt]]:
    """`a`, with each statement under `if not a:`, `if a is None:` or `if key not in a:`."""
    for node in scan.noted:
        match node:
            case ast.If(
                ast.UnaryOp(ast.Not(), held)
                | ast.Compare(_, [ast.NotIn()], [held])
                | ast.Compare(held, [ast.Is()], [ast.Constant(None)]),
                body,
            ) if dotted := dotted_of(held):
                yield from ((dotted, statement) for statement in body)


def _filled_by_helpers(scan: Scan, rebound: set[str]) -> Iterator[Dotted]:
    """`a` in `if not a: fill(a)`, `if not a.b: a.fill()`, or `if not a: fill()` for a global."""
    for dotted, statement in _gaps(scan):
        match statement:
            case ast.Expr(ast.Call() as call):
                owner = dotted_of(call)[:-1]
                if dotted[0] in rebound or dotted in map(dotted_of, call.args):
                    yield (*dotted, ITEM)
                elif owner and owner == dotted[:-1] != ("self",):
                    yield (*owner, ITEM)


def _fills_what_it_is_given(scan: Scan, parameters: set[str]) -> bool:
    """As in `if given.a is None: given.a = make()`."""
    for dotted, statement in _gaps(scan):
        match statement:
            case ast.Assign([ast.Attribute() | ast.Subscript() as target], ast.Call() as call):
                is_work = not hasattr(builtins, "".join(dotted_of(call)[:1]))
                if is_work and dotted[0] in parameters and dotted_of(target) == dotted:
                    return True
    return False


class Writes:
    """What one function changes, by where it lives."""

    def __init__(
        self, qualname: str, node: Def, body: Scan, module_names: set[str], rebound: set[str]
    ) -> None:
        """`rebound` has the names that any function of the file declares global."""
        self._node = node
        self._body = body
        self.shared: set[Dotted] = set()
        self.on_self: set[str] = set()
        self._in_closure = self._in_argument = False
        makes_class = node.name in ("__new__", "__init__") and any(
            each.arg == "bases" for each in node.args.args
        )
        self._on_new_class = makes_class or node.name == "__init_subclass__"
        self._sort(qualname, module_names, rebound)

    def _sort(self, qualname: str, module_names: set[str], rebound: set[str]) -> None:
        arguments, body = self._node.args, self._body
        positional = [each.arg for each in arguments.posonlyargs + arguments.args]
        owner = qualname.rpartition(".")[0]
        is_static = ("staticmethod",) in map(dotted_of, self._node.decorator_list)
        is_method = owner and not owner.endswith(">") and not is_static
        first = positional[0] if positional and is_method else None
        local = {*body.bound, *parameters_of(self._node)}
        defaults = zip(reversed(positional), reversed(arguments.defaults), strict=False)
        mutable = {name for name, value in defaults if not isinstance(value, ast.Constant)}
        self._in_argument = _fills_what_it_is_given(body, set(positional[bool(first) :]))
        aliases: dict[str, Dotted] = {}
        for node in body.noted:
            match node:
                case ast.Global(names):
                    local.difference_update(names)
                    self.shared.update((name,) for name in names if name in body.bound)
                case ast.Nonlocal():
                    self._in_closure = True
                case ast.Assign([ast.Name(name)], ast.Name() | ast.Attribute() as value):
                    aliases[name] = dotted_of(value)
        for dotted in (*stores_in(body, in_call=True), *_filled_by_helpers(body, rebound)):
            root, *rest = (*(aliases.get(dotted[0]) or dotted[:1]), *dotted[1:])
            if root == first and self._on_new_class and ITEM not in rest:
                continue  # An attribute of the class that is being defined.
            if root == "type" or (root == first and (root != "self" or "__class__" in rest)):
                self.shared.add((owner, *[part for part in rest if part != "__class__"][:1]))
            elif root == first and self._node.name in RUNS_ON_A_MISS:
                self.shared.add((owner,))
            elif root == first:
                self.on_self.update(rest[:1])
            elif root in local:
                self._in_argument |= root in mutable or (root in positional and is_caching(root))
            elif root in module_names or root == "globals":
                self.shared.add((root, *rest))
            else:
                self._in_closure |= "<locals>" in qualname

    def kind(self, siblings: Mapping[str, "Writes"]) -> str | None:
        """Where the function keeps a result, if it does. `siblings` are its class's methods."""
        if any(is_caching(".".join(dotted_of(each))) for each in self._node.decorator_list):
            return CACHED
        if _RUNS_FOR_EACH_TEST.match(self._node.name):
            return None
        if self.shared or self._in_argument:
            return SUBCLASSING if self._on_new_class else SHARED
        if not any(isinstance(node, _BRANCHES) for node in self._body.noted):
            return None
        if self._in_closure:
            return CLOSURE
        has_calls = any(
            not hasattr(builtins, dotted[0]) or dotted == ("open",) for dotted in self._body.callees
        )
        is_lazy = has_calls and self._node.name != "__init__" and self._sets_what_it_tests(siblings)
        return INSTANCE if is_lazy else None

    def _sets_what_it_tests(self, siblings: Mapping[str, "Writes"]) -> bool:
        """As in `if self.x is None: self.x = ...`, also through one other method."""
        stored = set(self.on_self)
        for dotted in self._body.callees:
            if len(dotted) == 2 and dotted[0] == "self" and dotted[1] in siblings:
                stored |= siblings[dotted[1]].on_self
        if not stored:
            return False
        tested: list[object] = []
        for node in self._body.noted:
            match node:
                case ast.If(test) | ast.IfExp(test) | ast.BoolOp(_, [test, *_]):
                    tested.append(test)
                case ast.Try([first, *_], [_, *_]):
                    tested.append(first)
                case ast.Assign([ast.Name()], value):
                    tested.append(value)
        scan = Scan(tested)
        read = {dotted[1] for dotted in scan.values | scan.callees if dotted[1:]} | scan.strings
        return not stored.isdisjoint(read)
