"""The probe file: added up from the part of each process, and read back."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from bulldogger.base.errors import UserError
from bulldogger.base.version import VERSION
from bulldogger.model.documents import Unreadable, read_document
from bulldogger.model.probe import (
    SCHEMA_VERSION,
    Bucket,
    ProbedFunction,
    ProbeFile,
    ProbePart,
    TargetProblem,
)
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.trace.probe.targets import ProbeTarget

RUN_PROBE = "probe-001.json"  # The switch's own. Blocks of the API then count from 2.


def build(
    targets: Sequence[str], parts: Sequence[ProbePart | None], project: Project, settings: Settings
) -> ProbeFile:
    """`parts` has None for each process that ended without leaving its own."""
    known = [each for each in parts if each is not None]
    methods, unresolved = {}, {}
    for target in targets:
        counted = [one for each in known for one in each["methods"].get(target, ())]
        problem = None if counted else _problem_with(target, known, project)
        if problem is None:
            methods[target] = _summed(counted, settings.max_samples)
        else:
            unresolved[target] = problem
    document: ProbeFile = {
        "schema_version": SCHEMA_VERSION,
        "kind": "probe",
        "tool": {"name": "bulldogger", "version": VERSION},
        "targets": list(targets),
        "limits": {
            "max_samples": settings.max_samples,
            "max_value_length": settings.max_value_length,
        },
        "methods": methods,
    }
    if unresolved:
        document["unresolved"] = unresolved
    if len(known) < len(parts):
        document["processes_lost"] = len(parts) - len(known)
    return document


def problems_in(document: ProbeFile) -> list[UserError]:
    problems = document.get("unresolved", {}).values()
    return [UserError(each["code"], each["message"], each["remediation"]) for each in problems]


def as_problem(error: UserError) -> TargetProblem:
    return {"code": error.code, "message": error.message, "remediation": error.remediation}


def warnings_in(document: ProbeFile) -> list[str]:
    warnings = [
        f"{target} was never called: no process imported its module"
        for target, method in document["methods"].items()
        if method.get("imported") is False and "processes_lost" not in document
    ]
    if lost := document.get("processes_lost"):
        warnings.append(
            f"the counts are too low: {lost} of the processes died before saving theirs"
        )
    return warnings


def read(path: str | os.PathLike[str]) -> ProbeFile:
    try:
        return read_document(os.fspath(path), ProbeFile, "a probe file", SCHEMA_VERSION)
    except Unreadable as problem:
        message = f"{os.fspath(path)} cannot be read: {problem}."
        remedy = "Give a probe-NNN.json, as `bulldogger probe` writes."
        raise UserError("bad_probe_file", message, remedy) from None


def _problem_with(
    target: str, parts: Iterable[ProbePart], project: Project
) -> TargetProblem | None:
    """What a process found wrong, or else what the source shows."""
    for each in parts:
        if target in each["problems"]:
            return each["problems"][target]
    from bulldogger.trace.probe.lookup import check  # Slow to import, and seldom needed.

    try:
        check(ProbeTarget.parse(target), project)
    except UserError as problem:
        return as_problem(problem)
    return None


def _summed(counted: Sequence[ProbedFunction], max_samples: int) -> ProbedFunction:
    called_first = sorted(counted, key=lambda each: not each["calls"])
    params: dict[str, list[Bucket]] = {}
    for each in called_first:
        for name, bucket in each["params"].items():
            params.setdefault(name, []).append(bucket)
    summed: ProbedFunction = {
        "calls": sum(each["calls"] for each in counted),
        "raised_exits": sum(each["raised_exits"] for each in counted),
        "parameters": called_first[0]["parameters"] if counted else [],
        "params": {name: _bucket(buckets, max_samples) for name, buckets in params.items()},
        "returns": _bucket([each["returns"] for each in counted], max_samples),
        "raised": _counts(each["raised"] for each in counted),
        "callers": _counts(each["callers"] for each in counted),
    }
    return {"path": called_first[0]["path"], **summed} if counted else {"imported": False, **summed}


def _bucket(buckets: Sequence[Bucket], max_samples: int) -> Bucket:
    classes = _counts(bucket["classes"] for bucket in buckets)
    samples = [sample for bucket in buckets for sample in bucket["samples"]][:max_samples]
    nones = sum(bucket["nil_count"] for bucket in buckets)
    summed: Bucket = {"classes": classes, "nil_count": nones, "samples": samples}
    if (omitted := sum(classes.values()) - len(samples)) > 0:
        summed["samples_omitted"] = omitted
    return summed


def _counts(tables: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for table in tables:
        total.update(table)
    return dict(sorted((+total).items(), key=lambda item: (-item[1], item[0])))
