"""Reports and rules, for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from bulldogger.audit.findings import Finding, Observed
from bulldogger.audit.report import AuditReport, RuntimeSummary
from bulldogger.audit.rules import SEVERITIES, Rule, at_least
from bulldogger.base.terminal import Style, count, one_line

_WIDTH = 100
_LONGEST_LINE = 1000


def _line(text: object) -> str:
    return one_line(text, _LONGEST_LINE)


def _place(path: str, line: int | None) -> str:
    return _line(path if line is None else f"{path}:{line}")


def _severity(severity: str, style: Style) -> str:
    if at_least(severity, "high"):
        return style.red(severity)
    return style.yellow(severity) if severity == "medium" else style.cyan(severity)


def report_text(report: AuditReport, min_severity: str, style: Style) -> str:
    blocks = [_finding(each, style) for each in report.failing(min_severity)]
    blocks.append(_remarks(report, style))
    paragraphs = filter(None, ("\n".join(lines) for lines in blocks))
    return "\n\n".join([*paragraphs, summary_text(report, min_severity, style)])


def _finding(finding: Finding, style: Style) -> Iterator[str]:
    at = finding.location
    place = style.bold(f"{_place(at.path, at.line)}:{at.column}")
    notes = style.dim(f"({finding.execution_context} context, {finding.confidence} confidence)")
    yield f"{place}  {finding.rule_id} {_severity(finding.severity, style)}  {notes}"
    yield f"  {_line(finding.message)}"
    if finding.correlation:
        label = finding.correlation.replace("_", " ")
        yield f"  {style.bold(f'{label}:')} {_observed(finding.observed)}"
    for link in finding.evidence:
        yield f"    {style.dim(_place(link.path, link.line))} in {_line(link.symbol)}"
        yield f"      {style.cyan(_line(link.source))}"
    if finding.other_callers:
        yield style.dim(f"    and from {count(finding.other_callers, 'other caller')} on the loop")
    yield f"  {style.green('fix:')} {_line(finding.remediation)}"


def _observed(seen: Observed | None) -> str:
    if seen is None:
        return "not seen to block in this run"
    stalls = f", {count(seen.stalls, 'stall')}" if seen.stalls else ""
    others = len(seen.tests) + seen.tests_omitted - 1
    tests = f", in {_line(seen.tests[0])}" if seen.tests else ""
    return (
        f"{count(seen.count, 'time')}, {seen.total_ms:,.1f} ms in all, "
        f"worst {seen.worst_ms:,.1f} ms{stalls}{tests}{f' and {others:,} more' * (others > 0)}"
    )


def _runtime(seen: RuntimeSummary) -> str:
    watchdog = f"watchdog {seen.watchdog}"
    if seen.watchdog == "active":
        loops = ", ".join(kind for kind, state in seen.loops.items() if state == "active")
        stalls = f"{count(seen.stalls, 'stall')} of {seen.threshold_ms} ms or more"
        watchdog += f" on {_line(loops)}, {stalls}"
    ran = "coroutines not counted"
    if seen.coroutines_ran is not None:
        share = "" if seen.coroutine_share is None else f" ({seen.coroutine_share:.0%})"
        ran = f"{seen.coroutines_ran:,} of {count(seen.coroutines, 'coroutine')} ran{share}"
    return f"{count(seen.processes, 'session')}, {watchdog}; {ran}\n"


def _remarks(report: AuditReport, style: Style) -> Iterator[str]:
    for finding in report.suppressed:
        place = _place(finding.location.path, finding.location.line)
        reason = finding.suppression.reason if finding.suppression else ""
        yield f"{style.dim('suppressed:')} {place} {finding.rule_id} -- {_line(reason)}"
    for unused in report.unused_suppressions:
        place = _place(unused.path, unused.line)
        label = style.yellow("unused suppression:")
        yield f"{label} {place} {unused.rule_id} -- {_line(unused.reason)}"
    for error in report.errors:
        place = _place(error.path, error.line)
        yield f"{style.red('not analysed:')} {place} {_line(error.message)}"


def summary_text(report: AuditReport, min_severity: str, style: Style) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    known = sum(finding.baseline_state == "unchanged" for finding in report.findings)
    below = len(report.findings) - known - len(report.failing(min_severity))
    headline = count(len(report.findings), "finding")
    if counts:
        headline += f" ({', '.join(f'{counts[x]} {x}' for x in SEVERITIES if counts[x])})"
    notes = [
        (known, "in the baseline"),
        (below, f"below --min-severity {min_severity}"),
        (len(report.suppressed), "more suppressed"),
    ]
    headline += "".join(f", {number} {note}" for number, note in notes if number)
    paint = {"FAIL": style.red, "NO_FINDINGS": style.green}.get(report.status, style.yellow)
    seen = report.coverage
    failed = f" ({seen.files_failed} more not analysed)" if seen.files_failed else ""
    return (
        f"{paint(report.status)}: {headline}\n"
        f"{count(seen.files, 'file')}{failed}, {count(seen.coroutines, 'coroutine')}, "
        f"{count(seen.calls_on_loop, 'call')} on the loop, {seen.calls_unresolved:,} unresolved\n"
        f"{_runtime(report.runtime) if report.runtime else ''}"
        f"{style.dim(textwrap.fill(report.disclaimer, _WIDTH))}"
    )


def rules_text(rules: Iterable[Rule], style: Style) -> str:
    return "\n".join(
        f"{style.bold(x.id)}  {x.severity:<8}  {x.title}\n{'':18}{style.dim(x.remediation)}"
        for x in rules
    )


def rule_text(rule: Rule, operations: Iterable[str], style: Style) -> str:
    names = textwrap.fill(", ".join(operations), _WIDTH - 2)
    sections = {
        "Why it matters": textwrap.fill(rule.why, _WIDTH - 2),
        "Blocks": rule.blocking,
        "Does not block": rule.fixed,
        "Remedy": rule.remediation,
        "Operations": names,
        "To accept one": f"# bulldogger: disable {rule.id} -- your reason",
    }
    body = [
        f"{style.bold(x)}\n{textwrap.indent(text, '  ')}" for x, text in sections.items() if text
    ]
    return "\n\n".join([f"{style.bold(rule.id)}  {rule.title} ({rule.severity})", *body])
