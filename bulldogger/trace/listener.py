"""Open the probe and the recording that the switches ask for, for as long as the run lasts."""

from collections.abc import Callable

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import plain
from bulldogger.host import notices
from bulldogger.monitor import calls
from bulldogger.project.output import RunFolder
from bulldogger.runners.hub import Hub
from bulldogger.trace.observations import Observation, OpenObservations
from bulldogger.values.render import Renderer


class TraceListener(OpenObservations):
    """Imports each kind of session only if it is switched on, since each takes time to load."""

    def __init__(self, hub: Hub, renderer: Renderer) -> None:
        super().__init__(hub, renderer)
        self._switched_on: list[Observation] = []

    def run_started(self, run: RunFolder) -> None:
        settings = self.hub.settings
        if settings.forbidden:
            return
        if settings.probe:
            from bulldogger.trace.probe.session import ProbeSession

            self._switch_on(lambda: ProbeSession(self, settings.probe).open_for_run(run))
        if settings.record:
            from bulldogger.trace.record.session import RecordSession

            self._switch_on(lambda: RecordSession(self, settings).open_for_run(run))
        if self._open:
            self.hub.watch_exit()
        if self._switched_on and not run.owned:
            self._watch_pool()

    def run_finished(self, run: RunFolder) -> None:
        calls.unwatch(self._pool_watcher)
        while self._switched_on:
            with notices.guard("save the calls"):
                lines = self._switched_on.pop().close()
                # A command says these in its own way, and a child's stderr may be a test's to read.
                for line in lines if run.owned and self.hub.active else ():
                    notices.say(plain(line))

    def _switch_on(self, begin: Callable[[], Observation]) -> None:
        try:
            self._switched_on.append(begin())
        except UserError as problem:
            notices.say(f"bulldogger: {plain(problem)} ({problem.code.replace('_', '-')})")
