"""All that the features know of a project, gathered for the HTML report."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bulldogger.audit.last import LastAudit, keep_audit, last_audit
from bulldogger.audit.runtime.session_reader import Stall, read_sessions
from bulldogger.audit.runtime.session_writer import session_files
from bulldogger.diagnose.ranking.causes import Cause, diagnose
from bulldogger.diagnose.runs import Run, load_last_run
from bulldogger.diagnose.why.answers import load_why
from bulldogger.impact.store.log import log_entries
from bulldogger.impact.store.metrics import Metrics, metrics_of
from bulldogger.model.answer import WhyAnswer
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings, read_config

_MOST_SELECTIONS = 50


@dataclass(frozen=True)
class Dossier:
    run: Run | None
    causes: Sequence[Cause]
    answers: Mapping[int, WhyAnswer]  # What `why` said, by the failure's number.
    audit: LastAudit | None
    stalls: Sequence[Stall]
    metrics: Metrics
    selections: Sequence[dict[str, Any]]  # Their log lines, newest first.

    @property
    def is_empty(self) -> bool:
        return not (self.run or self.audit or self.metrics.recordings or self.selections)


def gather(project: Project, settings: Settings, output: str) -> Dossier:
    run = load_last_run(output)
    audit = last_audit(output)
    if (
        run
        and _was_audited(run.folder)
        and not (audit and audit["run"] == os.path.basename(run.folder))
    ):
        audit = _audit_of(run.folder, project, settings, output)
    observed = os.path.join(output, audit["run"]) if audit and audit["run"] else None
    stalls = read_sessions(observed).timeline if observed and _was_audited(observed) else []
    selections = [each for each in log_entries(output) if each.get("operation") == "selection"]
    causes = diagnose(run, project, output).groups if run else ()
    whys = {failure.number: load_why(failure) for failure in (run.stored if run else ())}
    answers = {number: answer for number, answer in whys.items() if answer}
    return Dossier(
        run, causes, answers, audit, stalls, metrics_of(output), selections[::-1][:_MOST_SELECTIONS]
    )


def _was_audited(folder: str) -> bool:
    return os.path.isdir(folder) and bool(session_files(folder))


def _audit_of(folder: str, project: Project, settings: Settings, output: str) -> LastAudit:
    """For a run made with the variable, on which no command has reported yet."""
    from bulldogger.audit.config import load_config
    from bulldogger.audit.runtime.correlate import correlate  # Loads the whole static analysis.

    config = load_config(read_config(project))
    return keep_audit(output, correlate(project, settings, config, read_sessions(folder)), folder)
