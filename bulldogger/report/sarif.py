"""A report as SARIF 2.1.0."""

import dataclasses
import pathlib
from collections import Counter
from urllib.parse import quote

from bulldogger.audit.findings import Finding
from bulldogger.audit.report import AuditReport
from bulldogger.audit.rules import RULES, Rule
from bulldogger.base.version import VERSION
from bulldogger.model.documents import Json

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "SRCROOT"
_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note", "info": "note"}


def to_sarif(report: AuditReport, root: str) -> Json:
    seen: Counter[str] = Counter()
    results = []
    for finding in report.findings + report.suppressed:
        seen[finding.fingerprint] += 1  # Viewers merge the results that share a fingerprint.
        results.append(_result(finding, seen[finding.fingerprint]))
    notifications = [_notification("warning", x.message, x.path, x.line) for x in report.errors]
    for unused in report.unused_suppressions:
        text = f"The suppression of {unused.rule_id} is unused."
        notifications.append(_notification("note", text, unused.path, unused.line))
    driver = {"name": "bulldogger", "version": VERSION, "rules": list(map(_rule, RULES.values()))}
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {_ROOT: {"uri": f"{pathlib.Path(root).as_uri().rstrip('/')}/"}},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {
            "status": report.status,
            "coverage": dataclasses.asdict(report.coverage),
            "disclaimer": report.disclaimer,
            "runtime": report.runtime and dataclasses.asdict(report.runtime),
        },
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.why},
        "help": {"text": rule.remediation},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": [rule.category]},
    }


def _message(text: str) -> Json:
    """Braces would read as placeholders, and brackets as links."""
    for mark, escaped in (("{", "{{"), ("}", "}}"), ("[", "\\["), ("]", "\\]")):
        text = text.replace(mark, escaped)
    return {"text": text}


def _location(path: str, line: int | None, **region: object) -> Json:
    file = pathlib.Path(path)
    artifact = {"uri": quote(path), "uriBaseId": _ROOT}
    physical: Json = {
        "artifactLocation": {"uri": file.as_uri()} if file.is_absolute() else artifact
    }
    if line:
        physical["region"] = {"startLine": line, **region}
    return {"physicalLocation": physical}


def _result(finding: Finding, occurrence: int) -> Json:
    at, snippet = finding.location, {"text": finding.evidence[-1].source}
    steps = [
        {"location": {**_location(link.path, link.line), "message": _message(link.symbol)}}
        for link in finding.evidence
    ]
    result: Json = {
        "ruleId": finding.rule_id,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{finding.message} {finding.remediation}"),
        "locations": [_location(at.path, at.line, startColumn=at.column, snippet=snippet)],
        "codeFlows": [{"threadFlows": [{"locations": steps}]}],
        "partialFingerprints": {"bulldogger/v1": f"{finding.fingerprint}:{occurrence}"},
        "suppressions": [],
        "properties": {
            "severity": finding.severity,
            "confidence": finding.confidence,
            "operation": finding.operation,
            "executionContext": finding.execution_context,
            "otherCallers": finding.other_callers,
            "correlation": finding.correlation,
            "observed": finding.observed and dataclasses.asdict(finding.observed),
        },
    }
    if finding.baseline_state:
        result["baselineState"] = finding.baseline_state
    if note := finding.suppression:
        kind = "inSource" if note.line else "external"
        result["suppressions"] = [{"kind": kind, "justification": note.reason}]
    return result


def _notification(level: str, text: str, path: str, line: int | None) -> Json:
    return {"level": level, "message": _message(text), "locations": [_location(path, line)]}
