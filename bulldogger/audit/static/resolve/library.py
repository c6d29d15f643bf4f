"""Names from outside the project, resolved by the tables alone."""

from collections.abc import Iterable
from typing import TypeVar

from bulldogger.audit.operations import Operation, OperationTable, Patterns, expand
from bulldogger.audit.static import frameworks
from bulldogger.audit.static.resolve.values import PLAIN, UNKNOWN, Value

T = TypeVar("T")

_MAX_NAME_PARTS = 8  # Under `**`, names could grow without end.


def _by_name(table: dict[str, T]) -> dict[str, T]:
    return Patterns(table.items()).exact


class LibraryNames:
    def __init__(self, table: OperationTable) -> None:
        self.table = table
        self.schedulers = _by_name(frameworks.SCHEDULERS)
        self.providers = _by_name(frameworks.PROVIDERS)
        self.bases = _by_name(frameworks.BASES)
        self.decorators = _by_name(frameworks.DECORATORS)
        self.registrations = _by_name(frameworks.REGISTRATIONS)
        self.transparent = set(expand(frameworks.TRANSPARENT))
        self.offloading = set(expand(frameworks.OFFLOADING))
        self.makes_coroutine = set(expand(frameworks.MAKES_COROUTINE))
        self.coroutine_tests = set(expand(frameworks.COROUTINE_TESTS))
        self.unbounded_by_default = set(expand(frameworks.UNBOUNDED_BY_DEFAULT))
        self.validators = set(expand(frameworks.VALIDATORS))
        self.enters = set(expand(frameworks.ENTERS))
        self._aliases = _by_name(frameworks.ALIASES)
        self._returns = _by_name(frameworks.RETURNS)
        self._attributes: dict[tuple[str, str], Value] = {}
        self._operations: dict[str, Operation | None] = {}

        self._stems: set[str] = set()  # Every name that some known name continues.
        self._known: set[str] = set()
        self._open_ended = {*table.operations.wildcards, *table.returns.wildcards}
        for patterns in (table.operations, table.aliases, table.returns):
            self._learn(patterns.exact)
            self._learn(f"{stem}.*" for stem in patterns.wildcards)
        for names in (
            self.schedulers, self.providers, self.bases, self.decorators, self.registrations,
            self.transparent, self.offloading, self.makes_coroutine, self.coroutine_tests,
            self.enters, self._aliases, self._returns, frameworks.NAMESPACES,
            (frameworks.PARTIAL, frameworks.IS_RUNNING, frameworks.CALLS_AT_ONCE),
            (frameworks.PROTOCOL, frameworks.MODEL, frameworks.LOOP_THREAD),
            frameworks.THIS_THREAD, self.validators,
        ):  # fmt: skip
            self._learn(names)
        for operation in table.operations.exact.values():
            self._learn(operation.unless if operation else ())

    def _learn(self, names: Iterable[str]) -> None:
        for name in names:
            self._known.add(name)
            while (name := name.rpartition(".")[0]) and name not in self._stems:
                self._stems.add(name)

    def packages(self) -> set[str]:
        return {name for name in self._stems if "." not in name}

    def module(self, dotted: str) -> Value:
        value: Value = ""
        for part in dotted.split("."):
            if isinstance(value, str):
                value = self.attribute(value, part)
        return value

    def attribute(self, owner: str, name: str) -> Value:
        """The owner of a builtin or a top-level module is the empty name."""
        found = self._attributes.get((owner, name))
        if found is None:
            dotted = f"{owner}.{name}".lstrip(".").removeprefix("builtins.")
            found = self._attributes[owner, name] = self._canonical(dotted)
        return found

    def _canonical(self, name: str) -> Value:
        if alias := self._aliases.get(name) or self.table.aliases.exact.get(name):
            return alias
        if name in self or name == "builtins":
            return name
        if alias := self.table.aliases.get(name):
            return alias
        parts = name.split(".")
        starts = {".".join(parts[:count]) for count in range(1, len(parts))}
        return name if len(parts) <= _MAX_NAME_PARTS and starts & self._open_ended else PLAIN

    def listed_result(self, name: str) -> str | None:
        return self._returns.get(name) or self.table.returns.get(name)

    def result(self, name: str) -> Value:
        """What a call gives. A class, or a decorator that takes options, goes on under its name."""
        goes_on = name in self._stems or (name in self._known and not self.operation(name))
        return self.listed_result(name) or (name if goes_on else UNKNOWN)

    def operation(self, name: str) -> Operation | None:
        if name not in self._operations:
            self._operations[name] = self.table.operations.get(name)
        return self._operations[name]

    def __contains__(self, name: str) -> bool:
        return name in self._known or name in self._stems
