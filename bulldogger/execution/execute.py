"""Carry out a plan as one run: its processes share a folder, and their deaths leave evidence."""

import os
import signal

from bulldogger.base.errors import UserError
from bulldogger.execution.plan import Apart, Plan, RunRecord
from bulldogger.execution.process import exit_status, run_unseen, supervise
from bulldogger.host import notices
from bulldogger.project.layout import ROOT_VARIABLE, Project
from bulldogger.project.output import last_run
from bulldogger.project.settings import PREFIX, VARIABLES, load_settings

# A run apart must not seem to be inside the test, or to report to the CI job, that started us.
_OF_THE_OUTER_RUN = ("PYTEST_CURRENT_TEST", "GITHUB_STEP_SUMMARY")


def execute(plan: Plan, project: Project) -> RunRecord:
    """Our own process and its environment are left as they were."""
    # Our variables that are no settings would tie the child to a run around this one.
    environ = {k: v for k, v in os.environ.items() if k in VARIABLES or not k.startswith(PREFIX)}
    environ |= {PREFIX + name: value for name, value in plan.switches.items()}
    environ |= plan.variables
    if plan.apart:
        return _apart(plan, plan.apart, project, environ)
    return _watched(plan, project, environ)


def _apart(plan: Plan, apart: Apart, project: Project, environ: dict[str, str]) -> RunRecord:
    environ = {name: value for name, value in environ.items() if name not in _OF_THE_OUTER_RUN}
    environ |= {PREFIX + "OUTPUT_DIR": apart.output, ROOT_VARIABLE: project.root}
    returncode, timed_out = run_unseen(plan.words, plan.folder, environ, apart.stdin, apart.seconds)
    folder = last_run(apart.output)
    return RunRecord(exit_status(returncode), folder or apart.output, bool(folder), timed_out)


def _watched(plan: Plan, project: Project, environ: dict[str, str]) -> RunRecord:
    from bulldogger.execution.session import Session  # Slow to import, and `why` does without.

    # Never started, this session observes nothing. Its features only open and close the run.
    session = Session(project, load_settings(project, environ)[0], dict(environ))
    session.hub.children_environ = environ
    run = session.hub.start_run()
    session.hub.emit("workers_starting")
    try:
        returncode = supervise(plan.words, plan.folder, environ, keep_stdout=plan.keep_stdout)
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
    return RunRecord(exit_status(returncode), run.path, reached)


def _ending(returncode: int) -> str:
    if returncode < 0 and -returncode in set(signal.Signals):
        return f"the command was ended by {signal.Signals(-returncode).name}"
    return f"the command exited with status {exit_status(returncode)}"
