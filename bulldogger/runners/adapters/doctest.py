"""doctest: on its own, in a unittest suite, or under pytest."""

import functools
import re
import weakref
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, argument, wrap
from bulldogger.model.options import option_table
from bulldogger.model.runner import Runner
from bulldogger.runners.events import Details, Failure, RerunCommand, Scene, Test
from bulldogger.runners.hub import Attempt, Hub
from bulldogger.runners.rerun_parts import interpreter, path_from
from bulldogger.runners.unittest.driver import adapter_of

_RUN_MODULE = (
    "import doctest, {0} as m; raise SystemExit(doctest.testmod(m, optionflags={1})[0] > 0)"
)


class DoctestAdapter:
    def __init__(self, doctest: ModuleType, hub: Hub) -> None:
        self._doctest = doctest
        self._hub = hub
        self._adopted: weakref.WeakSet[type] = weakref.WeakSet()
        self._own: Any = None  # The doctest that is running with no other runner around it.
        self._reporting = False

    def describe_case(self, case: Any) -> Test | None:
        case = getattr(case, "test_case", case)  # From 3.15 each example is a subtest.
        if not isinstance(case, self._doctest.DocTestCase):
            return None
        return self._describe(case.id(), case._dt_test, case._dt_optionflags)

    def on_run(self, wrapped: Any, runner: Any, args: Args, kwargs: Kwargs) -> Any:
        hub, doctest = self._hub, argument(args, kwargs, 0, "test")
        with notices.guard("start a doctest"):
            self._adopt(type(runner))
        if not (hub.available and hub.host is None and getattr(doctest, "examples", None)):
            return wrapped(*args, **kwargs)
        self._own = doctest
        hub.mark_children(nested=True)
        try:
            with Attempt(
                hub, lambda: self._describe(doctest.name, doctest, runner.optionflags)
            ) as attempt:
                results = wrapped(*args, **kwargs)
                attempt.outcome = "failed" if results.failed else "passed"
                return results
        finally:
            self._own = None
            hub.mark_children(nested=False)

    def _adopt(self, runner_class: type) -> None:
        for cls in runner_class.__mro__[:-1]:
            if cls not in self._adopted:
                self._adopted.add(cls)
                for name in ("report_failure", "report_unexpected_exception"):
                    if isinstance(vars(cls).get(name), FunctionType):
                        wrap(cls, name, self._on_report)

    def _on_report(self, wrapped: Any, runner: Any, args: Args, kwargs: Kwargs) -> Any:
        test = self._hub.test
        if test is None or self._reporting or len(args) != 4:
            return wrapped(*args, **kwargs)
        out, doctest, example, result = args
        lines = ""
        with notices.guard("write evidence"):
            if doctest is self._own:
                lines = self._hub.fail(_failure(test, doctest, example, result))
            elif (test.id or "").replace("_", ".").endswith(doctest.name.replace("_", ".")):
                self._hub.hold(_failure(test, doctest, example, result))
        self._reporting = True
        try:
            returned = wrapped(*args, **kwargs)
        finally:
            self._reporting = False
        if lines:
            out(lines + "\n")
        return returned

    def _describe(self, name: str, doctest: Any, flags: int) -> Test:
        module = doctest.globs.get("__name__", "")
        return Test("doctest", name, functools.partial(self._details, doctest, module, flags))

    def _details(self, doctest: Any, module: str, flags: int) -> Details:
        if not doctest.filename:
            return Details()
        project = self._hub.project
        file = project.absolute(doctest.filename)
        if file.endswith(".py") and ("." in module or file.endswith("__init__.py")):
            args = ["-c", _RUN_MODULE.format(module, flags)]  # -m doctest cannot import a package.
        else:
            named = self._doctest.OPTIONFLAGS_BY_NAME.items()
            options = [f"-o{option}" for option, flag in named if flags & flag]
            args = ["-m", "doctest", *options, path_from(project.start, file)]
        line = None if doctest.lineno is None else doctest.lineno + 1
        return Details(file, line, rerun=RerunCommand([*interpreter(), *args], project.start))


def _failure(test: Test, doctest: Any, example: Any, result: Any) -> Failure:
    """`result` is what the example printed, or the `exc_info` of what it raised."""
    line = (doctest.lineno or 0) + example.lineno + 1
    file = doctest.filename or "<doctest>"
    scene = Scene(file, line, doctest.name, example.source.rstrip(), doctest.globs)
    if not isinstance(result, str):
        return Failure(test, "call", result[1], result[2], scene=scene)
    got, want = result.rstrip("\n"), example.want.rstrip("\n")
    error = AssertionError(f"Expected:\n{want}\nGot:\n{got}")
    return Failure(test, "call", error, scene=scene, compared=(got, want))


def install(doctest: ModuleType, hub: Hub) -> None:
    adapter = DoctestAdapter(doctest, hub)
    wrap(doctest.DocTestRunner, "run", adapter.on_run)
    adapter_of(hub).describers.append(adapter.describe_case)


def _runs_module(words: Sequence[str], script: bytes) -> bool:
    before, between, after = map(re.escape, re.split(r"\{\d\}", _RUN_MODULE))
    program = rf"{before}[\w.]+{between}\d+{after}"
    return len(words) == 2 and words[0] == "-c" and re.fullmatch(program, words[1]) is not None


RUNNER = Runner(
    name="doctest",
    hooks={"doctest": install},
    packages=("doctest",),
    commands=(("-m", "doctest"),),
    starts=_runs_module,
    options=option_table(arranges="-v --verbose -f --fail-fast"),
    target=lambda test: test.file,
)
