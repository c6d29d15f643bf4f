"""Evidence of a test whose process died, from the side that lives to write it."""

from collections.abc import Iterator

from bulldogger.evidence import deaths
from bulldogger.evidence.fallback import missed, stand_in_exception
from bulldogger.host import notices
from bulldogger.host.paths import is_our_file
from bulldogger.host.unpatched import real
from bulldogger.model.documents import Json
from bulldogger.runners.hub import Hub


class Watch:
    """The scratch folder in which watched processes say what they are doing."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.folder = hub.launch_environ.get(deaths.WATCH_VARIABLE)
        self._made_by: int | None = None

    def open(self) -> None:
        if self.folder is None:
            import tempfile  # Slow to import, and only a watcher needs it.

            self.folder = tempfile.mkdtemp(prefix="bulldogger-")
            self._made_by = real.getpid()
            self._hub.export({deaths.WATCH_VARIABLE: self.folder})

    def close(self) -> None:
        if self.folder and self._made_by == real.getpid():
            folder, self.folder, self._made_by = self.folder, None, None
            for dump in deaths.take_dumps(folder):
                notices.say(dump)

    def has_company(self) -> bool:
        """Whether any other process has joined the run."""
        return self.folder is None or bool(real.listdir(self.folder))

    def take_deaths(self, test_id: str | None = None) -> Iterator[deaths.Death]:
        return deaths.take_deaths(self.folder, test_id) if self.folder else iter(())

    def body(self, death: deaths.Death, message: str) -> Json:
        project = self._hub.project
        stack = [each for each in death.stack if not is_our_file(each[0])]
        ours = [position for position, (file, _, _) in enumerate(stack) if project.owns(file)]
        shown = stack[: ours[-1] + 1 if ours else None][: self._hub.settings.max_frames]
        backtrace = [f"{project.relative(file)}:{line} in {name}" for file, line, name in shown]
        message = f"{message} ({death.cause})" if death.cause else message
        return missed(stand_in_exception("ProcessDied", message, backtrace), "process_died")
