"""Start and supervise a child command."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any

from bulldogger.base.errors import UserError

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_SECONDS_TO_STOP = 3


def supervise(
    command: Sequence[str], folder: str | None, environ: Mapping[str, str], *, keep_stdout: bool
) -> int:
    """Run the command to its end, pass signals on to it, and return its `returncode`."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, frame: FrameType | None) -> None:
        if child is None:
            early.append(number)
        elif number != signal.SIGINT or not _terminal_interrupts_child():
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    previous = {
        number: signal.signal(number, pass_on)
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN  # `nohup` must hold for the child too.
    }
    try:
        child = _start(
            command, folder, environ, stdout=sys.stderr if keep_stdout else None, close_fds=False
        )
        for number in early:
            child.send_signal(number)
        return child.wait()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def run_unseen(
    command: Sequence[str],
    folder: str | None,
    environ: Mapping[str, str],
    stdin: bytes,
    seconds: float,
) -> tuple[int, bool]:
    """The child's `returncode`, and whether it was stopped at the time limit."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}  # Runners print secrets.
    child = _start(command, folder, environ, stdin=subprocess.PIPE, start_new_session=True, **quiet)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        child.communicate(stdin, seconds)
        return child.returncode, False
    except subprocess.TimeoutExpired:
        if sys.platform != "win32":
            child.send_signal(signal.SIGINT)  # It then closes its trace.
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS_TO_STOP)
        return _kill(child), True
    except KeyboardInterrupt:
        _kill(child)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


def _kill(child: "subprocess.Popen[bytes]") -> int:
    """With all that it started."""
    if sys.platform == "win32":
        child.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    return child.wait()


def exit_status(returncode: int) -> int:
    """The status that a shell would report: 128 plus the signal for a killed child."""
    return 128 - returncode if returncode < 0 else returncode


def _start(
    command: Sequence[str], folder: str | None, environ: Mapping[str, str], **options: Any
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(command, cwd=folder, env=environ, **options)
    except OSError as error:
        raise UserError(
            "cannot_start",
            f"Cannot start {command[0]!r}: {error.strerror}.",
            "Give the command as separate words after `--`, as in `-- python -m pytest`.",
        ) from None


def _terminal_interrupts_child() -> bool:
    """A terminal sends Ctrl-C to the child as well, and a second one would cut its summary."""
    if sys.platform == "win32":
        return True
    with contextlib.suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
