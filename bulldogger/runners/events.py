"""What adapters tell the features, and what features may answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType, TracebackType
from typing import Any, Literal

from bulldogger.project.output import RunFolder

Phase = Literal["collect", "setup", "call", "teardown"]
Outcome = Literal["passed", "failed", "skipped", "interrupted"]

# Plain data (str, int, float, None, list, dict), by feature. It may travel from a worker.
Attachments = dict[str, Any]


@dataclass(frozen=True, slots=True)
class RerunCommand:
    args: Sequence[str]
    cwd: str
    # Runs the whole test function, for when `args` would spell out a secret parameter.
    broad_args: Sequence[str] | None = None


@dataclass(frozen=True, slots=True)
class Details:
    file: str | None = None
    line: int | None = None
    code: CodeType | None = None  # Of the test function, under any decorators.
    rerun: RerunCommand | None = None


@dataclass(frozen=True, slots=True)
class Parameters:
    """The end of a test's id that is made from values, such as `[ann-3]` or `_0_ann`."""

    suffix: str = ""
    values: Sequence[Mapping[str, Any]] = ()  # By name. Each mapping was given together.
    # How the runner spells the suffix elsewhere, as in the name of pytest's `tmp_path`.
    respelled: str = ""
    are_known: bool = True  # If not, any of the suffix may be a secret.


@dataclass(frozen=True, slots=True)
class Test:
    framework: str | None
    id: str | None  # The runner's own, which may hold a secret. Write `hub.id_of(test)` instead.
    details: Callable[[], Details]  # Worked out on demand: a green run seldom needs them.
    parameters: Callable[[], Parameters] = Parameters
    file: str | None = None  # Where it was collected, if that is quicker to say than `details`.


@dataclass(frozen=True, slots=True)
class Scene:
    """Where a failure happened, when no frame shows it: a doctest's example, a syntax error."""

    file: str
    line: int
    label: str
    source: str
    variables: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Subtest:
    message: object  # None if there is none.
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Failure:
    test: Test
    phase: Phase
    error: BaseException
    traceback: TracebackType | None = None  # The error's own, unless given.
    subtest: Subtest | None = None
    attempt: int | None = None
    scene: Scene | None = None
    compared: tuple[Any, Any] | None = None
    fixtures: Mapping[str, Any] = field(default_factory=dict)  # Also those that no frame holds.
    output: Mapping[str, str] = field(default_factory=dict)  # What the runner captured, by stream.
    is_outside_tests: bool = False  # It ended the command itself.


def failure_outside_tests(
    error: BaseException, framework: str | None = None, trace: TracebackType | None = None
) -> Failure:
    test = Test(framework, "(outside any test)", Details)
    return Failure(test, "setup", error, trace, is_outside_tests=True)


class UnexpectedSuccess(Exception):
    """Stands for the failure of a test that was expected to fail and passed."""


class ProcessDied(Exception):
    """Stands for the failure of a test whose process ended during it."""


class UnseenFailure(Exception):
    """Stands for a failure that the runner reported with no exception that we saw."""


class Listener:
    """A feature overrides the events that it needs. The hub guards every call."""

    def run_started(self, run: RunFolder) -> None:
        """In every process of the run. `run.owned` is true in the one that will finish it."""

    def workers_starting(self) -> None:
        """This process is about to start others that run the tests."""

    def should_run(self, test: Test) -> bool:
        """Asked for each test that the runner has found and means to run; for some, twice."""
        return True

    def fixture_started(self, key: str) -> None:
        """Set-up or tear-down that serves many tests begins. It may be during one of them."""

    def fixture_finished(self, key: str) -> None:
        pass

    def fixture_made(self, key: str, value: object, file: str | None = None) -> None:
        """With what its tests will share, and their file if it is made anew for each."""

    def fixture_spent(self, key: str, value: object, file: str | None = None) -> None:
        """With the same, just before it is torn down."""

    def fixture_used(self, key: str) -> None:
        """By the fixture that is being set up, by the running test, or else by the next."""

    def test_started(self, test: Test) -> None:
        pass

    def streams_replaced(self) -> None:
        """The runner has put its own `sys.stdout` and `sys.stderr` in place for the test."""

    def test_forked(self, test: Test) -> None:
        """In a process that the runner has forked for this one test, as it begins."""

    def fork_finished(self) -> None:
        """That process has run its test, and lived."""

    def values_compared(self, left: Any, right: Any, operator: str) -> None:
        """An assertion of a comparison is about to fail, in the frame that called the runner."""

    def frames_at_risk(self, error: BaseException) -> None:
        """The runner is about to clear this exception's frames, and may then fail the test."""

    def background_error(self, error: BaseException, origin: str) -> None:
        """An exception ended a thread or a task."""

    def test_failed(self, failure: Failure, attachments: Attachments) -> None:
        """Where it happened, while its frames are alive. It may yet turn out to be expected."""

    def failure_reported(self, attachments: Attachments, *, retried: bool) -> Sequence[str]:
        """In the process that owns the runner's output. Returns lines to print with it."""
        return ()

    def test_retried(self, test_id: str) -> None:
        """In the process that runs it: an attempt failed, and another follows."""

    def passed_on_retry(self, test_id: str) -> None:
        """The failures reported as `retried` for this test were flaky."""

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        pass

    def forked(self) -> None:
        """In the child of any fork. What has been seen so far is the parent's to write."""

    def exiting(self, status: int | None) -> None:
        """The process is leaving by `os._exit`, so `run_finished` will not come."""

    def run_finished(self, run: RunFolder) -> None:
        """In every process of the run that ends in an orderly way."""
