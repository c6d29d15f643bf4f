"""The events of a session file, as far as we read them. The schema in docs/schemas has them all."""

from typing import Any, NotRequired, TypedDict


class SessionEvent(TypedDict):
    event: str
    at_ms: float


class StackFrame(TypedDict):
    path: str
    line: int
    offset: int
    function: str
    app: bool


class Attributed(TypedDict):
    """What `Attribution.fields` gives."""

    operation: str | None
    called: str | None
    context: str
    test: str | None
    loop: str
    site: StackFrame
    stack: list[Any]  # Of `StackFrame`. It is read, and so checked, only once for each site.
    ready: NotRequired[bool]


class SessionStart(TypedDict):
    schema_version: int


class WatchdogState(TypedDict):
    """A fault is told by its `reason`, and has none of the fields after that."""

    state: str
    reason: NotRequired[str]
    loop: NotRequired[str]
    threshold_ms: NotRequired[int | None]
    counts_coroutines: NotRequired[bool]


class CoroutinesRan(TypedDict):
    path: str
    functions: list[str]


class OperationStart(Attributed):
    id: int


class OperationEnd(TypedDict):
    id: int
    duration_ms: float


class OperationTotals(Attributed):
    count: int
    total_ms: float
    worst_ms: float


class StallCause(Attributed):
    share_ms: float
    probed: bool


class StallEvent(StallCause):
    id: int
    duration_ms: float
    other_causes: NotRequired[list[StallCause]]


class Drops(TypedDict):
    dropped: dict[str, int]


class SessionEnd(Drops):
    watchdog: str
