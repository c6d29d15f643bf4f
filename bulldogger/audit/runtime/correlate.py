"""Join what a run has shown with what the code shows, as one report.

An event on the line of a static finding makes that finding `confirmed`. A finding with no event is
`static_only`, and an event with no finding gives a new one, `runtime_only`.
"""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bulldogger.audit.baseline import Baseline
from bulldogger.audit.config import AuditConfig
from bulldogger.audit.findings import UNEXPLAINED, Finding, FindingMaker, Observed
from bulldogger.audit.operations import Operation, OperationTable
from bulldogger.audit.report import Analysis, AuditReport, Coverage, RuntimeSummary, build_report
from bulldogger.audit.rules import RUNTIME_ONLY, UNHURRIED_CONTEXTS
from bulldogger.audit.runtime.session_reader import Observations, ObservedSite, SiteTotals
from bulldogger.audit.static.pipeline import analyse
from bulldogger.base.errors import UserError
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.values.redact import Redactor

DISCLAIMER = (
    "Only the code that ran was observed, and static analysis cannot prove safety, so there is "
    "never a PASS: a run without stalls says nothing of other inputs, other loads or other code."
)

_THREAD_STATE = "BD1004"
_MOST_TESTS = 10


class _Event(NamedTuple):
    """What was seen at one site, as an operation of the table."""

    name: str
    operation: Operation
    site: ObservedSite
    totals: SiteTotals


def correlate(
    project: Project,
    settings: Settings,
    config: AuditConfig,
    seen: Observations,
    baseline: Baseline | None = None,
) -> AuditReport:
    redactor = Redactor(settings.redact)
    maker = FindingMaker(project.root, config.severities, redactor)
    static = _analysis(project, config, maker)
    on_line = defaultdict(list)
    for at, finding in enumerate(static.findings):
        on_line[finding.location.path, finding.location.line].append(at)

    confirming: dict[int, list[_Event]] = defaultdict(list)
    unforeseen: dict[tuple[object, ...], list[_Event]] = defaultdict(list)
    for event in _events(seen, config):
        place, rule = event.site.place, event.operation.rule
        if (met := _match(event, on_line[place.path, place.line], static.findings)) is not None:
            confirming[met].append(event)
        elif not event.site.is_ready:
            # The samples of a computation fall now on one of its lines, now on another.
            spot = place.symbol if rule == RUNTIME_ONLY else place.line
            unforeseen[place.path, spot, rule].append(event)

    findings = [_judged(each, confirming[at]) for at, each in enumerate(static.findings)]
    findings += (_runtime_only(events, maker) for events in unforeseen.values())
    report = build_report(dataclasses.replace(static, findings=findings), baseline, redactor)
    return dataclasses.replace(report, disclaimer=DISCLAIMER, runtime=_runtime(seen, static))


def _analysis(project: Project, config: AuditConfig, maker: FindingMaker) -> Analysis:
    try:
        return analyse(project, config, maker)
    except UserError as error:
        if error.code != "no_python_files":  # An installed program is still worth watching.
            raise
        return Analysis([], config.suppressions, [], Coverage(0, 0, 0, 0, 0, 0), set(), [])


def _events(seen: Observations, config: AuditConfig) -> Iterator[_Event]:
    table = OperationTable(config.table)
    for site, totals in seen.sites.items():
        name, operation = _operation(site, totals, table)
        is_declared_safe = name == UNEXPLAINED and not totals.stalls
        is_audited = config.covers(site.place.path)
        if is_audited and not is_declared_safe and operation.rule not in config.disabled:
            yield _Event(name, operation, site, totals)


def _operation(
    site: ObservedSite, totals: SiteTotals, table: OperationTable
) -> tuple[str, Operation]:
    """By choice, under the name of the library function that the project called."""
    own = table.operations.get(site.operation or "")
    for name in _spellings(site.called):
        called = table.operations.get(name)
        # Under gevent, `requests.get` is not to blame for a file that it reads on its way.
        if called and (totals.loop != "gevent" or (own and own.rule == called.rule)):
            return name, called
    return (site.operation or "", own) if own else (UNEXPLAINED, Operation(RUNTIME_ONLY))


