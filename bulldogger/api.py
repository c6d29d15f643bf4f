"""The functions that `import bulldogger` offers."""

import warnings
from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bulldogger.base.errors import UserError as UserError
from bulldogger.boot import Launch
from bulldogger.execution.session import Session
from bulldogger.host.notices import guard
from bulldogger.project.settings import overridden
from bulldogger.runners.events import Details, Failure, Test
from bulldogger.session import current_session

if TYPE_CHECKING:
    from bulldogger.trace.probe.session import ProbeSession
    from bulldogger.trace.record.session import RecordSession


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


def probe(*targets: str) -> "ProbeSession":
    """Count the calls of these functions, each `module:qualified.name`, during a `with` block.

    `path` is then the probe file. A target that cannot be probed raises `UserError`.
    """
    from bulldogger.trace.probe.session import ProbeSession

    if not targets or not all(isinstance(target, str) for target in targets):
        raise TypeError('probe needs targets as strings, such as "shop.billing:Invoice.amount"')
    return ProbeSession(_session().trace_listener(), targets)


def record(
    *,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    max_depth: int | None = None,
    max_mb: int | None = None,
    full: bool | None = None,
) -> "RecordSession":
    """Write each call of the project's functions to the trace at `path`, during a `with` block.

    An argument that is None follows its setting.
    """
    from bulldogger.trace.record.session import RecordSession

    session = _session()
    options = {
        "include": ("record_include", include),
        "exclude": ("record_exclude", exclude),
        "max_depth": ("record_depth", max_depth),
        "max_mb": ("max_trace_mb", max_mb),
        "full": ("record_full", full),
    }
    return RecordSession(session.trace_listener(), overridden(session.settings, options))


def probe_compare(before: str | PathLike[str], after: str | PathLike[str]) -> dict[str, Any]:
    """Compare two probe files: `{"identical": bool, "differences": [...]}`."""
    from bulldogger.trace.probe import compare, probe_file

    return dict(compare.compare(probe_file.read(before), probe_file.read(after)))


def trace_to_sqlite(trace_path: str | PathLike[str], db_path: str | PathLike[str]) -> Path:
    """Export a trace, and return the database's path. A trace that is cut short gives a warning."""
    from bulldogger.trace.read.export import export

    done = export(trace_path, db_path, "sqlite")
    for warning in done.warnings:
        warnings.warn(f"{fspath(trace_path)}: {warning}", stacklevel=2)
    return Path(done.path)
