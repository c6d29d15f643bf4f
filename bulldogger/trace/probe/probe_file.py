"""The probe file: made from the findings of each process, and read back."""

import codecs
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from bulldogger.base.errors import UserError
from bulldogger.base.version import VERSION
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.trace.probe.targets import ProbeTarget

SCHEMA_VERSION = 1
RUN_PROBE = "probe-001.json"  # The switch's own. Blocks of the API then count from 2.
_LARGEST_FILE = 200_000_000


def build(
    targets: Sequence[str], findings: Sequence[Json | None], project: Project, settings: Settings
) -> Json:
    """`findings` has None for each process that ended without leaving its own."""
    known = [each for each in findings if each is not None]
    methods, unresolved = {}, {}
    for target in targets:
        counters = [counter for each in known for counter in each["methods"].get(target, ())]
        problem = None if counters else _problem_with(target, known, project)
        if problem is None:
            methods[target] = _summed(counters, settings.max_samples)
        else:
            unresolved[target] = dict(zip(("code", "message", "remediation"), problem, strict=True))
    document = {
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
    if len(known) < len(findings):
        document["processes_lost"] = len(findings) - len(known)
    return document


def problems_in(document: Json) -> list[UserError]:
    return [UserError(**each) for each in document.get("unresolved", {}).values()]


def warnings_in(document: Json) -> list[str]:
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


def read(path: str | os.PathLike[str]) -> Json:
    def bad(reason: str) -> UserError:
        remedy = "Give a probe-NNN.json, as `bulldogger probe` writes."
        return UserError("bad_probe_file", f"{os.fspath(path)} {reason}.", remedy)

    try:
        with open(path, "rb") as file:
            document = orjson.loads(file.read(_LARGEST_FILE).removeprefix(codecs.BOM_UTF8))
    except OSError as error:
        raise bad(f"cannot be read: {error.strerror}") from None
    except orjson.JSONDecodeError as error:
        raise bad(f"is not one JSON document in UTF-8 (line {error.lineno})") from None
    match document:
        case {"kind": "probe", "schema_version": int(version)} if version > SCHEMA_VERSION:
            raise bad(f"was written by a newer bulldogger (schema version {version})")
        case {"kind": "probe", "methods": dict(methods)}:
            for target, method in methods.items():
                if not _is_method(method):
                    raise bad(f"is damaged: a field of {target} is missing or of the wrong type")
            if not _is_unresolved(document.get("unresolved", {})):
                raise bad("is damaged: `unresolved` is of the wrong type")
            return dict(document)
    raise bad("is not a probe file")


def _problem_with(target: str, findings: Iterable[Json], project: Project) -> Sequence[str] | None:
    """What a process found wrong, or else what the source shows."""
    for each in findings:
        if target in each["problems"]:
            return list(each["problems"][target])
    from bulldogger.trace.probe.lookup import check  # Slow to import, and seldom needed.

    try:
        check(ProbeTarget.parse(target), project)
    except UserError as problem:
        return problem.args
    return None


def _summed(counters: Sequence[Json], max_samples: int) -> Json:
    called = sorted(counters, key=lambda counter: not counter["calls"])
    first = called[0] if called else {"imported": False, "parameters": [], "params": {}}
    names = dict.fromkeys(name for counter in called for name in counter["params"])
    return {
        **first,
        "calls": sum(counter["calls"] for counter in counters),
        "raised_exits": sum(counter["raised_exits"] for counter in counters),
        "params": {
            name: _bucket([t["params"][name] for t in counters if name in t["params"]], max_samples)
            for name in names
        },
        "returns": _bucket([counter["returns"] for counter in counters], max_samples),
        "raised": _counts(counter["raised"] for counter in counters),
        "callers": _counts(counter["callers"] for counter in counters),
    }


def _bucket(buckets: Sequence[Json], max_samples: int) -> Json:
    classes = _counts(bucket["classes"] for bucket in buckets)
    samples = [sample for bucket in buckets for sample in bucket["samples"]][:max_samples]
    omitted = sum(classes.values()) - len(samples)
    bucket = {"classes": classes, "nil_count": classes.get("NoneType", 0), "samples": samples}
    return bucket | {"samples_omitted": omitted} if omitted > 0 else bucket


def _counts(tables: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for table in tables:
        total.update(table)
    return dict(sorted((+total).items(), key=lambda item: (-item[1], item[0])))


def _is_method(method: Any) -> bool:
    match method:
        case {"calls": int(), "raised_exits": int(), "parameters": list(), "params": dict(params)}:
            return (
                all(_is_parameter(each) for each in method["parameters"])
                and all(map(_is_bucket, (method.get("returns"), *params.values())))
                and all(_is_counts(method.get(name)) for name in ("raised", "callers"))
            )
    return False


def _is_parameter(pair: Any) -> bool:
    return type(pair) is list and [type(each) for each in pair] == [str, str]


def _is_bucket(bucket: Any) -> bool:
    match bucket:
        case {"classes": classes, "nil_count": int(), "samples": list(samples)}:
            return _is_counts(classes) and all(
                type(each) is dict and type(each.get("value", "")) is str for each in samples
            )
    return False


def _is_counts(counts: Any) -> bool:
    return type(counts) is dict and all(type(count) is int for count in counts.values())


def _is_unresolved(problems: Any) -> bool:
    fields = {"code", "message", "remediation"}
    return type(problems) is dict and all(
        type(each) is dict and each.keys() == fields for each in problems.values()
    )
