"""The hooks of our pytest plugin.

A failure is captured in `makereport`, travels on the report, and is written in `logreport`. So
the same code serves xdist, whose controller alone sees `logreport` for every worker, and
rerunfailures, which says only there that an attempt will be repeated.
"""

import dataclasses
import functools
import re
import sys
from collections.abc import Generator
from typing import Any

import pytest

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, argument, wrap
from bulldogger.host.unpatched import real
from bulldogger.project.settings import VARIABLES
from bulldogger.runners.ending import exit_code_of
from bulldogger.runners.events import (
    Attachments,
    Details,
    Failure,
    Outcome,
    ProcessDied,
    RerunCommand,
    Subtest,
    Test,
    UnexpectedSuccess,
    UnseenFailure,
    failure_outside_tests,
)
from bulldogger.runners.hub import Attempt, Hub
from bulldogger.runners.pytest.items import (
    Invocation,
    describe_id,
    describe_node,
    fixtures_of,
    output_of,
    seeds_of,
)
from bulldogger.runners.unittest.cases import phase_of, subtest_of

__tracebackhide__ = True

_CARRIER = "bulldogger_attachments"  # The report's attribute.
_SECTION = "bulldogger"
_FORK_DIED = r"running the test (?:CRASHED|EXITED) with ((?:signal|status) \d+)"  # pytest-forked
_SWITCH_ON_REMOTE = """
import importlib.util, os
os.environ.update(channel.receive())
if importlib.util.find_spec("bulldogger"):
    importlib.import_module("bulldogger.boot").boot()
"""

Wrapped = Generator[None, Any, Any]


