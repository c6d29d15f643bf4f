"""Leave enough on disk during a test for another process to say that this one died in it.

A process with a watcher (`bulldogger run`, or xdist's controller) keeps two files in the watcher's
scratch folder: which test is running, and whatever stack `faulthandler` can write as it dies.
"""

import contextlib
import faulthandler
import os
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from bulldogger.patching import Args, Kwargs, wrap
from bulldogger.unpatched import create, exists, read_file, real, write_all

WATCH_VARIABLE = "BULLDOGGER_WATCH"

_TEST, _STACK = ".test", ".stack"
_IDLE = b"\n"
_ESCAPE = r"\\(?:x[89a-f][0-9a-f]|u(?!d[89a-f])[0-9a-f]{4}|U000[0-9a-f]{5})"  # It writes ASCII.
_STACK_LINE = r'  File "(.*)", line (\d+) in (.*)'


@dataclass(frozen=True)
class Death:
    subject: dict[str, Any]
    dump: str  # As faulthandler wrote it; may be empty.

    @property
    def cause(self) -> str | None:
        """Such as "Segmentation fault" or "os._exit(3)"."""
        first = re.match(r"Fatal Python error: (.*)|(os\._exit.*)", self.dump)
        return first and (first[1] or first[2])

    @property
    def stack(self) -> list[tuple[str, int, str]]:
        """File, line and function, innermost first, of the thread that crashed or the main one."""
        threads = re.split(r"(?m)^(?=Current thread|Thread|Stack \()", self.dump)
        crashed = [each for each in threads if each.startswith("Current thread 0x")]
        is_fault = self.dump.startswith("Fatal") and crashed
        with_frames = [each for each in threads if re.search(_STACK_LINE, each)]
        chosen = crashed[0] if is_fault else with_frames[-1] if with_frames else ""
        text = re.sub(_ESCAPE, lambda escape: chr(int(escape[0][2:], 16)), chosen)
        return [(file, int(line), name) for file, line, name in re.findall(_STACK_LINE, text)]


class Pulse:
    """The watched side."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._pid: int | None = None
        self._test = self._stack = -1
        self._in_test = False

    def announce(self) -> None:
        """Tell the watcher that the hook is live, even if no test ever starts."""
        real.close(create(real.join(self._folder, "joined")))

    def begin(self, subject: dict[str, Any]) -> None:
        if self._pid != real.getpid():  # The first test, or the first in a forked worker.
            self._open()
        self._in_test = True
        self._overwrite(orjson.dumps(subject) + b"\n")

    def end(self) -> None:
        if self._pid == real.getpid():
            self._in_test = False
            self._overwrite(_IDLE)

    def _overwrite(self, line: bytes) -> None:
        """One write, of which only the first line counts: there is no need to truncate."""
        real.lseek(self._test, 0, os.SEEK_SET)
        real.write(self._test, line)

    def _open(self) -> None:
        is_first = self._pid is None
        stem = real.join(self._folder, str(real.getpid()))
        self._test, self._stack = create(stem + _TEST), create(stem + _STACK, os.O_APPEND)
        self._pid = real.getpid()
        # faulthandler has one file only. The watcher prints what it would have put on stderr.
        faulthandler.enable(self._stack)
        if hasattr(faulthandler, "register") and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            faulthandler.register(signal.SIGTERM, self._stack, chain=True)
        if is_first:
            wrap(os, "_exit", self._on_exit)

    def _on_exit(self, wrapped: Any, _: None, args: Args, kwargs: Kwargs) -> Any:
        if self._in_test and self._pid == real.getpid():
            with contextlib.suppress(OSError):
                status = args[0] if args and type(args[0]) is int else ""
                write_all(self._stack, f"os._exit({status})\n".encode())
                faulthandler.dump_traceback(self._stack)
        return wrapped(*args, **kwargs)


def take_deaths(folder: str, test_id: str | None = None) -> Iterator[Death]:
    """The tests still marked as running, each given once. Call it when their processes are gone."""
    for name in sorted(real.listdir(folder)):
        if name.endswith(_TEST):
            stem = real.join(folder, name.removesuffix(_TEST))
            line = read_file(stem + _TEST).partition(b"\n")[0]
            subject = orjson.loads(line) if line else None
            if subject and test_id in (None, subject["test"]["id"]):
                real.unlink(stem + _TEST)
                dump = read_file(stem + _STACK, 1_000_000) if exists(stem + _STACK) else b""
                yield Death(subject, dump.decode(errors="replace"))


def take_dumps(folder: str) -> Iterator[str]:
    """Empty and remove the scratch folder, giving each crash report that it holds."""
    for name in real.listdir(folder):
        path = real.join(folder, name)
        if name.endswith(_STACK) and (dump := read_file(path, 1_000_000)).startswith(b"Fatal"):
            yield dump.decode(errors="replace")
        real.unlink(path)
    real.rmdir(folder)
