"""What the `.pth` line calls, and what a `sitecustomize.py` may call in its place.

This runs in every Python process while a switch is set, so it imports next to nothing, and
leaves the rest until a test runner is loaded.
"""

from __future__ import annotations

import atexit
import os
import sys

from bulldogger.host.imports import when_imported
from bulldogger.runners import may_run_tests
from bulldogger.runners.registry import for_each_runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from bulldogger.model.runner import Runner
else:
    ModuleType = type(sys)

_OFF = ("", "0", "false", "no", "off")
_RECORD_DEPENDENCIES = ("IMPACT", "SELECT")  # The project's code may load before its runner.
_WAIT_FOR_A_RUNNER = ("ENABLE", *_RECORD_DEPENDENCIES)
_START_AT_ONCE = ("PROBE", "RECORD", "AUDIT")  # These observe any program.


class Launch:
    """How the process began. A test may change its folder and variables before we need them."""

    folder: str | None = None
    environ: dict[str, str] | None = None
    activated = False


def boot() -> None:
    """Do what the `BULLDOGGER_*` switches ask. Safe to call twice, and when all are off."""
    if Launch.environ is not None or not _any_set(_WAIT_FOR_A_RUNNER + _START_AT_ONCE):
        return
    Launch.environ = dict(os.environ)
    try:
        Launch.folder = os.getcwd()
    except OSError:
        return  # Started in a deleted folder, which is no project.
    if _any_set(_RECORD_DEPENDENCIES) and not _is_our_command():
        with _Reporting():
            from bulldogger.impact.record.startup import start_recording

            start_recording(Launch.folder, Launch.environ)
    is_tests = may_run_tests() and "BULLDOGGER_IN_TEST" not in Launch.environ
    # A test command may call `sys.exit` before it loads a runner. pytest tells us of that itself.
    is_urgent = _any_set(_START_AT_ONCE) or (
        is_tests and "pytest" not in " ".join(sys.orig_argv[1:3])
    )
    if is_urgent and not _is_our_command():
        _activate()
    else:
        for_each_runner(_activate_with, _Reporting())
    is_of_a_run = "BULLDOGGER_RUN" in Launch.environ and "BULLDOGGER_IN_TEST" not in Launch.environ
    if (is_tests or is_of_a_run) and not _is_our_command():
        atexit.register(_at_exit)


def _any_set(switches: tuple[str, ...]) -> bool:
    return any(os.environ.get(f"BULLDOGGER_{s}", "").strip().lower() not in _OFF for s in switches)


def _is_our_command() -> bool:
    """The switches are then meant for the command that it runs."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # The module's name is not in `argv` yet.
        return sys.orig_argv[-len(sys.argv)].removeprefix("-m") == "bulldogger"
    return os.path.basename(program) in ("bulldogger", "bulldogger.exe")


def _activate_with(runner: Runner) -> None:
    for module in runner.hooks:
        when_imported(module, _activate)


def _activate(runner: ModuleType | None = None) -> None:
    if Launch.activated:
        return
    Launch.activated = True
    with _Reporting():
        from bulldogger.session import activate

        activate(Launch.folder, Launch.environ)


def _at_exit() -> None:
    """A test command can fail before it loads a runner, as one with broken settings does."""
    if Launch.activated or hasattr(sys, "last_value"):
        _activate()
        with _Reporting():
            from bulldogger.session import current_session

            current_session(Launch.folder, Launch.environ).finish_at_exit()


class _Reporting:
    """A broken install must not break the host's import."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Exception):
            line = f"bulldogger: could not start: {type(error).__name__}: {error} (cannot-start)\n"
            os.write(2, line.encode(errors="backslashreplace"))
        return isinstance(error, Exception)


class _CallableModule(ModuleType):
    def __call__(self) -> None:
        boot()


sys.modules[__name__].__class__ = _CallableModule  # So that `bulldogger.boot()` works.
