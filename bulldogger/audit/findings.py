"""Findings, and how one is graded and worded. The fields are those of the JSON report."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bulldogger.audit.operations import Operation
from bulldogger.audit.rules import RULES, UNHURRIED_CONTEXTS, shifted
from bulldogger.base.terminal import printable
from bulldogger.source.text import line_at
from bulldogger.values.redact import Redactor

MAX_SOURCE_LENGTH = 200
UNEXPLAINED = "stall"  # The operation of a finding that has no other.
_THREAD_STATE = {
    "threading.local.__setattr__": "writes",
    "threading.local.__getattribute__": "reads",
}


class CallPlace(NamedTuple):
    """As Python gives it: `offset` counts UTF-8 bytes from 0."""

    path: str
    line: int
    offset: int
    symbol: str


@dataclass(frozen=True)
class Location:
    path: str
    line: int
    column: int  # In characters, from 1.


@dataclass(frozen=True)
class ChainLink:
    """One call of a chain: where it stands, and in which function."""

    path: str
    line: int
    symbol: str
    source: str


@dataclass(frozen=True)
class SuppressionNote:
    """Why a finding is suppressed, and where that is written."""

    reason: str
    path: str
    line: int | None


@dataclass(frozen=True)
class Observed:
    """What a runtime audit saw at a finding's line."""

    count: int
    total_ms: float
    worst_ms: float
    stalls: int
    tests: list[str]
    tests_omitted: int


@dataclass(frozen=True)
class Finding:
    rule_id: str
    title: str
    category: str
    severity: str
    confidence: str
    location: Location
    symbol: str
    operation: str
    execution_context: str
    message: str
    evidence: list[ChainLink]
    other_callers: int
    remediation: str
    fingerprint: str
    baseline_state: str | None = None  # `new` or `unchanged`, when there is a baseline.
    suppression: SuppressionNote | None = None
    correlation: str | None = None  # `confirmed`, `static_only` or `runtime_only`, after a run.
    observed: Observed | None = None


class FindingMaker:
    """Makes findings. `severities` are the user's, by rule."""

    def __init__(self, root: str, severities: Mapping[str, str], redactor: Redactor) -> None:
        self._root = root
        self._severities = severities
        self._redactor = redactor
        self._links: dict[CallPlace, ChainLink] = {}

    def finding(
        self,
        name: str,
        operation: Operation,
        chain: Sequence[CallPlace],
        *,
        context: str,
        confidence: str,
        other_callers: int = 0,
    ) -> Finding:
        """`chain` runs from the loop's entry to the call of the operation `name`."""
        rule, place = RULES[operation.rule], chain[-1]
        default = shifted(rule.severity, _THREAD_STATE.get(name) == "writes")
        severity = self._severities.get(rule.id, default)
        before = self._line(place).encode()[: place.offset].decode(errors="ignore")
        path = printable(place.path)
        identity = f"{rule.id}:{path}:{place.symbol}:{name}"
        return Finding(
            rule_id=rule.id,
            title=rule.title,
            category=rule.category,
            severity=shifted(severity, -1) if context in UNHURRIED_CONTEXTS else severity,
            confidence=confidence,
            location=Location(path, place.line, len(before) + 1),
            symbol=place.symbol,
            operation=name,
            execution_context=context,
            message=_message(name, chain),
            evidence=[self._link(each) for each in chain],
            other_callers=other_callers,
            remediation=_remediation(operation, chain),
            fingerprint=hashlib.sha256(identity.encode()).hexdigest(),
        )

    def _line(self, place: CallPlace) -> str:
        return line_at(os.path.join(self._root, place.path), place.line)

    def _link(self, place: CallPlace) -> ChainLink:
        if place not in self._links:
            line = self._line(place).strip()
            source = self._redactor.scrub_source(line, MAX_SOURCE_LENGTH)
            source += "…" if len(line) > MAX_SOURCE_LENGTH else ""
            self._links[place] = ChainLink(printable(place.path), place.line, place.symbol, source)
        return self._links[place]


def _message(name: str, chain: Sequence[CallPlace]) -> str:
    symbol = chain[-1].symbol
    reached = f", reached from {chain[0].symbol}" if len(chain) > 1 else ""
    if verb := _THREAD_STATE.get(name):
        return f"{symbol} {verb} a threading.local that all tasks of the loop share{reached}."
    what = name
    if name == UNEXPLAINED:
        what = "A computation, or a call that is not a known operation,"
    elif name.endswith(".__enter__"):
        what = f"`with` on a {name.removesuffix('.__enter__')}"
    elif name.endswith(".__iter__"):
        what = f"Iterating over {name.removesuffix('.__iter__')}"
    return f"{what} blocks the event loop in {symbol}{reached}."


def _remediation(operation: Operation, chain: Sequence[CallPlace]) -> str:
    own = f"Use {operation.replacement}." if operation.replacement else None
    remedy = own or RULES[operation.rule].remediation
    if len(chain) > 1 and operation.rule not in ("BD1004", "BD1011"):
        remedy += f" Or have {chain[0].symbol} run {chain[1].symbol} in a thread."
    return remedy
