"""Deselection and class and module fixtures, for the runners that use unittest's suites.

A test is left out as it is added to a suite. Skipping it later would still run `setUpClass`.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.imports import when_imported
from bulldogger.host.patching import Args, Kwargs, Wrapper, argument, wrap
from bulldogger.runners.hub import Hub
from bulldogger.runners.unittest.driver import adapter_of

__unittest = True
__tracebackhide__ = True

_NO_TESTS_RAN = 5  # The exit status, from Python 3.12.


class SelectionAdapter:
    def __init__(self, unittest: ModuleType, hub: Hub) -> None:
        self._case_class: type = unittest.TestCase
        self._hub = hub
        self._adapter = adapter_of(hub)
        self._skipped_any = False

    def on_add_test(self, wrapped: Any, suite: Any, args: Args, kwargs: Kwargs) -> Any:
        case = argument(args, kwargs, 0, "test")
        if isinstance(case, self._case_class) and self._adapter.in_charge:
            with notices.guard("select tests"):
                test = self._adapter.describe(case)
                # stestr fails a run in which no test is left, in a process that cannot know why.
                if test.framework != "stestr" and not self._hub.should_run(test):
                    self._skipped_any = True
                    return None
        return wrapped(*args, **kwargs)

    def on_run_tests(self, wrapped: Any, program: Any, args: Args, kwargs: Kwargs) -> Any:
        try:
            return wrapped(*args, **kwargs)
        except SystemExit as leaving:
            if leaving.code == _NO_TESTS_RAN and self._skipped_any:
                leaving.code = 0
            raise

    def fixture(self, key_of: Callable[[type], str], *, sets_up: bool) -> Wrapper:
        """For a suite's methods that are called around each test, and act if its class is new."""

        def on_fixture(wrapped: Any, suite: Any, args: Args, kwargs: Kwargs) -> Any:
            if not self._adapter.in_charge:
                return wrapped(*args, **kwargs)
            previous = getattr(args[-1], "_previousTestClass", None)
            coming = type(args[0]) if len(args) == 2 else None
            owner = coming if sets_up else previous
            if sets_up and owner is not None:
                self._hub.emit("fixture_used", key_of(owner))
            if owner is None or coming is previous:
                return wrapped(*args, **kwargs)
            is_class = key_of is class_key
            if is_class and not sets_up:
                self._hub.emit("fixture_spent", key_of(owner), owner)
            self._hub.emit("fixture_started", key_of(owner))
            try:
                return wrapped(*args, **kwargs)
            finally:
                self._hub.emit("fixture_finished", key_of(owner))
                if is_class and sets_up:
                    self._hub.emit("fixture_made", key_of(owner), owner)

        return on_fixture


def class_key(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _module_key(cls: type) -> str:
    return cls.__module__


def install(unittest: ModuleType, hub: Hub) -> None:
    adapter = SelectionAdapter(unittest, hub)
    suite = unittest.TestSuite
    wrap(unittest.BaseTestSuite, "addTest", adapter.on_add_test)
    wrap(unittest.TestProgram, "runTests", adapter.on_run_tests)
    when_imported(
        "absl.testing.absltest", lambda absl: wrap(absl, "run_tests", adapter.on_run_tests)
    )
    wrap(suite, "_handleClassSetUp", adapter.fixture(class_key, sets_up=True))
    wrap(suite, "_tearDownPreviousClass", adapter.fixture(class_key, sets_up=False))
    wrap(suite, "_handleModuleFixture", adapter.fixture(_module_key, sets_up=True))
    wrap(suite, "_handleModuleTearDown", adapter.fixture(_module_key, sets_up=False))
