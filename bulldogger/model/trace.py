"""The lines of a trace. docs/record.md says what each field means."""

from typing import Literal, NotRequired, TypedDict

from bulldogger.model.entry import Entry

SCHEMA_VERSION = 1

RaisedException = TypedDict("RaisedException", {"class": str, "message": str})
_Result = TypedDict("_Result", {"return": Entry}, total=False)


class TraceLimits(TypedDict):
    max_bytes: int
    max_depth: int | None
    max_value_length: int


class TraceHeader(TypedDict):
    schema_version: int
    kind: Literal["record"]
    tool: dict[str, str]
    started_at: str
    pid: int
    events: list[str]
    limits: TraceLimits
    include: list[str]
    exclude: list[str]


class _InCall(TypedDict):
    seq: int
    method: str
    path: str
    line: int
    depth: int
    thread: int
    task: NotRequired[int]
    test: str | None
    time_ns: int


class CallEvent(_InCall):
    event: Literal["call"]
    id: str
    args: dict[str, Entry]
    parent: int | None
    from_line: NotRequired[int]  # Only in the trace of a rerun.
    generator: NotRequired[bool]


class ReturnEvent(_InCall, _Result):
    event: Literal["return"]
    call: int
    raised: NotRequired[bool]
    exception: NotRequired[RaisedException]
    calls_omitted: NotRequired[int]


class RaiseEvent(_InCall):
    event: Literal["raise"]
    call: int
    exception: RaisedException


class TruncatedEvent(TypedDict):
    event: Literal["truncated"]
    seq: int
    reason: str


TraceEvent = CallEvent | ReturnEvent | RaiseEvent | TruncatedEvent
