"""Run a command as one run: its processes share a folder, and their deaths leave evidence."""

import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.evidence.deaths import WATCH_VARIABLE
from bulldogger.execution.process import exit_status, supervise
from bulldogger.execution.session import Session
from bulldogger.host import notices
from bulldogger.impact.record.journal import SPOOL_VARIABLE
from bulldogger.project.layout import Project
from bulldogger.project.output import RUN_VARIABLE, RunFolder
from bulldogger.project.settings import PREFIX, load_settings
from bulldogger.runners.hub import IN_TEST_VARIABLE


@dataclass(frozen=True)
class Supervised:
    status: int  # As a shell would report it.
    run: RunFolder
    reached: bool  # Whether any process of the command joined the run.


def run_supervised(
    project: Project, command: Sequence[str], switches: Mapping[str, str], *, keep_stdout: bool
) -> Supervised:
    """`switches` are settings for the child, by their names without the prefix."""
    os.environ.update({PREFIX + name: value for name, value in switches.items()})
    for inherited in (RUN_VARIABLE, IN_TEST_VARIABLE, WATCH_VARIABLE, SPOOL_VARIABLE):
        os.environ.pop(inherited, None)  # Asked for by name, this is a run of its own.
    environ = dict(os.environ)
    # Never started, this session observes nothing. Its features only open and close the run.
    session = Session(project, load_settings(project, environ)[0], environ)
    run = session.hub.start_run()
    session.hub.emit("workers_starting")
    try:
        returncode = supervise(command, os.environ, keep_stdout=keep_stdout)
    except UserError:
        session.hub.finish_run(happened=False)
        raise
    session.hub.exit_code = exit_status(returncode)
    try:
        with notices.guard("write evidence"):
            session.evidence.write_endings(_ending(returncode), has_failed=returncode != 0)
        reached = session.evidence.watch.has_company()
    finally:
        session.hub.finish_run()
    return Supervised(exit_status(returncode), run, reached)


def _ending(returncode: int) -> str:
    if returncode < 0 and -returncode in set(signal.Signals):
        return f"the command was ended by {signal.Signals(-returncode).name}"
    return f"the command exited with status {exit_status(returncode)}"
