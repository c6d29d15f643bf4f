"""The table of blocking operations: operations.toml, with what a project adds to it."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class CallFacts:
    """What is known of one call, whichever audit saw it."""

    constants: Mapping[int | str, object]  # Arguments with a known value, by position or keyword.
    facts: frozenset[str]  # Flags passed, and checks that the receiver has passed: "not empty".


@dataclass(frozen=True)
class Operation:
    rule: str
    replacement: str | None = None
    # Parameters, with their positions, for which zero or False means "do not wait".
    nonblocking: Mapping[str, int] = field(default_factory=dict)
    unless: frozenset[str] = frozenset()  # Facts under which it returns at once.
    # It only goes on with another operation, as `read` after `open`: one finding serves both.
    follows: bool = False

    def blocks(self, call: CallFacts) -> bool:
        return self.unless.isdisjoint(call.facts) and not any(
            call.constants.get(name, call.constants.get(position)) == 0
            for name, position in self.nonblocking.items()
        )


def expand(pattern: str) -> list[str]:
    """`a.{b,c}` gives `a.b` and `a.c`. Braces may nest."""
    group = _INNERMOST_BRACES.search(pattern)
    if group is None:
        return [pattern]
    head, tail = pattern[: group.start()], pattern[group.end() :]
    names = (name for choice in group[1].split(",") for name in expand(head + choice + tail))
    return list(dict.fromkeys(names))


class Patterns(Generic[T]):
    """Dotted names to values. An exact name beats a wildcard, and a later entry an earlier one."""

    def __init__(self, entries: Iterable[tuple[str, T]] = ()) -> None:
        self.exact: dict[str, T] = {}
        self.wildcards: dict[str, list[tuple[str, T]]] = {}  # By what precedes the first star.
        for pattern, value in entries:
            self.add(pattern, value)

    def add(self, pattern: str, value: T) -> None:
        for name in expand(pattern):
            stem, star, rest = name.partition(".*")
            if star:
                self.wildcards.setdefault(stem, []).insert(0, (f"*{rest}", value))
            else:
                self.exact[name] = value

    def get(self, name: str) -> T | None:
        if name in self.exact:
            return self.exact[name]
        stem = name
        while stem := stem.rpartition(".")[0]:
            for pattern, value in self.wildcards.get(stem, ()):
                if _matches(pattern, name[len(stem) + 1 :]):
                    return value
        return None


def _matches(pattern: str, name: str) -> bool:
    """A star never stands for a private or special name."""
    word = r"[^._][^.]*"
    stars = {"*": word, "**": rf"{word}(?:\.{word})*"}
    parts = (stars.get(part) or re.escape(part) for part in pattern.split("."))
    return re.fullmatch(r"\.".join(parts), name) is not None


class OperationTable:
    """`extension` has the keys of operations.toml, and has been checked by `config`."""

    def __init__(self, extension: Mapping[str, Any]) -> None:
        self.operations: Patterns[Operation | None] = Patterns()
        self.aliases: Patterns[str] = Patterns()
        self.returns: Patterns[str] = Patterns()
        self._patterns: list[tuple[str, Operation]] = []
        with open(os.path.join(os.path.dirname(__file__), "operations.toml"), "rb") as file:
            self._add(tomllib.load(file))
        self._add(extension)
        # The project's own entries, which may name its own functions too.
        self.added = Patterns(_operations(extension)) if extension.get("operations") else None

    def patterns_of(self, rule: str) -> list[str]:
        return [pattern for pattern, operation in self._patterns if operation.rule == rule]

    def _add(self, table: Mapping[str, Any]) -> None:
        for pattern, operation in _operations(table):
            self.operations.add(pattern, operation)
            self._patterns.append((pattern, operation))
        for pattern in table.get("safe", ()):
            self.operations.add(pattern, None)
        for pattern, name in table.get("aliases", {}).items():
            self.aliases.add(pattern, name)
        for pattern, name in table.get("returns", {}).items():
            self.returns.add(pattern, name)


def _operations(table: Mapping[str, Any]) -> Iterator[tuple[str, Operation]]:
    for entry in table.get("operations", ()):
        operation = Operation(
            entry["rule"],
            entry.get("replacement"),
            entry.get("nonblocking", {}),
            frozenset(entry.get("unless", ())),
            entry.get("follows", False),
        )
        for pattern in [entry["call"]] if isinstance(entry["call"], str) else entry["call"]:
            yield pattern, operation
