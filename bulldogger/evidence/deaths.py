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
from zlib import crc32

import orjson

from bulldogger.host import notices
from bulldogger.host.unpatched import Descriptor, create, exists, read_file, real, write_all
from bulldogger.project.output import write_atomically

WATCH_VARIABLE = "BULLDOGGER_WATCH"

_TEST, _STACK, _CRASH = ".test", ".stack", ".crash"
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
        self._files: tuple[Descriptor, Descriptor] | None = None  # The test's, and the stack's.
        self._in_test = False

    def announce(self) -> None:
        """Tell the watcher that the hook is live, even if no test ever starts."""
        real.close(create(real.join(self._folder, "joined")))

    def begin(self, test_id: str | None, subject: dict[str, Any]) -> None:
        test, _ = self._own_files()
        self._in_test = True
        _overwrite(test, orjson.dumps([_digest(test_id), subject]) + b"\n")

    def end(self) -> None:
        if self._pid == real.getpid():
            self._in_test = False
            test, stack = self._own_files()
            _overwrite(test, _IDLE)
            if real.fstat(stack.number).st_size:  # From a child that the test forked.
                if (dump := _dump_in(self._stem + _STACK)).startswith("Fatal"):
                    notices.say(dump)
                real.ftruncate(stack.number, 0)

    @property
    def _stem(self) -> str:
        return real.join(self._folder, str(self._pid))

    def _own_files(self) -> tuple[Descriptor, Descriptor]:
        """Opened for the first test, in a forked worker, and if a test has closed them."""
        files = self._files
        if files and self._pid == real.getpid() and files[0].is_ours() and files[1].is_ours():
            return files
        self._pid = real.getpid()
        stack = create(self._stem + _STACK, os.O_APPEND)
        self._files = Descriptor(create(self._stem + _TEST)), Descriptor(stack)
        # faulthandler has one file only. The watcher prints what it would have put on stderr.
        faulthandler.enable(stack)
        if hasattr(faulthandler, "register") and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            faulthandler.register(signal.SIGTERM, stack, chain=True)
        return self._files

    def note_exit(self, status: int | None) -> None:
        stack = self._files and self._files[1]
        if stack and self._in_test and self._pid == real.getpid() and stack.is_ours():
            with contextlib.suppress(OSError):
                write_all(stack.number, f"os._exit({'' if status is None else status})\n".encode())
                faulthandler.dump_traceback(stack.number)


def _overwrite(file: Descriptor, line: bytes) -> None:
    """One write, of which only the first line counts: there is no need to truncate."""
    real.lseek(file.number, 0, os.SEEK_SET)
    real.write(file.number, line)


def _digest(test_id: str | None) -> int:
    """Finds a test again by its id as the runner has it, which may hold a secret."""
    return crc32((test_id or "").encode(errors="replace"))


def take_deaths(folder: str, test_id: str | None = None) -> Iterator[Death]:
    """The tests still marked as running, each given once. Call it when their processes are gone."""
    for name in sorted(real.listdir(folder)):
        if name.endswith(_TEST) and name != f"{real.getpid()}{_TEST}":
            stem = real.join(folder, name.removesuffix(_TEST))
            line = read_file(stem + _TEST).partition(b"\n")[0]
            digest, subject = orjson.loads(line) if line else (None, None)
            if subject and (test_id is None or digest == _digest(test_id)):
                real.unlink(stem + _TEST)
                yield Death(subject, _dump_in(stem + _STACK))


def leave_crash(folder: str, document: dict[str, Any]) -> None:
    """The evidence of an exception that is ending this process, for the watcher to judge."""
    name = f"{real.monotonic_ns():020}-{real.getpid()}{_CRASH}"
    write_atomically(real.join(folder, name), [orjson.dumps(document)])


def take_crashes(folder: str) -> list[dict[str, Any]]:
    """One for each cause: the workers of a run all die of the same broken module."""
    names = sorted(name for name in real.listdir(folder) if name.endswith(_CRASH))
    documents = [orjson.loads(read_file(real.join(folder, name))) for name in names]
    return list({each["fingerprint"]: each for each in documents}.values())


def _dump_in(path: str) -> str:
    return read_file(path, 1_000_000).decode(errors="replace") if exists(path) else ""


def take_dumps(folder: str) -> Iterator[str]:
    """Empty and remove the scratch folder, giving each crash report that it holds."""
    for name in real.listdir(folder):
        path = real.join(folder, name)
        if name.endswith(_STACK) and (dump := _dump_in(path)).startswith("Fatal"):
            yield dump
        real.unlink(path)
    real.rmdir(folder)