def _spellings(called: str | None) -> Iterator[str]:
    """`requests.api:get` is better known as `requests.get`."""
    module, _, function = (called or "").partition(":")
    while module:
        yield f"{module}.{function}"
        module = module.rpartition(".")[0]


def _match(event: _Event, positions: list[int], findings: Sequence[Finding]) -> int | None:
    """The likeliest of the findings on the event's line. Reading a thread's state is no wait."""
    rule = event.operation.rule
    return min(
        (x for x in positions if (findings[x].rule_id == _THREAD_STATE) == (rule == _THREAD_STATE)),
        key=lambda x: (
            findings[x].rule_id != rule,
            findings[x].operation != event.name,
            abs(findings[x].location.column - 1 - event.site.place.offset),
        ),
        default=None,
    )


def _judged(finding: Finding, events: list[_Event]) -> Finding:
    if not events:
        return dataclasses.replace(finding, correlation="static_only")
    context = finding.execution_context
    return dataclasses.replace(
        finding,
        correlation="confirmed",
        confidence="confirmed",
        execution_context=_context(events) if context == "unknown" else context,
        observed=_observed(events),
    )


def _runtime_only(events: list[_Event], maker: FindingMaker) -> Finding:
    main = max(events, key=lambda event: event.totals.total_ms)
    finding = maker.finding(
        main.name,
        main.operation,
        main.totals.chain,
        context=_context(events),
        confidence="confirmed",
    )
    return dataclasses.replace(finding, correlation="runtime_only", observed=_observed(events))


def _context(events: list[_Event]) -> str:
    """The one in which it matters most, and of those the commonest."""
    counts = sum((event.totals.contexts for event in events), Counter[str]())
    return min(counts, key=lambda x: (x in UNHURRIED_CONTEXTS, x == "unknown", -counts[x], x))


def _observed(events: list[_Event]) -> Observed:
    all_totals = [event.totals for event in events]
    tests = sorted({test for totals in all_totals for test in totals.tests})
    return Observed(
        count=sum(totals.count for totals in all_totals),
        total_ms=round(sum(totals.total_ms for totals in all_totals), 3),
        worst_ms=round(max(totals.worst_ms for totals in all_totals), 3),
        stalls=sum(totals.stalls for totals in all_totals),
        tests=tests[:_MOST_TESTS],
        tests_omitted=max(len(tests) - _MOST_TESTS, 0),
    )


def _runtime(seen: Observations, static: Analysis) -> RuntimeSummary:
    total = len(static.coroutines)
    ran = None if seen.coroutines is None else sum(x in seen.coroutines for x in static.coroutines)
    return RuntimeSummary(
        watchdog=seen.watchdog,
        threshold_ms=seen.threshold_ms,
        loops=dict(sorted(seen.loops.items())),
        processes=seen.processes,
        stalls=seen.stalls,
        longest_stall_ms=seen.longest_stall_ms,
        coroutines=total,
        coroutines_ran=ran,
        coroutine_share=round(ran / total, 4) if ran is not None and total else None,
        dropped=dict(sorted(seen.dropped.items())),
        gaps=list(_gaps(seen)),
    )


def _gaps(seen: Observations) -> Iterator[str]:
    """Why silence may mean less than it seems to."""
    if not seen.processes:
        yield (
            "No process was observed. Is bulldogger installed for the command's Python, and "
            "BULLDOGGER_DISABLE unset? `bulldogger doctor` checks."
        )
    elif seen.watchdog == "absent":
        yield "No asyncio, uvloop, trio or gevent loop ran, so nothing could be observed."
    elif seen.watchdog == "disabled" and not seen.faults:
        yield "The watchdog was disabled, so no stall could be seen."
    if "unsupported" in seen.states:
        yield "The watchdog does not support a loop that ran, so its stalls could not be seen."
    if seen.faults:
        yield f"The audit switched itself off after a fault in {seen.faults} of the processes."
    if seen.unfinished:
        yield f"{seen.unfinished} of the processes did not end their session: killed, or running."
    lost = sum(seen.dropped[why] for why in ("session_size", "record_size", "unreadable"))
    if lost:
        yield f"{lost:,} events were past a size limit or unreadable; see docs/audit-runtime.md."
