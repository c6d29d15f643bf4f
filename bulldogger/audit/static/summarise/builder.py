"""A summary while it is being written: the names, guards and sites of each scope.

In `client = Client(); client.get()`, the second `client` can only be the first. So we know
each name's latest value, and write that in place of the name. We forget the value when the branch
that assigned it ends, and the name then stands for all that is ever bound to it.
"""

import ast
from collections.abc import Iterable, Mapping
from typing import Any

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.summary import Expr

# A name's latest value is written in place of the name. This bounds how deep that can nest.
_MAX_REBINDINGS = 40


_NOTHING: dict[str, tuple[Any, ...]] = {}


def _packed(table: Mapping[str, Iterable[Any]]) -> dict[str, tuple[Any, ...]]:
    """Tuples, and one dict for all empty ones, take less memory and time to load."""
    return {name: tuple(items) for name, items in table.items()} or _NOTHING


class FileBuilder:
    def __init__(self) -> None:
        self.scopes: list[ScopeBuilder] = []
        self.mentions: dict[str, list[int]] = {}
        self.properties: list[tuple[str, int]] = []
        self.packages: set[str] = set()
        self.imported_as: dict[str, str] = {}
        self.positions: dict[tuple[int, int], int] = {}
        self._names: dict[str, Expr] = {}
        self._attributes: dict[tuple[int, str], Expr] = {}

    def position(self, line: int, offset: int) -> int:
        return self.positions.setdefault((line, offset), len(self.positions))

    # Equal expressions are one object, which the cache stores and the analysis evaluates once.

    def name(self, name: str) -> Expr:
        return self._names.setdefault(name, (s.NAME, name))

    def attribute(self, owner: Expr, name: str) -> Expr:
        if owner[0] == s.OTHER:
            return s.UNKNOWN
        return self._attributes.setdefault((id(owner), name), (s.ATTRIBUTE, owner, name))


