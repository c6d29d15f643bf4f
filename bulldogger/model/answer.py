"""What `why`, `lines` and `eval` answer. docs/why.md says what each field means."""

from typing import TypedDict, final

from bulldogger.model.entry import Entry
from bulldogger.model.evidence import ComparisonFields, FailedTest
from bulldogger.model.trace import RaisedException

SCHEMA_VERSION = 1

Changes = dict[str, Entry | None]  # By variable. None for one that was deleted.
_Result = TypedDict("_Result", {"return": Entry | None})


class QuotedLine(TypedDict):
    path: str
    line: int
    source: str | None


class FailingStatement(QuotedLine):
    label: str


class NumberedFailure(TypedDict):
    number: int
    test: FailedTest


class RerunSummary(TypedDict):
    """In all three answers."""

    failure: NumberedFailure
    outcome: str
    exception: RaisedException | None
    statement: FailingStatement | None
    comparison: ComparisonFields | None


class ListedOrigin(QuotedLine):
    value: str
    call: str
    argument: str | None
    made_by: str


class ListedCall(_Result):
    id: str
    method: str
    path: str
    line: int
    from_line: int | None
    thread: int
    task: int | None
    generator: bool
    args: dict[str, Entry]
    raised: RaisedException | None
    return_line: int | None
    return_source: str | None
    depth: int
    callers_omitted: int
    calls_omitted: int


class ListedSuspect(TypedDict):
    path: str
    function: str
    score: float
    reasons: list[str]
    kind: str
    line: int | None
    call: str | None


class WhyAnswer(RerunSummary):
    reproduced: bool
    edited_since: list[str]
    origin: ListedOrigin | None
    calls: list[ListedCall]
    calls_total: int
    failing_call: str | None
    trace_truncated: bool
    values_withheld: bool
    suspects: list[ListedSuspect]


class CallAddress(TypedDict):
    """How to know one call when the test is run again."""

    id: str  # `path:function#k`
    test: str | None  # The test in which it is the k-th; None outside all tests.
    route: list[str]  # Its callers as `path:function:line`, innermost first.


class AnswerFile(TypedDict):
    """`why-*.json`, beside the failure's evidence."""

    schema_version: int
    data: WhyAnswer
    digests: dict[str, str | None]  # Of the code that the rerun loaded, by path.
    targets: dict[str, CallAddress]  # For each id that `why` or `lines` has printed.


class Callee(_Result):
    id: str
    from_line: int
    generator: bool
    raised: str | None


@final
class LineStep(TypedDict):
    line: int
    source: str
    visit: int  # Of this line, from 1.
    changed: Changes
    raised: str | None
    calls: list[Callee]
    calls_omitted: int


@final
class LoopFold(TypedDict):
    """Stands for passes of a loop that are left out."""

    line: int
    source: str
    passes: int
    passes_omitted: int  # In this gap.
    next_pass: int


class FollowedCall(RerunSummary, _Result):
    call: str
    method: str
    path: str
    args: dict[str, Entry]
    args_differ: list[str]
    raised: str | None
    return_line: int | None


class LinesAnswer(FollowedCall):
    steps: list[LineStep | LoopFold]
    objects_unwatched: bool


class EvalAnswer(FollowedCall):
    line: int
    visit: int
    value: Entry | None
    error: str | None
    printed: str | None
    changed: Changes
    other_visits: int
    other_calls: int
