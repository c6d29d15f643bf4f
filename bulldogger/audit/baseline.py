"""An earlier JSON report, against which findings are new or unchanged."""

import dataclasses
import json
from collections import Counter
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from bulldogger.audit.findings import Finding
from bulldogger.base.errors import UserError
from bulldogger.model.documents import Unreadable, checked

Baseline = Counter[tuple[str, str]]  # How many findings had each fingerprint and source line.


class _StoredLink(TypedDict, total=False):
    source: str


class _StoredFinding(TypedDict):
    fingerprint: str
    evidence: NotRequired[list[_StoredLink]]


class _StoredReport(TypedDict):
    findings: list[_StoredFinding]


def read_baseline(path: str | None) -> Baseline | None:
    """From a report, with or without its envelope."""
    if not path:
        return None
    try:
        with open(path, "rb") as file:
            document = json.load(file)  # Unlike orjson, it takes the UTF-16 that PowerShell writes.
        data = document.get("data", document) if type(document) is dict else document
        findings = checked(data, _StoredReport, "a report")["findings"]
    except OSError as error:
        fault = f"cannot be read: {error.strerror}"
    except (ValueError, RecursionError, Unreadable):
        fault = "is not a JSON report of the audit"
    else:
        return Counter((finding["fingerprint"], _source_line(finding)) for finding in findings)
    raise UserError(
        "bad_baseline",
        f"The baseline {path} {fault}.",
        "Make one with `bulldogger audit static --out baseline.json`.",
    )


def _source_line(finding: _StoredFinding) -> str:
    links = finding.get("evidence")
    return links[-1].get("source", "") if links else ""


def compare(findings: Sequence[Finding], baseline: Baseline) -> list[Finding]:
    """Each earlier finding excuses one with its fingerprint, by choice one on an unchanged line."""
    same_lines = baseline.copy()
    allowance = Counter(fingerprint for fingerprint, _ in baseline.elements())
    unchanged = set()
    for at, finding in enumerate(findings):
        key = (finding.fingerprint, finding.evidence[-1].source)
        if same_lines[key] > 0:
            same_lines[key] -= 1
            allowance[finding.fingerprint] -= 1
            unchanged.add(at)
    for at, finding in enumerate(findings):
        if at not in unchanged and allowance[finding.fingerprint] > 0:
            allowance[finding.fingerprint] -= 1
            unchanged.add(at)
    return [
        dataclasses.replace(finding, baseline_state="unchanged" if at in unchanged else "new")
        for at, finding in enumerate(findings)
    ]
