"""unittest, and the base for every runner that drives a `TestCase` with a result object.

Wrapping `TestResult.add*` is not enough: many results are no subclass of it, or never call
`super()`. So we also adopt the class of whichever result a run uses. A failure counts when it
reaches that outermost result; one that a test reports to a result of its own does not.
"""

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable, Iterator
from types import FunctionType, TracebackType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, Wrapper, argument, wrap
from bulldogger.host.stack import unseen
from bulldogger.host.unpatched import real
from bulldogger.runners.events import Attachments, Failure, Outcome, Test, UnexpectedSuccess
from bulldogger.runners.hub import Attempt, Hub
from bulldogger.runners.notes import attach_note, detach_note, our_note
from bulldogger.runners.unittest.cases import UNITTEST, Dialect, describe_case, phase_of, subtest_of
from bulldogger.values.exceptions import arguments_of

# unittest and pytest leave frames with these marks out of the tracebacks that they print.
__unittest = True
__tracebackhide__ = True

_REPORTING_METHODS = ("addError", "addFailure", "addSubTest", "addUnexpectedSuccess", "addSkip")
# Some results are told of skips through addError, and of workers' failures as bare text.
_NOT_FAILURES = ("SkipTest", "DeprecatedTest", "_StringException", "WorkerException")


class UnittestAdapter:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.dialect = UNITTEST
        # doctest puts here how to name its cases, which run under any of the dialects.
        self.describers: list[Callable[[Any], Test | None]] = []
        self._replaying_in: int | None = None
        self._cases: dict[int, Any] = {}  # The running case, by thread.
        self._adopted: weakref.WeakSet[type] = weakref.WeakSet()
        self._results: dict[int, Any] = {}  # The outermost result, by thread.
        self._reporting: set[int] = set()
        self._outcomes: dict[int, Outcome] = {}  # Of the running case so far, by thread.
        self._import_failures: dict[str, Attachments] = {}

    def describe(self, case: Any) -> Test:
        for describer in self.describers:
            if (test := describer(case)) is not None:
                return test
        describe = self.dialect.describe or describe_case
        return describe(case, self.dialect, self.hub.project.start)

    @property
    def in_charge(self) -> bool:
        return self.hub.available and self.hub.host is None

    def adopt(self, result_class: type) -> None:
        if result_class in self._adopted:
            return
        for cls in result_class.__mro__[:-1]:
            if cls not in self._adopted:
                self._adopted.add(cls)
                for name in _REPORTING_METHODS:
                    if isinstance(vars(cls).get(name), FunctionType):
                        wrap(cls, name, functools.partial(self._on_report, name))

    def on_new_result(self, wrapped: Any, result: Any, args: Args, kwargs: Kwargs) -> Any:
        if self.in_charge:
            with notices.guard("adopt a test result"):
                self.adopt(type(result))
        return wrapped(*args, **kwargs)

    @unseen
    def on_runner_run(self, wrapped: Any, runner: Any, args: Args, kwargs: Kwargs) -> Any:
        """Begin the run before any worker starts, so that they all join it."""
        if self.in_charge:
            with notices.guard("start the run"):
                self.hub.start_run()
        return wrapped(*args, **kwargs)

    def speaks(self, dialect: Dialect) -> Wrapper:
        """A wrapper for the call with which another runner begins its run."""

        @unseen
        def on_run(wrapped: Any, runner: Any, args: Args, kwargs: Kwargs) -> Any:
            if self.in_charge:
                self.dialect, self.hub.runner_name = dialect, dialect.framework
            return self.on_runner_run(wrapped, runner, args, kwargs)

        return on_run

    def while_replaying(self, wrapped: Any, _: Any, args: Args, kwargs: Kwargs) -> Any:
        """A wrapper for a parent that repeats its workers' failures, which they have written."""
        self._replaying_in = real.getpid()  # Not a flag: forked workers inherit it.
        try:
            return wrapped(*args, **kwargs)
        finally:
            self._replaying_in = None

    def is_running(self, case: Any) -> bool:
        return self._cases.get(real.get_ident()) is case

    def on_suite_run(self, wrapped: Any, suite: Any, args: Args, kwargs: Kwargs) -> Any:
        if real.get_ident() in self._results or not self.in_charge:
            return wrapped(*args, **kwargs)
        with self._driving(argument(args, kwargs, 0, "result")):
            return wrapped(*args, **kwargs)

    def on_case_run(self, wrapped: Any, case: Any, args: Args, kwargs: Kwargs) -> Any:
        if not self.in_charge:
            return wrapped(*args, **kwargs)
        thread = real.get_ident()
        if thread not in self._results:
            with self._driving(argument(args, kwargs, 0, "result")):
                return self.on_case_run(wrapped, case, args, kwargs)
        self._cases[thread] = case
        self._outcomes[thread] = "passed"
        try:
            with Attempt(self.hub, lambda: self.describe(case)) as attempt:
                returned = wrapped(*args, **kwargs)
                attempt.outcome = self._outcomes[thread]
                return returned
        finally:
            del self._cases[thread]

    def on_failed_import(self, wrapped: Any, _: None, args: Args, kwargs: Kwargs) -> Any:
        """The exception is live only here, yet the loader may still find the name elsewhere."""
        error = sys.exception()
        made = wrapped(*args, **kwargs)
        suite = made[0] if type(made) is tuple else made
        if error is not None and self.in_charge:
            with notices.guard("capture an import error"):
                test = self.describe(next(iter(suite)))
                attachments = self.hub.capture(Failure(test, "collect", error))
                self._import_failures[test.id or ""] = attachments
        return made

    def on_assert_raises(self, wrapped: Any, context: Any, args: Args, kwargs: Kwargs) -> Any:
        """`assertRaises` clears the frames of any exception, even one that fails the test."""
        if self.hub.active and len(args) == 3 and args[1] is not None:
            with notices.guard("keep an exception's frames"):
                if not _is_expected(context, args[1]):
                    self.hub.emit("frames_at_risk", args[1])
        return wrapped(*args, **kwargs)

    def report(self, case: Any, error: BaseException, trace: TracebackType | None) -> str:
        """Write the evidence for a failure, and return the lines to print with it."""
        self._outcomes[real.get_ident()] = "failed"
        test = self.describe(case)
        attachments = self._import_failures.pop(test.id or "", None) or self.hub.take_held()
        if attachments is not None:
            return self.hub.report(attachments)
        return self.hub.fail(Failure(test, phase_of(test, trace), error, trace, subtest_of(case)))

    def _is_outermost(self, result: Any) -> bool:
        if not self.hub.active or self._replaying_in == real.getpid():
            return False
        if not self._results:  # A result that is driven without any TestCase.
            return self.in_charge
        outermost = list(self._results.values())
        # `case.run()` makes its own result, which we have not seen.
        return any(each is result or each is None for each in outermost)

    @contextlib.contextmanager
    def _driving(self, result: Any) -> Iterator[None]:
        thread = real.get_ident()
        self._results[thread] = result
        with notices.guard("adopt a test result"):
            self.hub.start_run()
            self.hub.mark_children(nested=True)
            self.adopt(type(result))
        try:
            yield
        finally:
            del self._results[thread]
            if not self._results:
                self.hub.mark_children(nested=False)

    def _on_report(self, method: str, wrapped: Any, result: Any, args: Args, kwargs: Kwargs) -> Any:
        thread = real.get_ident()
        if thread in self._reporting or not self._is_outermost(result):
            return wrapped(*args, **kwargs)
        self._reporting.add(thread)  # super() and proxies report the same failure again.
        try:
            error = None
            with notices.guard("write evidence"):
                error = self._read_report(method, args, kwargs)  # Before unittest trims it.
            returned = wrapped(*args, **kwargs)
            with notices.guard("write evidence"):
                if error is not None and _has_text_of(result, our_note(error)):
                    detach_note(error)
            return returned
        finally:
            self._reporting.discard(thread)

    def _read_report(self, method: str, args: Args, kwargs: Kwargs) -> BaseException | None:
        case = argument(args, kwargs, 0, "test")
        if method == "addSkip":
            thread = real.get_ident()
            if self.is_running(case) and self._outcomes[thread] == "passed":  # Not a subtest.
                self._outcomes[thread] = "skipped"
            return None
        if method == "addUnexpectedSuccess":
            # With no exception to carry a note, the lines go straight to stderr.
            success = UnexpectedSuccess("The test was expected to fail, and passed.")
            if lines := self.report(case, success, None):
                notices.say("\n" + lines)
            return None
        if method == "addSubTest":
            case = argument(args, kwargs, 1, "subtest")
        info = argument(args, kwargs, 2 if method == "addSubTest" else 1, "err")
        if type(info).__module__ == "twisted.python.failure":
            info = (info.type, info.value, info.tb)
        if type(info) is not tuple or not issubclass(type(info[1]), BaseException):
            return None
        error: BaseException = info[1]
        if any(cls.__name__ in _NOT_FAILURES for cls in type(error).__mro__):
            return None
        trace = info[2] if type(info[2]) is TracebackType else None
        attach_note(error, self.report(case, error, trace))
        return error


def _has_text_of(result: Any, note: str | None) -> bool:
    """Whether the result has formatted the exception. Others keep it, to pickle or print later."""
    if note is None or type(result).__module__.partition(".")[0] != "unittest":
        return False
    return any(note in text for _, text in (*result.failures[-1:], *result.errors[-1:]))


def _is_expected(context: Any, error: BaseException) -> bool:
    if not issubclass(type(error), context.expected):
        return False
    arguments = arguments_of(error)
    return context.expected_regex is None or (
        len(arguments) == 1
        and type(arguments[0]) is type(context.expected_regex.pattern)
        and context.expected_regex.search(arguments[0]) is not None
    )


@functools.cache
def adapter_of(hub: Hub) -> UnittestAdapter:
    """Runners built on unittest extend this one adapter."""
    return UnittestAdapter(hub)
