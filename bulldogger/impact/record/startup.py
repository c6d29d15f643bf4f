"""Begin recording as the interpreter starts, since project code may load before the runner."""

import contextlib
from collections.abc import Iterator, Mapping

from bulldogger.host.isolation import our_imports
from bulldogger.host.lifecycle import after_fork
from bulldogger.host.unpatched import now, real
from bulldogger.impact.record.children import ChildSink
from bulldogger.impact.record.inputs import Inputs
from bulldogger.impact.record.journal import SPOOL_VARIABLE
from bulldogger.impact.record.tracer import Tracer
from bulldogger.project.layout import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bulldogger.impact.record.scopes import Scopes


class DependencyRecorder:
    """A process that inherits a spool folder is a child, until it turns out to be a worker."""

    current: "DependencyRecorder | None" = None

    def __init__(self, folder: str, environ: Mapping[str, str]) -> None:
        self.started = now()
        self.inherited_spool = environ.get(SPOOL_VARIABLE)
        self.own_spool: str | None = None  # Where this process's children report.
        self._tracer = Tracer(Project.locate(folder, environ))
        self._scopes: Scopes | None = None
        if self.inherited_spool:
            self._tracer.send_to(ChildSink(self.inherited_spool))
        else:
            self.run_tests()
        self._inputs = Inputs(self._tracer)
        self._inputs.install()
        after_fork(self._after_fork)

    def run_tests(self) -> "Scopes":
        """Record for this process's own tests from now on."""
        if self._scopes is None:
            from bulldogger.impact.record.scopes import Scopes  # Too much for a child to import.

            self._scopes = Scopes(self._tracer.project, self._tracer.calls)
        self._tracer.send_to(self._scopes)
        return self._scopes

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For our own work on the store, which reads much that no test relies on."""
        self._inputs.busy.add(real.get_ident())
        try:
            with our_imports:
                yield
        finally:
            self._inputs.busy.discard(real.get_ident())

    def _after_fork(self) -> None:
        self.inherited_spool = self.own_spool or self.inherited_spool
        if self.inherited_spool:
            self._tracer.send_to(ChildSink(self.inherited_spool))


def start_recording(folder: str, environ: Mapping[str, str]) -> None:
    with contextlib.suppress(ValueError):  # No sys.monitoring id is free, as has been said.
        DependencyRecorder.current = DependencyRecorder(folder, environ)