class ScopeBuilder:
    def __init__(
        self, file: FileBuilder, parent: "ScopeBuilder | None", kind: str, name: str
    ) -> None:
        self.file = file
        self.parent = parent
        self.number = len(file.scopes)
        file.scopes.append(self)
        self.is_function = kind in (s.FUNCTION, s.COROUTINE)
        if parent is not None and parent.parent is not None:
            name = f"{parent.name}{'.<locals>' if parent.is_function else ''}.{name}"
        if parent is not None:
            parent.runs_arguments = True
        self.kind = kind
        self.name: str = name
        self.names: dict[str, list[Expr]] = {}
        self.guards: list[s.Guard] = []
        self.sites: list[s.CodeSite] = []
        self.accesses: dict[str, list[s.CodeSite]] = {}
        self.decorators: list[Expr] = []
        self.receiver: str | None = None
        self.receives_class = False
        self.parameters: list[s.Parameter] = []
        self.runs_arguments: bool = False
        self.star_names: list[str] = []  # The names of `*args` and `**kwargs`.
        self.forwards = False
        self.star_changes: list[Expr] = []
        self.tested: list[str] = []
        self.annotation = s.UNKNOWN
        self.returns: list[Expr] = []
        self.yields: list[Expr] = []
        self.bases: list[Expr] = []
        self.fields: dict[str, list[Expr]] = {}

        self.guard = s.UNGUARDED
        # Values that every way to this point has assigned, by name or by the id of an ATTRIBUTE.
        self.latest: dict[str | int, Expr] = {}
        self.generators: dict[str | ast.expr, int] = {}  # The guard around each, by node or name.
        self.owners: dict[str, ScopeBuilder] = {}  # Of names declared `global` or `nonlocal`.
        self._from_inside: list[tuple[str, Expr]] = []
        self._assigned: list[str | int] = []
        self._open_branches = 0

    def finished(self) -> tuple[Any, ...]:
        """The fields of a `summary.Body`."""
        for name, value in self._from_inside:
            self.names.setdefault(name, []).append(value)
        return (
            self.kind, self.name, self.parent.number if self.parent else 0,
            _packed(self.names), tuple(self.guards), tuple(self.sites), _packed(self.accesses),
            tuple(self.decorators), self.receiver, self.receives_class, tuple(self.parameters),
            self.runs_arguments, self.forwards, tuple(self.star_changes), tuple(self.tested),
            self.annotation, tuple(self.returns), tuple(self.yields), tuple(self.bases),
            _packed(self.fields),
        )  # fmt: skip

    def holder_of(self, name: str) -> "ScopeBuilder | None":
        """The nearest scope that has bound the name so far."""
        scope: ScopeBuilder | None = self
        while scope is not None and name not in scope.names:
            scope = scope.parent
            while scope is not None and scope.kind == s.CLASS:
                scope = scope.parent
        return scope

    def bind(self, name: str, value: Expr) -> None:
        if name in self.star_names:
            self.star_changes.append(value)
            self.names[name].append(value)
            return
        if name in self.owners:
            self.add_to(self.owners[name], name, value)
            return
        if not (self.is_function or self._open_branches):
            self.names.pop(name, None)  # Others see only how a module or class ends up.
        values = self.names.setdefault(name, [])
        values.append(self.guarded(value))
        # A loop may come round with another value, so a constant must not settle a guard.
        if value[0] == s.CONSTANT or len(values) > _MAX_REBINDINGS:
            self.latest.pop(name, None)
        elif self.is_function or value[0] not in (s.ITEMS, s.DECLARED):
            self.assume(name, value)

    def assume(self, name: str | int, value: Expr) -> None:
        """Take the name to have this value until the present branch ends."""
        self.latest[name] = value
        self._assigned.append(name)

    def add_to(self, holder: "ScopeBuilder", name: str, value: Expr) -> None:
        """Give a name of this scope or an outer one a further value."""
        if holder is self:
            self.names[name].append(value)
            self.latest.pop(name, None)
        else:
            holder._from_inside.append((name, (s.INSIDE, self.number, value)))

    def class_of(self, owner: ast.expr) -> "ScopeBuilder | None":
        """The class, if the expression is `self` or `cls` in one of its methods."""
        if type(owner) is not ast.Name:
            return None
        method = self.holder_of(owner.id)
        return method.parent if method is not None and method.receiver == owner.id else None

    def add_field(self, holder: "ScopeBuilder", name: str, value: Expr) -> None:
        holder.fields.setdefault(name, []).append((s.INSIDE, self.number, self.guarded(value)))

    def guarded(self, value: Expr) -> Expr:
        if self.guard == s.UNGUARDED or value[0] == s.OTHER:
            return value
        return (s.WHEN, self.guard, value)

    def require(self, test: Expr, truth: bool) -> None:
        """What follows in this branch runs only if the test has this truth."""
        if test[0] != s.OTHER:
            self.guards.append((test, truth, self.guard))
            self.guard = len(self.guards) - 1
            self._note_tested(test)

    def reserve_guard(self) -> int:
        """A guard that holds, unless `rule_out` is later called for it."""
        self.require(s.TRUE, True)
        return self.guard

    def rule_out(self, guard: int) -> None:
        self.guards[guard] = (s.TRUE, False, self.guards[guard][2])

    def _note_tested(self, test: Expr) -> None:
        if test[0] == s.NAME and test[1] not in self.tested:
            self.tested.append(test[1])
        elif test[0] in (s.NOT, s.EQUALS):
            self._note_tested(test[1])
        elif test[0] == s.SHORT_CIRCUIT:
            for operand in test[1]:
                if operand[0] != s.SHORT_CIRCUIT:
                    self._note_tested(operand)

    def open_branch(self) -> tuple[int, int]:
        """Start code that may not run. `close_branch` takes the result."""
        self._open_branches += 1
        return self.guard, len(self._assigned)

    def close_branch(self, opened: tuple[int, int]) -> None:
        self._open_branches -= 1
        self.guard, count = opened
        while len(self._assigned) > count:
            self.latest.pop(self._assigned.pop(), None)

    def add_site(self, action: int, expr: Expr, node: ast.expr) -> None:
        line, column = node.lineno, node.col_offset
        if type(node) is ast.Attribute and node.end_lineno != line:
            # In a chain over several lines, Python too names the line of the method.
            line, column = node.end_lineno or line, (node.end_col_offset or 0) - len(node.attr)
        self.sites.append((action, expr, self.file.position(line, column), self.guard))

    def mark_awaited(self, call: Expr) -> None:
        for at in reversed(range(len(self.sites))):
            if self.sites[at][1] is call:
                self.sites[at] = (s.AWAITED, *self.sites[at][1:])
                return

    def add_access(self, key: str, action: int, expr: Expr, node: ast.expr) -> None:
        sites = self.accesses.setdefault(key, [])
        if not sites or sites[-1][1] is not expr or sites[-1][3] != self.guard:
            position = self.file.position(node.lineno, node.col_offset)
            sites.append((action, expr, position, self.guard))

    def mention(self, name: str) -> None:
        scopes = self.file.mentions.setdefault(self.file.imported_as.get(name, name), [])
        if not scopes or scopes[-1] != self.number:
            scopes.append(self.number)
