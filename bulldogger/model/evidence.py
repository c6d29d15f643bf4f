"""An evidence file, as its readers rely on it. docs/evidence.md says what the fields mean."""

from typing import Literal, NotRequired, Required, TypedDict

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
    worker: NotRequired[str]
    position: NotRequired[int]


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
    operator: NotRequired[str]  # Unless it is `==`.


class OtherException(TypedDict):
    """A cause, which has a `relation`, or one that ended a thread or task, with an `origin`."""

    exception: ExceptionFields
    frames: list[FrameFields]
    relation: NotRequired[str]
    of: NotRequired[int | None]
    origin: NotRequired[str]


class HttpMessage(TypedDict):
    headers: list[str]
    body: str | None  # None for a stream, and for a request without one.


ErrorFields = TypedDict("ErrorFields", {"class": str, "message": str})

# Which of these an event has depends on its kind.
EventFields = TypedDict(
    "EventFields",
    {
        "kind": Required[str],
        "path": str,
        "line": int,
        "count": int,
        "level": str,
        "logger": str,
        "message": str,
        "stream": str,
        "text": str,
        "class": str,
        "expected": bool,
        "source": str,
        "frames": list[FrameFields],
        "statement": str,
        "parameters": list[str],
        "parameters_omitted": int,
        "rows": int,
        "error": ErrorFields,
        "method": str,
        "url": str,
        "status": int | None,
        "request": HttpMessage,
        "response": HttpMessage,
        "command": str,
        "stdout": str,
        "stderr": str,
    },
    total=False,
)


class EnvironmentFields(TypedDict):
    python: str
    platform: str
    timezone: str
    locale: str
    seeds: dict[str, int | None]
    variables: dict[str, str | None]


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
    timeline: NotRequired[list[EventFields]]
    timeline_omitted: NotRequired[int]
    timeline_gaps: NotRequired[list[str]]
    environment: NotRequired[EnvironmentFields]
    threads: NotRequired[list[RunningStack]]
    tasks: NotRequired[list[RunningStack]]
    hang_seconds: NotRequired[float]
    retried: NotRequired[bool]
    flaky: NotRequired[bool]
