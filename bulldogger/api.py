"""The functions that `import bulldogger` offers."""

from os import PathLike, fspath
from pathlib import Path

from bulldogger.boot import Launch
from bulldogger.notices import guard
from bulldogger.runners.events import Details, Failure, Test
from bulldogger.session import Session, current_session


def _session() -> Session:
    return current_session(Launch.folder, Launch.environ)


def start() -> None:
    """Write evidence from now on, as `BULLDOGGER_ENABLE=1` does. `BULLDOGGER_DISABLE` beats it."""
    session = _session()
    if not session.settings.forbidden:
        session.start()
        session.hub.start_run()


def stop() -> None:
    """Write no more evidence, and finish the run's index."""
    _session().stop()


def record_failure(
    error: BaseException,
    id: str | None = None,
    framework: str | None = None,
    file: str | PathLike[str] | None = None,
    line: int | None = None,
) -> Path | None:
    """Write evidence for a failure in a runner of your own, and return the file's path.

    Call it where the exception is caught. While bulldogger is stopped, the file names the
    exception but holds no frames. The result is None only if the file could not be written.
    """
    if not isinstance(error, BaseException):
        raise TypeError(f"record_failure needs the exception, not {type(error).__name__}")
    details = Details(file=None if file is None else fspath(file), line=line)
    test = Test(framework, None if id is None else str(id), lambda: details)
    session = _session()
    with guard("write evidence"):
        attachments = session.hub.capture(Failure(test, "call", error))
        return Path(session.evidence.write(attachments))
    return None
