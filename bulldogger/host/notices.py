"""What we say on stderr inside someone else's process: faults, warnings and log lines."""

import contextlib
import traceback
from types import TracebackType

from bulldogger.host.paths import is_our_file
from bulldogger.host.unpatched import Descriptor, real, timestamp, write_all


class _State:
    stderr: Descriptor | None = None
    debug = False
    log_json = False


_said: set[str] = set()


def configure(*, debug: bool, log_json: bool) -> None:
    _State.debug = debug
    _State.log_json = log_json


def keep_stderr() -> None:
    """Hold on to the present stderr. Call it before a runner redirects descriptor 2."""
    if _State.stderr is None:
        with contextlib.suppress(OSError):
            _State.stderr = Descriptor(real.dup(2))


def say(text: str) -> None:
    """Write to the real stderr, past any `sys.stderr` that a test is capturing."""
    kept = _State.stderr
    with contextlib.suppress(OSError):
        write_all(
            kept.number if kept and kept.is_ours() else 2,
            text.encode(errors="backslashreplace") + b"\n",
        )


def warn_once(slug: str, message: str, topic: str = "") -> None:
    """One line per process for each slug and topic. docs/troubleshooting.md lists the slugs."""
    if slug + topic not in _said:
        _said.add(slug + topic)
        say(f"bulldogger: {message} ({slug})")


def log(operation: str, **fields: object) -> None:
    """One structured line under `LOG=json`. The fields must already be redacted."""
    if _State.log_json:
        import orjson  # It brings in much, and a test's child process loads this module.

        line = {"time": timestamp(), "pid": real.getpid(), "operation": operation, **fields}
        say(orjson.dumps(line).decode())


def pass_on_signal(error: BaseException) -> None:
    """Raise the error again if it is the host's: its signal handlers can run inside our code.

    A handler shows in the traceback as a foreign function that was given its caller's frame.
    """
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_back is not None and not is_our_file(frame.f_code.co_filename):
            for value in frame.f_locals.values():
                if value is frame.f_back or (
                    type(value) is tuple and value[-1:] and value[-1] is frame.f_back
                ):
                    raise error


def report_fault(doing: str, error: BaseException) -> None:
    """Say that we failed. The error's text is left out, since it could quote a secret."""
    pass_on_signal(error)
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        warn_once("io-error", f"could not {doing}: {error.strerror}{place}; the run goes on")
    else:
        warn_once(
            "internal-error",
            f"could not {doing}: {type(error).__name__}; the run goes on. "
            "BULLDOGGER_DEBUG=1 shows where",
        )
    if _State.debug:
        say("".join(traceback.format_tb(error.__traceback__)) + type(error).__name__)


class guard:
    """The boundary with the host: `with guard("write evidence"):` reports a fault and goes on.

    KeyboardInterrupt, and a runner's own timeout, are not `Exception`s and get through.
    """

    def __init__(self, doing: str) -> None:
        self._doing = doing

    def __enter__(self) -> None:
        pass

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        self.report(error)
        return True

    def report(self, error: Exception) -> None:
        report_fault(self._doing, error)
