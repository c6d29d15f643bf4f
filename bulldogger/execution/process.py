"""Start and supervise a child command."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from types import FrameType

from bulldogger.base.errors import UserError

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


def supervise(command: Sequence[str], environ: Mapping[str, str], *, keep_stdout: bool) -> int:
    """Run the command to its end, pass signals on to it, and return its `returncode`.

    With `keep_stdout` the child's output goes to stderr, so that ours stays one JSON document.
    """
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
        child = _start(command, environ, keep_stdout)
        for number in early:
            child.send_signal(number)
        return child.wait()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def exit_status(returncode: int) -> int:
    """The status that a shell would report: 128 plus the signal for a killed child."""
    return 128 - returncode if returncode < 0 else returncode


def _start(
    command: Sequence[str], environ: Mapping[str, str], keep_stdout: bool
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command, env=environ, stdout=sys.stderr if keep_stdout else None, close_fds=False
        )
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
