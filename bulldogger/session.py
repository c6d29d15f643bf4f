"""This process's one session, for `boot` and the API."""

import os
from collections.abc import Mapping

from bulldogger.execution.session import Session
from bulldogger.host import notices
from bulldogger.project.layout import Project
from bulldogger.project.output import RunFolder
from bulldogger.project.settings import load_settings
from bulldogger.report.ci import GitHubListener, on_github

_sessions: list[Session] = []


def current_session(folder: str | None, environ: Mapping[str, str] | None) -> Session:
    """This process's session. The first call says how the process began, if that is known."""
    if not _sessions:
        environ = dict(os.environ) if environ is None else environ
        project = Project.locate(folder or os.getcwd(), environ)
        settings, problems = load_settings(project, environ)
        notices.configure(debug=settings.debug, log_json=settings.log == "json")
        if RunFolder.inherited(environ) is None:  # Workers would repeat what their parent said.
            for problem in problems:
                notices.say(f"bulldogger: {problem} It is ignored. (bad-setting)")
        _sessions.append(session := Session(project, settings, environ))
        if on_github(environ):
            session.hub.listen(GitHubListener(project.root, environ))
    return _sessions[0]


def activate(folder: str | None, environ: Mapping[str, str] | None) -> None:
    """Start, if the switches say so."""
    session = current_session(folder, environ)
    if session.settings.switched_on:
        session.start()
        settings = session.settings
        if settings.probe or settings.record or settings.audit:  # These need no test runner.
            session.hub.start_run()
