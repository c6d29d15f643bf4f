"""One process's settings, renderer and features, wired to its test runners."""

import functools
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING

from bulldogger.evidence.listener import EvidenceListener
from bulldogger.host import notices
from bulldogger.host.imports import when_imported
from bulldogger.model.runner import Install
from bulldogger.project.layout import Project
from bulldogger.project.output import RERUN_VARIABLE
from bulldogger.project.settings import Settings
from bulldogger.runners import background, doctest_main
from bulldogger.runners.ending import watch_exit
from bulldogger.runners.hub import Hub
from bulldogger.runners.registry import for_each_runner
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer

if TYPE_CHECKING:
    from bulldogger.impact.record.listener import ImpactListener
    from bulldogger.trace.listener import TraceListener

# Hooked like a runner's modules, but no sign of a test run.
_COMPANIONS = {
    "argparse": doctest_main.install,
    "threading": background.install_threads,
    "asyncio.base_events": background.install_tasks,
}


class Session:
    def __init__(self, project: Project, settings: Settings, environ: Mapping[str, str]) -> None:
        self.project = project
        self.settings = settings
        self.renderer = Renderer(Redactor(settings.redact), settings.max_value_length)
        self.renderer.redactor.learn_environment(environ)
        self.hub = Hub(project, settings, self.renderer.redactor, environ)
        self.evidence = EvidenceListener(self.hub, self.renderer)
        self._traces: TraceListener | None = None
        self._impact: ImpactListener | None = None
        if settings.probe or settings.record:
            self.trace_listener()
        if RERUN_VARIABLE in environ:
            from bulldogger.trace.step.child import listen_if_asked

            with notices.guard("take the request for a rerun"):
                listen_if_asked(self.trace_listener())
        if settings.audit:
            from bulldogger.audit.runtime.listener import AuditListener

            self.hub.listen(AuditListener(self.hub))
        # Evidence follows the others: it takes in what they attach, and indexes their files.
        self.hub.listen(self.evidence)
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
            if not self.hub.nested:
                with notices.guard("watch the variables"):
                    self.evidence.variables.watch()
            if self.settings.records_dependencies and not self.hub.nested:
                with notices.guard("record dependencies"):
                    self._record_dependencies()
            if "_pytest" not in sys.modules and not self.hub.nested:  # pytest has a hook for it.
                watch_exit(self.hub)
            for_each_runner(
                lambda runner: self._hook(runner.hooks), notices.guard("load an adapter")
            )
            self._hook(_COMPANIONS)

    def stop(self) -> None:
        self.hub.finish_run()
        self.hub.active = False

    def finish_at_exit(self) -> None:
        self.hub.finish_at_exit()
        if self._impact is not None and self._impact.owes_tests:
            from bulldogger.execution.follow_up import follow_up

            follow_up(self.project.start, self.hub.launch_environ)

    def _record_dependencies(self) -> None:
        from bulldogger.impact.record.listener import ImpactListener
        from bulldogger.impact.record.startup import DependencyRecorder

        if DependencyRecorder.current is not None:
            self._impact = ImpactListener(self.hub, DependencyRecorder.current)
            self.hub.listen(self._impact)

    def _hook(self, hooks: Mapping[str, Install]) -> None:
        for name, install in hooks.items():
            when_imported(name, functools.partial(self._install, install))

    def _install(self, install: Install, module: ModuleType) -> None:
        with notices.guard(f"hook {module.__name__}"):
            install(module, self.hub)
