"""behave. A scenario is a test."""

import importlib
import sys
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.model.options import option_table
from bulldogger.model.runner import Runner
from bulldogger.runners.events import Details, Failure, Phase, RerunCommand, Scene, Test
from bulldogger.runners.hub import Attempt, Hub
from bulldogger.runners.rerun_parts import given_options, interpreter, path_from
from bulldogger.values.exceptions import arguments_of


class UndefinedStep(Exception):
    """Stands for a step that matches no definition, which raises nothing."""


class BehaveAdapter:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._step_depth = 0  # Above 1 inside `context.execute_steps`.
        self._hook: str | None = None

    def on_model_run(self, wrapped: Any, runner: Any, args: Args, kwargs: Kwargs) -> Any:
        hub = self._hub
        if not hub.available or hub.host is not None or runner.config.dry_run:
            return wrapped(*args, **kwargs)
        with hub.hosting("behave"):
            return wrapped(*args, **kwargs)

    def on_scenario(self, wrapped: Any, scenario: Any, args: Args, kwargs: Kwargs) -> Any:
        if self._hub.host != "behave" or not self._hub.available:
            return wrapped(*args, **kwargs)
        with Attempt(self._hub, lambda: self._describe(scenario)) as attempt:
            failed = wrapped(*args, **kwargs)
            is_skipped = scenario.status.name == "skipped"
            attempt.outcome = "failed" if failed else "skipped" if is_skipped else "passed"
            return failed

    def on_step(self, wrapped: Any, step: Any, args: Args, kwargs: Kwargs) -> Any:
        self._step_depth += 1
        try:
            keep_going = wrapped(*args, **kwargs)
            if step.status.name == "undefined":
                with notices.guard("write evidence"):
                    self._say(self._report(step, UndefinedStep("No step definition matches.")))
            return keep_going
        finally:
            self._step_depth -= 1

    def on_step_error(self, wrapped: Any, step: Any, args: Args, kwargs: Kwargs) -> Any:
        message = wrapped(*args, **kwargs)
        with notices.guard("write evidence"):
            lines = self._report(step, args[0]) if isinstance(args[0], Exception) else ""
            if lines and isinstance(args[0], AssertionError):
                return f"{message}\n{lines}"
            self._say(lines)  # For other errors behave does not print the message returned.
        return message

    def on_hook(self, wrapped: Any, runner: Any, args: Args, kwargs: Kwargs) -> Any:
        outer, self._hook = self._hook, args[0]
        try:
            return wrapped(*args, **kwargs)
        finally:
            self._hook = outer

    def on_describe_error(self, wrapped: Any, _: Any, args: Args, kwargs: Kwargs) -> Any:
        """A hook's exception shows only here, as behave words it."""
        if self._hook is not None and self._hub.host == "behave":
            with notices.guard("write evidence"):
                start = self._hub.project.start
                whole_run = Details(rerun=RerunCommand(_command(), start))
                test = self._hub.test or Test("behave", self._hook, lambda: whole_run)
                phase: Phase = "setup" if self._hook.startswith("before") else "teardown"
                self._say(self._hub.fail(Failure(test, phase, args[0])))
        return wrapped(*args, **kwargs)

    def _report(self, step: Any, error: BaseException) -> str:
        if (test := self._hub.test) is None:
            return ""
        file = self._hub.project.absolute(step.filename)
        scene = Scene(file, step.line, "<step>", f"{step.keyword} {step.name}")
        failure = Failure(test, "call", error, scene=scene)
        if self._step_depth > 1:  # The outer step gets only text, and may be expecting it.
            self._hub.hold(failure)
            return ""
        inner = self._hub.take_held()
        is_inner = any(type(each) is str and "SUB-STEP" in each for each in arguments_of(error))
        return self._hub.report(inner if inner and is_inner else self._hub.capture(failure))

    def _describe(self, scenario: Any) -> Test:
        project = self._hub.project
        file = project.absolute(scenario.filename)
        place = f"{path_from(project.start, file)}:{scenario.line}"
        details = Details(
            file, scenario.line, rerun=RerunCommand([*_command(), place], project.start)
        )
        return Test("behave", f"{project.relative(file)}::{scenario.name}", lambda: details)

    @staticmethod
    def _say(lines: str) -> None:
        if lines:
            notices.say(lines)


def _command() -> list[str]:
    return [*interpreter(), "-m", "behave", *given_options(sys.argv, "-D", "--define", "--stage")]


def install(runner: ModuleType, hub: Hub) -> None:
    adapter = BehaveAdapter(hub)
    wrap(runner.ModelRunner, "run_model", adapter.on_model_run)
    wrap(runner.ModelRunner, "run_hook", adapter.on_hook)
    wrap(runner.ExceptionUtil, "describe", adapter.on_describe_error)
    model = importlib.import_module("behave.model")
    wrap(model.Scenario, "run", adapter.on_scenario)
    wrap(model.Step, "run", adapter.on_step)
    wrap(model.Step, "_process_error", adapter.on_step_error)


RUNNER = Runner(
    name="behave",
    hooks={"behave.runner": install},
    packages=("behave",),
    commands=(("-m", "behave"),),
    config_files=("behave.ini", ".behaverc"),
    config_sections=("behave",),
    options=option_table(
        chooses="-t= --tags= -n= --name= -i= --include= -e= --exclude=",
        arranges="-f= --format= -o= --outfile= --junit --junit-directory= --stop -q --quiet",
        harmless="-v --verbose --color? --no-color --capture --no-capture --no-summary",
    ),
    target=lambda test: test.file,
)
