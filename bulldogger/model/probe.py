"""The probe file, and a comparison of two. docs/probe.md says what each field means."""

from typing import Any, Literal, NotRequired, TypedDict

from bulldogger.model.entry import Entry

SCHEMA_VERSION = 1


class Bucket(TypedDict):
    """The values of one parameter, or the results."""

    classes: dict[str, int]
    nil_count: int
    samples: list[Entry]
    samples_omitted: NotRequired[int]


class ProbedFunction(TypedDict):
    path: NotRequired[str]
    imported: NotRequired[bool]
    calls: int
    raised_exits: int
    parameters: list[tuple[str, str]]  # Kind and name.
    params: dict[str, Bucket]
    returns: Bucket
    raised: dict[str, int]
    callers: dict[str, int]


class TargetProblem(TypedDict):
    code: str
    message: str
    remediation: str


class ProbePart(TypedDict):
    """One process's share, by target. A module that was loaded twice has each function twice."""

    methods: dict[str, list[ProbedFunction]]
    problems: dict[str, TargetProblem]


class ProbeFile(TypedDict):
    schema_version: int
    kind: Literal["probe"]
    tool: dict[str, str]
    targets: list[str]
    limits: dict[str, int]
    methods: dict[str, ProbedFunction]
    unresolved: NotRequired[dict[str, TargetProblem]]
    processes_lost: NotRequired[int]


class ProbeDifference(TypedDict):
    target: str
    field: str
    before: Any
    after: Any


class ProbeComparison(TypedDict):
    identical: bool
    differences: list[ProbeDifference]
