"""Check the command that an evidence file gives for its test, and run it in a child.

An evidence file may have come from anywhere, so it is not trusted to name a program.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.evidence.files import RERUN_VARIABLES, Stored
from bulldogger.project.layout import Project
from bulldogger.runners.registry import all_runners
from bulldogger.source.parse import SourceError, read_source

_PYTHON = re.compile(r"(python|pypy)[\d.]*t?(\.exe)?", re.IGNORECASE)
_OPTION = re.compile(r"-P|-OO?|-W.+|-X(dev|utf8)")
_SECONDS_TO_STOP = 3


@dataclass(frozen=True)
class Command:
    args: Sequence[str]
    folder: str
    variables: Mapping[str, str]


def command_of(failure: Stored, project: Project) -> Command:
    document = failure.document
    args, cwd, variables = (document.get(key) for key in ("rerun_args", "cwd", "rerun_env"))
    if args is None:
        raise _refusal("its runner is unknown, so its evidence has no command")
    variables = variables or {}
    if not (type(args) is list and args and type(variables) is dict) or not all(
        type(word) is str and "\0" not in word for word in (*args, cwd, *variables.values())
    ):
        raise _refusal("its evidence has no valid `rerun_args` and `cwd`")
    if not _is_this_python(args[0]):
        raise UserError(
            "other_environment",
            f"This test ran under {args[0]}, and bulldogger reruns only with {sys.executable}.",
            "Use the bulldogger that is installed beside the tests, or run them again here.",
        )
    folder = os.path.normpath(os.path.join(project.root, str(cwd)))
    if not os.path.isdir(folder) or os.path.isabs(project.relative(folder)):
        raise _refusal(f"its folder, {cwd}, is not in this project")
    is_known = all(re.fullmatch(RERUN_VARIABLES.get(k, "(?!)"), v) for k, v in variables.items())
    if not is_known or not _starts_a_runner(args[1:], folder, project):
        raise _refusal("its command does not start a test runner that bulldogger knows")
    return Command([sys.executable, *args[1:]], folder, variables)


def run(command: Command, environ: Mapping[str, str], stdin: bytes, seconds: float) -> int | None:
    """The child's `returncode`, or None if it was stopped at the time limit."""
    child = subprocess.Popen(
        command.args,
        cwd=command.folder,
        env={**environ, **command.variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,  # Runners print values, secrets among them.
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        child.communicate(stdin, seconds)
        return child.returncode
    except subprocess.TimeoutExpired:
        if sys.platform != "win32":
            child.send_signal(signal.SIGINT)  # It then closes its trace.
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS_TO_STOP)
        _kill(child)
        return None
    except KeyboardInterrupt:
        _kill(child)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


def _kill(child: "subprocess.Popen[bytes]") -> None:
    """With all that it started."""
    if sys.platform == "win32":
        child.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _is_this_python(path: str) -> bool:
    """Environments link to one binary, so it is the folder that tells them apart."""
    folder, name = os.path.split(path)
    try:
        is_beside = os.path.samefile(folder, os.path.dirname(sys.executable))
        return is_beside and bool(_PYTHON.fullmatch(name))
    except OSError:
        return False


def _starts_a_runner(words: list[str], folder: str, project: Project) -> bool:
    while words and _OPTION.fullmatch(words[0]):
        words = words[1:]
    if not words:
        return False
    is_script = words[0].endswith(".py") and not words[0].startswith("-")
    script = _own_source(os.path.join(folder, words[0]), project) if is_script else b""
    return any(runner.is_started_by(words, script) for runner in all_runners())


def _own_source(script: str, project: Project) -> bytes:
    try:
        return read_source(script) if project.owns(script) else b""
    except SourceError:
        return b""


def _refusal(reason: str) -> UserError:
    return UserError(
        "cannot_rerun",
        f"This failure cannot be rerun: {reason}.",
        "`bulldogger show` has its evidence. `bulldogger run -- CMD` writes new evidence.",
    )
