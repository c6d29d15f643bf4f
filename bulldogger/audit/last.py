"""The last audit, kept in the output folder for the HTML report."""

import contextlib
import os
from dataclasses import dataclass
from typing import Any

import orjson

from bulldogger.audit.report import SCHEMA_VERSION, Report
from bulldogger.host.unpatched import read_file, timestamp
from bulldogger.project.output import prepare_output, write_atomically

_FILE = "last-audit.json"


@dataclass(frozen=True)
class LastAudit:
    made_at: str
    run: str | None  # The name of the run that it observed, if any.
    report: dict[str, Any]


def keep_audit(output: str, report: Report, run: str | None) -> LastAudit:
    kept = LastAudit(timestamp(), run and os.path.basename(run), orjson.loads(orjson.dumps(report)))
    with contextlib.suppress(OSError):  # An audit must work on a checkout that is read-only.
        prepare_output(output)
        write_atomically(os.path.join(output, _FILE), [orjson.dumps(kept)])
    return kept


def last_audit(output: str) -> LastAudit | None:
    with contextlib.suppress(OSError, ValueError):
        match orjson.loads(read_file(os.path.join(output, _FILE))):
            case {"made_at": str(made_at), "run": str() | None as run, "report": dict(report)}:
                if report.get("schema_version") == SCHEMA_VERSION:
                    return LastAudit(made_at, run, report)
    return None
