"""The last audit, kept in the output folder for the HTML report."""

import contextlib
import os
from typing import Literal, TypedDict

import orjson

from bulldogger.audit.report import AuditReport
from bulldogger.host.unpatched import timestamp
from bulldogger.model.documents import Json, Unreadable, read_document
from bulldogger.project.output import prepare_output, write_atomically

_FILE = "last-audit.json"


class _KeptReport(TypedDict):
    """The page gets all the fields. These are the ones that we read."""

    schema_version: Literal[1]
    findings: list[Json]


class LastAudit(TypedDict):
    made_at: str
    run: str | None  # The name of the run that it observed, if any.
    report: _KeptReport


def keep_audit(output: str, report: AuditReport, run: str | None) -> LastAudit:
    data = orjson.loads(orjson.dumps(report))
    kept = LastAudit(made_at=timestamp(), run=run and os.path.basename(run), report=data)
    with contextlib.suppress(OSError):  # An audit must work on a checkout that is read-only.
        prepare_output(output)
        write_atomically(os.path.join(output, _FILE), [orjson.dumps(kept)])
    return kept


def last_audit(output: str) -> LastAudit | None:
    try:
        return read_document(os.path.join(output, _FILE), LastAudit, "an audit")
    except Unreadable:
        return None
