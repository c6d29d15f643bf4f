"""One process's settings, renderer and features, wired to its test runners."""

import functools
import importlib
import os
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING

from bulldogger.evidence.listener import EvidenceListener
from bulldogger.host import notices
from bulldogger.host.imports import when_imported
from bulldogger.output import RERUN_VARIABLE, RunFolder
from bulldogger.project import Project
from bulldogger.report.ci import GitHubListener, on_github
from bulldogger.runners import ADAPTERS, COMPANIONS
from bulldogger.runners.ending import watch_exit
from bulldogger.runners.hub import Hub
from bulldogger.settings import Settings, load_settings
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer

if TYPE_CHECKING:
    from bulldogger.trace.listener import TraceListener


class Session:
    def __init__(self, project: Project, settings: Settings, environ: Mapping[str, str]) -> None:
        self.project = project
        self.settings = settings
        self.renderer = Renderer(Redactor(settings.redact), settings.max_value_length)
        self.renderer.redactor.learn_environment(environ)
        self.hub = Hub(project, settings, self.renderer.redactor, environ)
        self.evidence = EvidenceListener(self.hub, self.renderer)
        self._traces: TraceListener | None = None
        if settings.probe or settings.record:
            self.trace_listener()
        if RERUN_VARIABLE in environ:
            from bulldogger.trace.rerun import listen_if_asked

            with notices.guard("take the request for a rerun"):
                listen_if_asked(self.trace_listener())
        if settings.audit:
            from bulldogger.audit.runtime.listener import AuditListener

            self.hub.listen(AuditListener(self.hub, self.renderer))
        # Evidence follows the others: it takes in what they attach, and indexes their files.
        self.hub.listen(self.evidence)
        if on_github(environ):
            self.hub.listen(GitHubListener(project.root, environ))
        self._hooked = False

    def trace_listener(self) -> "TraceListener":
        if self._traces is None:
            from bulldogger.trace.listener import TraceListener

            self._traces = TraceListener(self.hub, self.renderer)
            self.hub.listen(self._traces)
        return self._traces

    def start(self) -> None:
        """Hook each runner that is loaded, now or later."""
        self.hub.active = True
        if not self._hooked:
            self._hooked = True
            if self.settings.records_dependencies and not self.hub.nested:
                with notices.guard("record dependencies"):
                    self._record_dependencies()
            if "_pytest" not in sys.modules and not self.hub.nested:  # pytest has a hook for it.
                watch_exit(self.hub)
            for runner, adapter in (ADAPTERS | COMPANIONS).items():
                when_imported(runner, functools.partial(self._hook, adapter))

    def stop(self) -> None:
        self.hub.finish_run()
        self.hub.active = False

    def _record_dependencies(self) -> None:
        from bulldogger.impact.listener import ImpactListener
        from bulldogger.impact.startup import Recorder

        if Recorder.current is not None:
            self.hub.listen(ImpactListener(self.hub, self.renderer, Recorder.current))
            when_imported("unittest", functools.partial(self._hook, "unittest_selection:install"))

    def _hook(self, adapter: str, runner: ModuleType) -> None:
        module, _, function = adapter.partition(":")
        with notices.guard(f"hook {runner.__name__}"):
            install = getattr(importlib.import_module(f"bulldogger.runners.{module}"), function)
            install(runner, self.hub)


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
                notices.say(f"bulldogger: {problem} The default is used. (bad-setting)")
        _sessions.append(Session(project, settings, environ))
    return _sessions[0]


def activate(folder: str | None, environ: Mapping[str, str] | None) -> None:
    """Start, if the switches say so."""
    session = current_session(folder, environ)
    if session.settings.switched_on:
        session.start()
        settings = session.settings
        if settings.probe or settings.record or settings.audit:  # These need no test runner.
            session.hub.start_run()
