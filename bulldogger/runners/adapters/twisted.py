"""twisted.trial, whose cases run themselves and whose reporters print no notes."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.events import Details, Test
from bulldogger.runners.hub import Hub
from bulldogger.runners.notes import our_note
from bulldogger.runners.rerun_parts import path_from
from bulldogger.runners.unittest import options
from bulldogger.runners.unittest.cases import (
    CaseName,
    Dialect,
    describe_case,
    details_of,
    import_root,
    unimportable,
)
from bulldogger.runners.unittest.driver import adapter_of


def _arguments(target: CaseName, folder: str) -> list[str]:
    if target.file and import_root(target) != folder and target.file.startswith(folder):
        return ["-m", "twisted.trial", path_from(folder, target.file)]  # It takes no FILE:NAME.
    return ["-m", "twisted.trial", target.dotted]


def _describe(case: Any, dialect: Dialect, folder: str) -> Test:
    if type(case).__name__ != "ErrorHolder":  # Stands for a module that failed to import.
        return describe_case(case, dialect, folder)

    def details() -> Details:
        return details_of(unimportable(case.id(), folder), None, dialect, folder)

    return Test("trial", case.id(), details)


def _with_note(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """For a method of a `Failure`, or one that takes it, that returns its text."""
    text = wrapped(*args, **kwargs)
    note = our_note(getattr(args[0] if args else instance, "value", None))
    return f"{text.rstrip()}\n{note}\n" if note and note not in text else text


_TRIAL = Dialect("trial", _arguments, _describe)


def install_cases(synctest: ModuleType, hub: Hub) -> None:
    """These also run under unittest and pytest."""
    wrap(synctest.SynchronousTestCase, "run", adapter_of(hub).on_case_run)


def install_runner(runner: ModuleType, hub: Hub) -> None:
    wrap(runner.TrialRunner, "run", adapter_of(hub).speaks(_TRIAL))
    wrap(sys.modules["twisted.trial.reporter"].Reporter, "_formatFailureTraceback", _with_note)


def install_controller(disttrial: ModuleType, hub: Hub) -> None:
    wrap(disttrial.DistTrialRunner, "run", adapter_of(hub).speaks(_TRIAL))


def install_worker(workerreporter: ModuleType, hub: Hub) -> None:
    on_run = adapter_of(hub).speaks(_TRIAL)

    def on_worker(wrapped: Any, reporter: Any, args: Args, kwargs: Kwargs) -> Any:
        if hub.available:
            with notices.guard("hook twisted.trial"):  # Only the message reaches the controller.
                wrap(workerreporter.Failure, "getErrorMessage", _with_note)
        return on_run(wrapped, reporter, args, kwargs)

    wrap(workerreporter.WorkerReporter, "__init__", on_worker)


RUNNER = Runner(
    name="trial",
    hooks={
        "twisted.trial.runner": install_runner,
        "twisted.trial._dist.disttrial": install_controller,
        "twisted.trial._dist.workerreporter": install_worker,
        "twisted.trial._synctest": install_cases,
    },
    packages=("twisted.trial", "twisted.internet.defer"),
    commands=(("-m", "twisted.trial"),),
    options=options.UNITTEST,
)
