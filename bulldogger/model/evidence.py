"""An evidence file, as its readers rely on it. docs/evidence.md says what the fields mean."""

from typing import Literal, NotRequired, TypedDict

from bulldogger.model.entry import Entry

SCHEMA_VERSION = 1


class FailedTest(TypedDict):
    framework: str | None
    id: str | None
    file: str | None
    line: int | str | None  # `record_failure` writes what it is given.
    phase: str
    subtest: NotRequired[str]
    attempt: NotRequired[int]


# `class` is no name for a field of a class.
ExceptionFields = TypedDict(
    "ExceptionFields",
    {
        "class": str,
        "qualified_class": str,
        "message": str,
        "backtrace": list[str],
        "notes": list[str],
        "message_truncated": NotRequired[bool],
    },
)


class FrameFields(TypedDict):
    path: str
    line: int
    label: str
    source: str | None
    app: bool
    self: NotRequired[str]
    locals: NotRequired[dict[str, Entry]]
    locals_at: NotRequired[str]
    locals_unavailable: NotRequired[bool]
    locals_omitted: NotRequired[int]
    callers_omitted: NotRequired[int]


class FirstDifference(TypedDict):
    where: str
    left: Entry
    right: Entry


class ComparisonFields(TypedDict):
    left: Entry
    right: Entry
    first_difference: FirstDifference | None


class OtherException(TypedDict):
    """A cause, which has a `relation`, or one that ended a thread or task, with an `origin`."""

    exception: ExceptionFields
    frames: list[FrameFields]
    relation: NotRequired[str]
    origin: NotRequired[str]


class RunningStack(TypedDict):
    name: str
    frames: list[FrameFields]


class CodeStateFields(TypedDict):
    commit: str | None
    changes: str | None


class Evidence(TypedDict):
    kind: Literal["failure", "hang"]
    test: FailedTest
    exception: ExceptionFields | None  # None for a hang.
    frames: list[FrameFields]
    causes: list[OtherException]
    fingerprint: str
    code_state: CodeStateFields | None
    rerun: str | None
    rerun_args: list[str] | None
    cwd: str | None
    rerun_env: NotRequired[dict[str, str]]
    capture_error: NotRequired[str]
    frames_unavailable_reason: NotRequired[str]
    comparison: NotRequired[ComparisonFields]
    background: NotRequired[list[OtherException]]
    threads: NotRequired[list[RunningStack]]
    tasks: NotRequired[list[RunningStack]]
    hang_seconds: NotRequired[float]
    retried: NotRequired[bool]
    flaky: NotRequired[bool]
