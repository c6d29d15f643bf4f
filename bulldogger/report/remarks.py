"""Failures and findings, as what `github.py` publishes."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bulldogger.base.terminal import Style, count
from bulldogger.diagnose.runs import Group, load_run
from bulldogger.report.detail import detail
from bulldogger.report.github import Level, Remark, publish

if TYPE_CHECKING:
    from bulldogger.audit.findings import Finding
    from bulldogger.audit.report import AuditReport

_LEVELS: dict[str, Level] = {"critical": "error", "high": "error", "medium": "warning"}


def publish_run(folder: str, exit_code: int | None, root: str, environ: Mapping[str, str]) -> None:
    """One remark for each cause, not for each failure."""
    run = load_run(folder)
    groups = run.groups()
    remarks = [_of_group(group) for group in groups]
    for kind, label in (("hangs", "Hung"), ("flaky", "Flaky")):
        for stored in run.section(kind):
            remark = _of_group(Group(stored.document["fingerprint"], [stored]))
            title = f"{label}: {remark.title}"
            remarks.append(dataclasses.replace(remark, level="warning", title=title))
    if exit_code and not groups:
        title = f"The command failed with exit status {exit_code}"
        remarks.append(Remark("error", title, "No test's failure was recorded."))
        publish(title, remarks, root, environ)
    elif remarks:
        total = count(len(run.section("failures")), "failure")
        publish(f"{total}, {count(len(groups), 'cause')}", remarks, root, environ)


def publish_audit(
    report: "AuditReport", min_severity: str, root: str, environ: Mapping[str, str]
) -> None:
    remarks = [_of_finding(finding) for finding in report.failing(min_severity)]
    headline = f"audit {report.status}, {count(len(remarks), 'finding')}"
    publish(f"{headline}. {report.disclaimer}", remarks, root, environ)


def _of_group(group: Group) -> Remark:
    first = group.failures[0]
    test = first.document["test"]
    frame = next((each for each in first.document["frames"] if each["app"]), None)
    path, line = (frame["path"], frame["line"]) if frame else (test.get("file"), test.get("line"))
    others = f" and {len(group.failures) - 1} more" if len(group.failures) > 1 else ""
    text = detail(first, Style(colour=False))
    return Remark("error", f"{test['id']}{others}", text, path, line if type(line) is int else None)


def _of_finding(finding: "Finding") -> Remark:
    chain = [
        f"{link.path}:{link.line} in {link.symbol}: {link.source}" for link in finding.evidence
    ]
    return Remark(
        _LEVELS.get(finding.severity, "notice"),
        f"{finding.rule_id} {finding.title}",
        "\n".join([finding.message, *chain, finding.remediation]),
        finding.location.path,
        finding.location.line,
    )
