"""What an expression can turn out to be.

A library's module, class, instance or function is its dotted name, as a `str`.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeAlias

from bulldogger.audit.static.summary import Body, Expr


class Marker:
    """A value that is no object, but a remark about one."""

    def __init__(self, name: str) -> None:
        self.name = name


UNKNOWN = Marker("unknown")
PLAIN = Marker("plain")  # Plain data, or a name from a library that the table does not know.
VARIES = Marker("varies")  # Stands beside a constant that code out of sight may change.
# These stand beside the object that they describe.
FACTS = {name: Marker(name) for name in ("nonblocking", "unbounded")}


class Constant(NamedTuple):
    value: object


class Module:
    """A file of the project, or a namespace package, which has no scopes."""

    __slots__ = ("packages", "path", "scopes", "stem")

    def __init__(self, stem: str, path: str, packages: Collection[str] = ()) -> None:
        self.stem = stem
        self.path = path
        self.packages = packages
        self.scopes: list[CodeScope] = []


class CodeScope:
    """The body of a module, class or function."""

    __slots__ = ("body", "frame", "module")

    def __init__(self, body: Body, module: Module) -> None:
        self.body = body
        self.module = module
        self.frame: StaticFrame | None = None

    @property
    def parent(self) -> "CodeScope":
        return self.module.scopes[self.body.parent]

    @property
    def short_name(self) -> str:
        return self.body.name.rpartition(".")[2]

    def general(self) -> "StaticFrame":
        """The frame that stands for every run of this scope."""
        if self.frame is None:
            parent = self.parent
            self.frame = StaticFrame(self, None if parent is self else parent.general(), ())
        return self.frame


class StaticFrame:
    """A run of a scope, with what is known of its arguments and of the run that defined it."""

    __slots__ = ("bindings", "memo", "outer", "scope")

    def __init__(self, scope: CodeScope, outer: "StaticFrame | None", bindings: "Bindings") -> None:
        self.scope = scope
        self.outer = outer
        self.bindings = bindings
        self.memo: Memo = {}


class Closure(NamedTuple):
    """A function of the project, with the frame that defined it and, for a method, its `self`."""

    scope: CodeScope
    outer: StaticFrame
    receiver: "Instance | Class | None"
    is_wrapped: bool  # It went through a decorator that we cannot see into.


class Class:
    __slots__ = ("bases", "children", "hooks", "instance", "lineage", "overrides", "scope")

    def __init__(self, scope: CodeScope) -> None:
        self.scope = scope
        self.bases: list[Class | str] = []
        self.children: list[Class] = []
        self.instance = Instance(self, False, ())
        self.hooks: list[str] | None = None
        self.lineage: list[Class | str] | None = None
        self.overrides: dict[str, list[tuple[Class, Class]]] | None = None


class Instance:
    """`exact` rules out subclasses. `bindings` are those of its `__init__`."""

    __slots__ = ("bindings", "cls", "exact", "memo")

    def __init__(self, cls: Class, exact: bool, bindings: "Bindings") -> None:
        self.cls = cls
        self.exact = exact
        self.bindings = bindings
        self.memo: Memo = {}


class Deferred:
    """An expression, and the frame in which to evaluate it when the time comes."""

    __slots__ = ("expr", "frame")

    def __init__(self, expr: Expr, frame: StaticFrame) -> None:
        self.expr = expr
        self.frame = frame


class Container(Deferred):
    """Of an ITEMS expression."""


class Alias(Deferred):
    """Of an annotation."""


class Partial(Deferred):
    """Of the call that `functools.partial` has begun."""


class Generator:
    """Its frame runs where it is iterated or entered, not where it was made."""

    def __init__(self, frame: StaticFrame) -> None:
        self.frame = frame


class Property(NamedTuple):
    accessor: Closure
    is_property: bool = True  # Or, being a tuple, it would equal `Constant(accessor)`.


Value: TypeAlias = (
    str | Marker | Constant | Module | Closure | Class | Instance | Deferred | Generator | Property
)
Values: TypeAlias = tuple[Value, ...]
Bindings: TypeAlias = tuple[tuple[str, Values], ...]
Memo: TypeAlias = dict[object, Values | int]  # An int marks work under way, and gives its depth.

NONE = Constant(None)
TRUE: Values = (Constant(True),)
FALSE: Values = (Constant(False),)
ANYTHING: Values = (UNKNOWN,)


def union(groups: Iterable[Values]) -> Values:
    merged: list[Value] = []
    for group in groups:
        merged += group
    return tuple(dict.fromkeys(merged) if len(merged) > 1 else merged)


def all_constant(values: Values) -> bool:
    return not values or (type(values[0]) is Constant and set(map(type, values)) == {Constant})


def is_known_object(values: Values) -> bool:
    """Whether these are all known, and not merely a placeholder such as None."""
    return UNKNOWN not in values and PLAIN not in values and not all_constant(values)