class Plugin:
    def __init__(self, hub: Hub, config: Any) -> None:
        self.hub = hub
        self.config = config
        self._began_run = hub.run is None
        self._session: Any = None
        self._meant_to_run = False  # Unlike `--fixtures` and `--setup-only`.
        self._pid = real.getpid()
        self._reported: set[str] = set()
        self._has_marked = False
        self._outcome: Outcome = "passed"
        self._early: dict[int, Attachments] = {}  # Captured before tearDown, by exception.
        self._retried: set[str] = set()
        self._unshown: list[str] = []

    @functools.cached_property
    def invocation(self) -> Invocation:
        given = getattr(self.config, "workerinput", {}).get(_SECTION)
        return Invocation(**given) if given else Invocation.of(self.config)

    @property
    def _is_worker(self) -> bool:
        return hasattr(self.config, "workerinput")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Wrapped:
        try:
            return (yield)
        except (Exception, SystemExit) as error:
            self._end_with(error)
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self) -> Wrapped:
        try:
            status = yield
        except (Exception, SystemExit) as error:
            self._end_with(error)
            raise
        self._end(int(status or 0))
        return status

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session
        with notices.guard("start the run"):
            _hook_test_cases()
            self.hub.worker = getattr(self.config, "workerinput", {}).get("workerid")
            self.hub.seeds = seeds_of(self.config)
            if self.hub.active and not self.config.option.collectonly:
                self.hub.start_run()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._meant_to_run = not vars(self.config.option).get("setuponly")

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._report_outside(excinfo.value)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        if self._has_marked:
            self.hub.mark_children(nested=False)
        if self._unshown:  # There was no summary.
            notices.say("\n".join(self._unshown))
        if self._session is not None:  # For `bulldogger.start()` in a conftest.py.
            self.hub.exit_code = int(self._session.exitstatus)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapped:
        report = yield
        if report.failed and self.hub.active:
            with notices.guard("capture a collection error"):
                error = report.call.excinfo.value
                if isinstance(error, collector.CollectError) and error.__cause__ is not None:
                    error = error.__cause__
                test = describe_node(collector, self.invocation)
                failure = Failure(test, "collect", _under_conftest_failure(error))
                setattr(report, _CARRIER, self.hub.capture(failure))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: Any) -> None:
        self._deliver(report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapped:
        if not self.hub.available:
            return (yield)
        if not self._has_marked:  # Not sooner: xdist's controller starts workers until the end.
            self._has_marked = True
            self.hub.mark_children(nested=True)
        if vars(self.config.option).get("forked") or "forked" in item.keywords:
            self.hub.emit("workers_starting")
        self._outcome = "passed"
        with Attempt(self.hub, lambda: describe_node(item, self.invocation)) as attempt:
            result = yield
            self._early.clear()
            attempt.outcome = self._outcome
            return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._pid != real.getpid() and (test := self.hub.test) is not None:  # pytest-forked
            self.hub.emit("test_forked", test)
        self.hub.emit("streams_replaced")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self.hub.emit("streams_replaced")  # By `capsys`, for one.

    def pytest_assertrepr_compare(self, op: str, left: Any, right: Any) -> None:
        if self.hub.active:
            self.hub.emit("values_compared", left, right, op)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapped:
        report = yield
        if report.failed and self.hub.active:
            self._outcome = "failed"
            with notices.guard("capture a failure"):
                setattr(report, _CARRIER, self._capture(item, call, report))
        elif report.skipped and self._outcome == "passed":
            self._outcome = "skipped"
        if self._pid != real.getpid() and call.when == "teardown":
            self.hub.emit("fork_finished")
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        self._deliver(report)
        if report.outcome == "rerun":
            self._outcome = "passed"  # So far, for the next attempt.
            self.hub.emit("test_retried", report.nodeid)
        elif report.failed:  # Also a test that fails only because its subtests did.
            self._outcome = "failed"
        if self._retried and report.nodeid in self._retried and report.when == "call":
            if report.outcome != "rerun":
                self._retried.discard(report.nodeid)
            if report.passed:
                self.hub.emit("passed_on_retry", report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._unshown:
            terminalreporter.section(_SECTION)
            terminalreporter.line("\n".join(self._unshown))
            self._unshown.clear()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        if self.hub.active:
            self.hub.start_run()
            self.hub.emit("workers_starting")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        """A worker on another machine has not inherited our variables."""
        if self.hub.active and not (gateway.spec.popen and not gateway.spec.via):
            with notices.guard("switch on a remote worker"):
                channel = gateway.remote_exec(_SWITCH_ON_REMOTE)
                channel.send(self._remote_variables())
                channel.waitclose()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        with notices.guard("configure a worker"):
            node.workerinput[_SECTION] = dataclasses.asdict(self.invocation)

    @pytest.hookimpl(optionalhook=True, trylast=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any) -> None:
        if self.hub.active:
            with notices.guard("capture a crash"):
                died = ProcessDied("The worker died during this test.")
                failure = Failure(describe_id(crashitem, self.invocation), "call", died)
                setattr(report, _CARRIER, self.hub.capture(failure))

    def capture_before_teardown(self, item: Any, info: Any) -> None:
        """pytest reports a `TestCase` failure only after tearDown has changed the values."""
        error = info[1]
        is_skip = isinstance(error, pytest.skip.Exception | pytest.xfail.Exception)
        if info[2] is not None and not is_skip:  # testtools gives only text, and no traceback.
            test = describe_node(item, self.invocation)
            phase, attempt = phase_of(test, info[2]), _attempt(item)
            failure = Failure(
                test, phase, error, info[2], None, attempt, fixtures=fixtures_of(item)
            )
            self._early[id(error)] = self.hub.take_held() or self.hub.capture(failure)

    def _capture(self, item: Any, call: Any, report: Any) -> Attachments:
        test = describe_node(item, self.invocation)
        error = call.excinfo.value if call.excinfo else UnexpectedSuccess(str(report.longrepr))
        if early := self._early.pop(id(error), None) or self.hub.take_held():
            return early
        if type(error) is pytest.fail.Exception and str(error).startswith("Unexpected success"):
            error = UnexpectedSuccess(str(error))
        subtest = _running_subtest() if call.excinfo else None
        attempt, fixtures = _attempt(item), fixtures_of(item)
        output = output_of(report)
        failure = Failure(
            test, call.when, error, None, subtest, attempt, fixtures=fixtures, output=output
        )
        return self.hub.capture(failure)

    def _capture_unseen(self, report: Any) -> Attachments:
        """For a failure that a plugin made up, or of a forked process that died."""
        error: Exception = UnseenFailure(
            "pytest reported a failure, but no exception came with it."
        )
        if crashed := re.search(_FORK_DIED, str(report.longrepr)):
            error = ProcessDied(f"The forked process died during this test, with {crashed[1]}.")
        test = self.hub.test
        if test is None or test.id != report.nodeid:
            test = describe_id(report.nodeid, self.invocation)
        phase: Any = report.when if report.when in ("collect", "setup", "teardown") else "call"
        return self.hub.capture(Failure(test, phase, error))

    def _deliver(self, report: Any) -> None:
        if report.failed and _CARRIER not in vars(report) and self._is_news(report):
            with notices.guard("capture a failure"):
                setattr(report, _CARRIER, self._capture_unseen(report))
        if _CARRIER not in vars(report) or self._is_worker:
            return
        attachments = vars(report).pop(_CARRIER)  # pytest keeps every report until the end.
        retried = report.outcome == "rerun"
        if not (report.failed or retried):
            return
        self._reported.add(report.nodeid)
        with notices.guard("write evidence"):
            lines = self.hub.report(attachments, retried=retried)
            if retried:
                self._retried.add(report.nodeid)
            if lines:
                self._show(report, lines, retried)

    def _is_news(self, report: Any) -> bool:
        """A test also fails because its subtests did, and those have their files."""
        is_new = report.nodeid not in self._reported and not self._is_worker
        return self.hub.active and not self.hub.nested and is_new

    def _show(self, report: Any, lines: str, retried: bool) -> None:
        # `longrepr` reaches JUnit XML and survives --show-capture=no; `sections` does neither.
        can_add = hasattr(report.longrepr, "addsection")
        if can_add:
            report.longrepr.addsection(_SECTION, lines)
        options = vars(self.config.option)
        is_hidden = options.get("tbstyle", "no") in ("no", "line") or options.get("no_summary")
        if retried or is_hidden or not can_add:
            self._unshown.append(lines)

    def _remote_variables(self) -> dict[str, str]:
        given = self.hub.launch_environ
        names = [name for name in VARIABLES if name in given and "OUTPUT_DIR" not in name]
        return {**{name: given[name] for name in names}, "BULLDOGGER_ENABLE": "1"}

    def _end(self, status: int) -> None:
        if self.hub.active and status:
            self.hub.start_run()
        self.hub.exit_code = None if self._is_worker else status
        if self._began_run:
            self.hub.finish_run(happened=self._meant_to_run or bool(status))

    def _end_with(self, error: BaseException) -> None:
        """An exception is ending pytest itself."""
        self.hub.has_told_end = True
        if isinstance(error, SystemExit) and not exit_code_of(error.code):
            return self._end(0)
        is_conftest = type(error).__name__ == "ConftestImportFailure"
        with notices.guard("write evidence"):
            if is_conftest:
                self._report_conftest(error)
            else:
                self._report_outside(error)
        is_usage = is_conftest or isinstance(error, pytest.UsageError)
        status = exit_code_of(error.code) if isinstance(error, SystemExit) else 1
        return self._end(pytest.ExitCode.USAGE_ERROR.value if is_usage else status)

    def _report_outside(self, error: BaseException) -> None:
        if self.hub.active and (lines := self.hub.fail(failure_outside_tests(error, "pytest"))):
            notices.say(lines)

    def _report_conftest(self, failure: Any) -> None:
        if self.hub.active:
            invocation = Invocation.of(self.config)
            details = Details(
                str(failure.path), rerun=RerunCommand(invocation.args, invocation.cwd)
            )
            test = Test("pytest", self.hub.project.relative(str(failure.path)), lambda: details)
            notices.say(self.hub.fail(Failure(test, "collect", _under_conftest_failure(failure))))


def _attempt(item: Any) -> int | None:
    attempt: int | None = getattr(item, "execution_count", None)  # Set by rerunfailures.
    return attempt


def _under_conftest_failure(error: BaseException) -> BaseException:
    return (error.__cause__ or error) if type(error).__name__ == "ConftestImportFailure" else error


def _running_subtest() -> Subtest | None:
    """`makereport` is not told that it reports a subtest, but its caller knows."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_name != "call_and_report":
        name = frame.f_code.co_qualname
        if name.endswith("addSubTest"):
            return subtest_of(frame.f_locals.get("test"))
        if name == "_SubTestContextManager.__exit__":
            manager = frame.f_locals["self"]
            return Subtest(manager.msg, dict(manager.kwargs))
        frame = frame.f_back
    return None


@functools.cache
def _hook_test_cases() -> None:
    def on_report(wrapped: Any, item: Any, args: Args, kwargs: Kwargs) -> Any:
        with notices.guard("capture a failure"):
            plugin = item.config.pluginmanager.get_plugin(_SECTION)
            info = argument(args, kwargs, 1, "rawexcinfo")
            if isinstance(plugin, Plugin) and plugin.hub.active and type(info) is tuple:
                plugin.capture_before_teardown(item, info)
        return wrapped(*args, **kwargs)

    if (module := sys.modules.get("_pytest.unittest")) is not None:
        wrap(module.TestCaseFunction, "addError", on_report)
        wrap(module.TestCaseFunction, "addFailure", on_report)
