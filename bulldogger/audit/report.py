"""The report of an audit: the `data` of its JSON envelope, and what the other formats show."""

from collections.abc import Sequence
from dataclasses import dataclass

from bulldogger.audit.baseline import Baseline, compare
from bulldogger.audit.findings import Finding
from bulldogger.audit.rules import SEVERITIES, at_least
from bulldogger.audit.suppressions import Suppression, UnusedSuppression, apply_suppressions
from bulldogger.values.redact import Redactor

SCHEMA_VERSION = 1
DISCLAIMER = (
    "Static analysis cannot prove safety, so it never grants a PASS: "
    "it does not see into libraries, or follow calls that are chosen at run time."
)


@dataclass(frozen=True)
class FileError:
    path: str
    line: int | None
    kind: str
    message: str


@dataclass(frozen=True)
class Coverage:
    files: int
    files_failed: int
    coroutines: int
    functions_on_loop: int
    calls_on_loop: int
    calls_unresolved: int


@dataclass(frozen=True)
class RuntimeSummary:
    """How much a runtime audit saw."""

    watchdog: str
    threshold_ms: int | None
    loops: dict[str, str]
    processes: int
    stalls: int
    longest_stall_ms: float
    coroutines: int
    coroutines_ran: int | None
    coroutine_share: float | None
    dropped: dict[str, int]
    gaps: list[str]


@dataclass(frozen=True)
class AuditReport:
    schema_version: int
    status: str
    findings: list[Finding]
    suppressed: list[Finding]
    unused_suppressions: list[UnusedSuppression]
    errors: list[FileError]
    coverage: Coverage
    disclaimer: str = DISCLAIMER
    runtime: RuntimeSummary | None = None

    def failing(self, min_severity: str) -> list[Finding]:
        """The findings that make the exit status 1."""
        return [
            finding
            for finding in self.findings
            if at_least(finding.severity, min_severity) and finding.baseline_state != "unchanged"
        ]


@dataclass(frozen=True)
class Analysis:
    """What an audit has found, before any suppression."""

    findings: list[Finding]
    suppressions: list[Suppression]
    errors: list[FileError]
    coverage: Coverage
    audited: set[str]
    coroutines: list[tuple[str, str]]  # Path and qualified name.


def build_report(found: Analysis, baseline: Baseline | None, redactor: Redactor) -> AuditReport:
    findings = sorted(found.findings, key=_worst_first)
    active, suppressed, unused = apply_suppressions(findings, found.suppressions, redactor)
    if baseline is not None:
        active = compare(active, baseline)
    status = _status_of(active)
    return AuditReport(
        SCHEMA_VERSION, status, active, suppressed, unused, found.errors, found.coverage
    )


def _status_of(active: Sequence[Finding]) -> str:
    if any(at_least(finding.severity, "high") for finding in active):
        return "FAIL"
    if any(x.severity == "medium" or x.confidence in ("low", "unknown") for x in active):
        return "REVIEW"
    return "PASS_WITH_WARNINGS" if active else "NO_FINDINGS"


def _worst_first(finding: Finding) -> tuple[int, str, int, int, str]:
    place = finding.location
    return SEVERITIES.index(finding.severity), place.path, place.line, place.column, finding.rule_id
